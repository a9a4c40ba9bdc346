"""Every form, with no script."""

import re
from html import unescape

from ayenay.wire.entries import AlertRaised
from ayenay_services.notifier.links import page_for
from ayenay_services.platform.database import Database
from ayenay_services.platform.settings import Channel
from tests.support import pools
from tests.support.console import Visitor, form_of, words
from tests.support.deployment import Deployment, eventually
from tests.support.ledgers import recount, verify
from tests.support.receivers import Receivers

VOTE = {"do": "vote"}


async def linked_page(deployment):
    """Where the latest alert sends a person."""
    [(seq,)] = await deployment.sql("SELECT max(seq) FROM journal.entries WHERE kind = 'alert_raised'")
    database = await Database(deployment.endpoints.postgres, None, None, 1).open()
    deployment.exits.callback(database.close)
    async with database.connection() as db:
        return await page_for(db, seq, (await deployment.events(AlertRaised))[-1])


async def test_a_vote_is_kept_word_for_word_and_its_receipt_verifies(office):
    id = (await office.bot.propose("db.drop")).id
    await office.ash.vote(id, "reject")
    visitor = await office.visitor(office.cedar)
    page = await visitor.get(f"/decisions/{id[:8]}")
    typed = {"vote": "reject", "reason": " Née <b>\r\n& 1+1", "confidence": "0.9", "position": "Archive it."}
    for _ in range(2):
        after = await visitor.submit(page, VOTE, **typed)
        assert "Your vote is on record" in words(after)

    [own] = [vote for vote in (await office.bot.decision(id)).votes if vote.member == "cedar"]
    assert (own.vote, own.reason, own.confidence, own.position) == ("reject", " Née <b>\n& 1+1", "0.9", "Archive it.")
    assert form_of(after, **VOTE) is None
    receipt = (await visitor.get(f"/decisions/{id}/receipt")).json()
    assert verify(receipt, (await office.bot.ledger_keys())[0]).decision["state"] == "rejected"


async def test_a_vote_counts_only_for_the_digest_and_round_that_were_shown(office):
    id, other = (await office.bot.propose("debate.drop")).id, await office.bot.propose("db.read")
    visitor = await office.visitor(office.cedar)
    page, digest = await visitor.get(f"/decisions/{id}"), (await office.cedar.ballot(other.id)).digest
    assert (await visitor.submit(page, VOTE, vote="approve", digest=digest)).status_code == 409
    for member in (office.ash, office.birch, office.cedar):
        await member.vote(id, "approve", reason=f"{member.name} is content.")

    stale = await visitor.submit(page, VOTE, vote="approve", reason="A long thought.")
    assert (stale.status_code, "has moved on" in words(stale)) == (409, True)
    assert "A long thought.</textarea>" in stale.text
    assert {vote.round for vote in (await office.cedar.decision(id)).votes} == {1}
    point = next(point for point, vote in (await office.cedar.ballot(id)).points.items() if vote.member == "ash")
    await visitor.submit(stale, VOTE, vote="reject", **{f"reply-{point}": "I am not."})
    assert (await office.cedar.decision(id)).votes[0].replies == {point: "I am not."}


async def test_bad_input_is_refused_by_name(office):
    id = (await office.bot.propose("db.drop")).id
    visitor = await office.visitor(office.cedar)
    page = await visitor.get(f"/decisions/{id}")
    for typed, why in [
        ({}, "`vote` is missing"),
        ({"vote": "yes"}, "`vote` is malformed"),
        ({"vote": "approve", "confidence": "nan"}, "confidence must be"),
        ({"vote": "approve", "round": "x"}, "`round` is malformed"),
        ({"vote": "approve", "reason": "x" * 70_000}, "over the limit"),
        ({"do": "claim"}, "`do` must be"),
    ]:
        refusal = await visitor.submit(page, VOTE, **typed)
        assert (refusal.is_client_error, why in words(refusal)) == (True, True), why
    assert (await visitor.post(f"/decisions/{id}", content=b"reason=%ff")).status_code == 400
    for path in (
        "/ledger?state=odd",
        "/ledger?before=-1",
        "/ledger?action=%00",
        "/trust/nobody",
        "/decisions/%00",
        "/decisions/ffff/receipt",
        "/intents/x",
        "/consultations/x",
    ):
        assert (await visitor.get(path)).is_client_error, path
    assert (await office.cedar.decision(id)).votes == []


async def test_an_approver_breaks_the_glass_and_the_council_ratifies(office):
    dale = await office.deployment.member("dale", "default", kind="human")
    id = (await office.bot.propose("db.drop")).id
    approver, voter, glass = await office.visitor(office.cedar), await office.visitor(dale), {"do": "break-glass"}
    page, theirs = await approver.get(f"/decisions/{id}"), await voter.get(f"/decisions/{id}")
    assert form_of(theirs, **glass) is None
    assert (await voter.submit(theirs, VOTE, **glass, why="Mine.")).status_code == 403
    assert (await approver.submit(page, glass, why=" ")).status_code == 400
    await approver.submit(page, glass, why="It is on fire.")
    await office.bot.claim(id, {})
    await office.bot.outcome(id, "succeeded")
    await eventually(dale.inbox)

    assert "db.drop pending Waits for the council" in await voter.reads("/ratifications")
    review = await voter.get(f"/decisions/{id}")
    assert "Ratify Reject and undo" in words(review)
    await voter.submit(review, VOTE, vote="approve")
    for agent in (office.ash, office.birch):
        await agent.ratify(id)
    decision = await office.bot.decision(id)
    assert (decision.break_glass_reason, decision.ratification) == ("It is on fire.", "ratified")
    assert "dale" in decision.ratifiers
    await recount(office.deployment)


async def test_a_person_records_an_undo_that_was_left_to_them(office):
    id = (await office.bot.propose("db.drop")).id
    await office.cedar.break_glass(id, "It is on fire.")
    await office.bot.claim(id, {})
    await office.bot.outcome(id, "succeeded")
    for agent in (office.ash, office.birch):
        await eventually(agent.inbox)
        await agent.ratify(id, reject=True)
    visitor = await office.visitor(office.cedar)

    async def is_listed():
        return "Rejected, and not undone 1 db.drop" in await visitor.reads("/")

    await eventually(is_listed)
    await visitor.submit(await visitor.get(f"/decisions/{id}"), {"do": "undo"}, result="done", detail="Restored.")
    decision = await office.cedar.decision(id)
    assert (decision.undo_state, decision.undo_detail, await is_listed()) == ("done", "Restored.", False)


async def test_the_ledger_filters_and_pages_newest_first(office, monkeypatch):
    monkeypatch.setattr("ayenay_services.gateway.console.pages.ledger._ROWS", 2)
    actions = ["db.b", "db.a", "dns.a", "db.b", "db.c", "db.a"]
    ids = [(await office.bot.propose(action, {"number": number})).id for number, action in enumerate(actions)]
    for agent in (office.ash, office.birch):
        await agent.vote(ids[1], "reject")
    visitor = await office.visitor(office.cedar)

    async def listed(query):
        html = (await visitor.get(f"/ledger{query}")).text
        older = re.search(r'href="([^"]+)">Older', html)
        found = [ids.index(id) for id in re.findall(r'href="/decisions/(\w+)"', html)]
        return found + (await listed(unescape(older[1])) if older else [])

    assert await listed("") == [5, 4, 3, 2, 1, 0]
    assert await listed("?action=db.*") == [5, 4, 3, 1, 0]
    assert await listed("?action=*.a&state=pending") == [5, 2]
    assert await listed("?dissent=on") == await listed("?state=rejected") == [1]


async def test_a_person_in_charge_freezes_lifts_releases_and_discards(office):
    approver = await office.visitor(office.cedar)
    bystander = await office.visitor(await office.deployment.member("dale", kind="human"))
    freeze = {"pattern": "db.*", "for": "2h"}
    assert (await bystander.submit(await bystander.get("/councils"), {"do": "freeze"}, **freeze)).status_code == 403
    frozen = await approver.submit(await approver.get("/councils"), {"do": "freeze"}, **freeze)
    assert [(each.pattern, each.by) for each in (await office.bot.oversight()).freezes] == [("db.*", "cedar")]
    await approver.submit(frozen, {"do": "lift"})
    assert (await office.bot.oversight()).freezes == []

    for do, state in (("release", "cleared"), ("discard", "discarded")):
        id = (await office.bot.send("team", f"I ran `rm -rf /var/{do}` for you.")).id
        assert f"/var/{do}" in await approver.reads("/")
        assert f"/var/{do}" not in await bystander.reads("/held")
        await approver.submit(await approver.get("/held"), {"message": id}, do=do)
        assert (await office.bot.message(id)).state == state


async def test_a_person_settles_an_unknown_outcome(office):
    id = (await office.bot.propose("db.drop")).id
    for agent in (office.ash, office.birch):
        await agent.vote(id, "approve")
    await office.bot.claim(id, {}, lease=1)
    await office.bot.close()
    await eventually(lambda: office.cedar.log(execution="unknown"))
    visitor = await office.visitor(office.deployment.admin)

    assert "Nobody knows whether it ran 1 db.drop" in await visitor.reads("/")
    await visitor.submit(await visitor.get(f"/decisions/{id}"), {"do": "outcome"}, outcome="failed")
    assert (await office.cedar.decision(id)).execution == "failed"


async def test_a_person_follows_a_link_and_settles_an_intent(office):
    for name in ("hand1", "hand2"):
        member = await office.deployment.member(name, department=name)
        office.deployment.serve(member, perform=lambda _, name=name: f"as {name} saw it")
        await pools.listening(member)
    waiting, visitor = await office.bot.intent("fs.read"), await office.visitor(office.cedar)
    page, chosen = await visitor.get(await linked_page(office.deployment)), waiting.results[1]

    assert "Intents that need a person 1 fs.read" in await visitor.reads("/")
    assert (await visitor.submit(page, {"do": "settle"}, ruling="reject", proposal="f" * 20)).status_code == 409
    await visitor.submit(page, {"do": "settle"}, ruling=chosen.number)

    async def accepted():
        return (await office.bot.show_intent(waiting.id)).result == chosen.value

    await eventually(accepted)


async def test_a_person_follows_a_link_and_answers_a_question(office):
    id = (await office.bot.consult("Drain the queue?", ["ash", "cedar"], wait=0)).id
    await eventually(office.cedar.questions)
    visitor = await office.visitor(office.cedar)
    page = await visitor.get(await linked_page(office.deployment))

    assert (await visitor.submit(page, do="answer")).status_code == 400
    await visitor.submit(page, do="answer", position="Not yet.", claims="It is full.\r\n\r\nIt is slow.")
    assert (await office.bot.consultation(id)).answered == ("cedar",)


async def test_a_notification_leads_to_a_vote_though_other_services_are_down(home, monkeypatch):
    monkeypatch.setattr("ayenay_services.gateway.console.visits.SIDE_PART_S", 0.1)
    receivers = await Receivers().start(monkeypatch)
    async with Deployment(home) as deployment:
        deployment.exits.callback(receivers.stop)
        await deployment.start_services("roster", "quorum")
        url, channels = await deployment.start_gateway(), {"ops": Channel((receivers.urls["json"],))}
        await deployment.start_services("notifier", channels=channels, public_url=f"{url}/")
        cedar = await deployment.member("cedar", "default", kind="human")
        await (await deployment.member("bot")).propose("db.drop", {"table": "orders"})

        async def notices():
            return receivers.accepted["json"]

        [notice] = await eventually(notices)
        async with Visitor(url) as visitor:
            assert "orders" not in words(await visitor.get(notice["message"].split()[-1]))
            page = await visitor.sign_in(cedar)
            assert 'What will run table "orders"' in words(page)
            assert "does not answer: questions, held messages, intents" in await visitor.reads("/")
            assert "You voted approve" in words(await visitor.submit(page, VOTE, vote="approve"))
