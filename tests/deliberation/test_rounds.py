import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from ayenay import Vote
from tests.support.deployment import eventually, refused
from tests.support.ledgers import changed, event, export, sign_anew, verify


@pytest.mark.parametrize(("threshold", "approvals"), [("action", 3), ("policy", 4), ("charter", 5)])
async def test_a_named_threshold_needs_its_share(chamber, threshold, approvals):
    await chamber.convene(threshold=threshold)

    short = await chamber.decide(("a" * (approvals - 1)).ljust(5, "x"), {"n": 1})
    enough = await chamber.decide(("a" * approvals).ljust(5, "x"), {"n": 2})

    assert (short.state, enough.state) == ("rejected", "approved")


async def test_three_approvals_an_abstention_and_a_request_for_changes_approve_with_the_dissent_kept(chamber):
    await chamber.convene()

    decision = await chamber.decide("aaxac")

    assert decision.state == "approved"
    assert [(vote.member, vote.vote, vote.reason) for vote in decision.votes[:2]] == [
        ("fir", "request_changes", "fir in round 1"),
        ("cedar", "abstain", "cedar in round 1"),
    ]


async def test_members_see_the_last_round_reply_to_it_and_change_their_minds(chamber):
    ash, birch, cedar, *_ = await chamber.convene("rounds = 3")
    id = (await chamber.decide("aarrx")).id
    ballot = await cedar.ballot(id)
    [point] = [point for point, vote in ballot.points.items() if vote.member == "ash"]
    assert (ballot.step, len(ballot.earlier)) == (2, 5)
    with refused("not_found", "no point 'nonsense'"):
        await cedar.vote(id, "approve", replies={"nonsense": "no"})

    await cedar.vote(id, "approve", reason="ash has convinced me", replies={point: "That meets my worry."})
    assert len((await ash.decision(id)).votes) == 5
    decision = await chamber.round(id, "aa---")

    assert (decision.state, decision.round) == ("approved", 2)
    assert [vote.replies for vote in decision.votes if vote.replies] == [{point: "That meets my worry."}]
    proof = msgspec.to_builtins(decision.proof)
    assert proof["changes_of_position"] == [{"member": "cedar", "round": 2, "before": "reject", "after": "approve"}]
    assert proof["engagement"]["replies"] == [{"member": "cedar", "round": 2, "to": "ash", "point": point}]
    assert (proof["distinct_reasoning"]["holds"], proof["engagement"]["holds"]) == (True, False)
    assert proof["complete_trace"]["missing"] == [{"member": "elm", "round": 2}, {"member": "fir", "round": 2}]
    shown = (await chamber.deployment.cli("show", id)).out
    assert "cedar from reject to approve in round 2" in shown and "That meets my worry." in shown
    assert (await birch.receipt(id)).decision["deliberation_proof"] == proof


async def test_a_discussion_cannot_be_skipped_and_a_consensus_to_reject_ends_it(chamber):
    await chamber.convene("rounds = 5\nmin_rounds = 2")

    first = await chamber.decide("aaaaa")

    assert (first.state, first.round) == ("pending", 2)
    assert (await chamber.round(first.id, "rrr--")).state == "rejected"


async def test_with_no_consensus_at_the_last_round_a_person_decides(chamber):
    await chamber.convene("rounds = 2")
    id = (await chamber.decide("aarrx")).id

    assert (await chamber.round(id, "aarrx")).state == "escalated"
    await chamber.admin.vote(id, "approve")

    decision = await chamber.bot.decision(id)
    assert (decision.state, decision.basis, decision.proof.complete_trace.rounds) == ("approved", "override", 2)


async def test_rounds_share_the_time_and_if_no_person_comes_nothing_changes(chamber):
    await chamber.convene('rounds = 3\ndeadline = "30m"')

    asked = await chamber.bot.propose("job")

    assert asked.due_at - asked.opened_at == timedelta(minutes=10)
    for round, state in (2, "pending"), (3, "pending"), (4, "escalated"):
        await chamber.skip(minutes=10)
        await chamber.until(asked.id, round=round, state=state)
    await chamber.skip(minutes=30)
    assert (await chamber.until(asked.id, state="expired")).obstacle.code == "expired"


async def test_hidden_names_stay_hidden_everywhere_until_the_deliberation_ends(chamber):
    ash, *_ = await chamber.convene("rounds = 2\nanonymous = true")
    asked = await chamber.decide("aarrx")

    assert {vote.member for vote in (await ash.ballot(asked.id)).earlier} == {None}
    assert {vote.member for vote in (await ash.decision(asked.id)).votes} == {None, "ash"}
    assert await ash.log(dissenter="*") == []
    elsewhere = [
        await export(chamber.admin),
        await ash.receipt(asked.id),
        [e async for e in ash.events(0, follow=False)],
    ]
    assert "vote_cast" not in repr(elsewhere)

    assert None not in {vote.member for vote in (await chamber.round(asked.id, "aaa--")).votes}


async def test_where_proof_is_demanded_only_approvals_that_deliberated_count(chamber):
    ash, birch, cedar, elm, fir = await chamber.convene("rounds = 2\nproof = true")
    parroted = (await chamber.bot.propose("job", {"n": 1})).id
    for member, reason in ((ash, "Looks fine."), (birch, "looks  FINE"), (cedar, None), (elm, "safe"), (fir, "small")):
        await member.vote(parroted, "approve", reason=reason)
    silent = await chamber.round((await chamber.decide("aaaaa", {"n": 2})).id, "aaaaa")

    echoed = await chamber.round(parroted, "aaaax", reply=True)
    genuine = await chamber.round((await chamber.decide("aaarr", {"n": 3})).id, "aaarr", reply=True)

    assert (silent.state, echoed.state, genuine.state) == ("escalated", "escalated", "approved")
    assert all(
        part.holds
        for part in (genuine.proof.distinct_reasoning, genuine.proof.engagement, genuine.proof.complete_trace)
    )
    await chamber.admin.vote(parroted, "reject")
    evidence = (await ash.decision(parroted)).proof.distinct_reasoning
    assert (evidence.holds, evidence.echoes, evidence.without_reason) == (False, {"birch": "ash"}, ["cedar"])


async def test_verify_refuses_a_false_word_on_echoes_but_not_one_that_rests_on_an_erased_reason(chamber):
    ash, birch, cedar, *_ = await chamber.convene()
    id = (await chamber.bot.propose("job")).id
    for member, reason in ((ash, "No."), (birch, "no"), (cedar, "Never.")):
        await member.vote(id, "reject", reason=reason)

    lines, [key] = (await export(chamber.admin))[1:], await chamber.admin.ledger_keys()
    for member, echoes in (("birch", None), ("cedar", "ash")):
        place = next(n for n, line in enumerate(lines) if event(line).get("member") == member)
        with refused("unverified", f"entry {place}: the words of its reason"):
            verify(sign_anew(chamber.deployment.home, [*lines[:place], changed(lines[place], echoes=echoes)]), key)
    await chamber.admin.erase(id, ["reason:ash"])


async def test_an_amendment_replaces_its_original_and_shows_what_was_asked_for(chamber):
    ash, *_ = await chamber.convene()
    original = await chamber.decide("c----", {"batch": 1000})
    with refused("forbidden"):
        await ash.propose("job", {"batch": 10}, amends=original.id)

    amended = await chamber.bot.propose("job", {"batch": 10}, amends=original.id[:8])

    [ballot] = await ash.inbox()
    assert (ballot.id, ballot.amends, ballot.objections[0].vote.reason) == (amended.id, original.id, "ash in round 1")
    replaced = await ash.decision(original.id)
    assert (replaced.state, replaced.amended_by) == ("withdrawn", amended.id)
    assert (await chamber.bot.propose("job", {"batch": 10}, amends=original.id)).id == amended.id
    with refused("conflict", "already amended"):
        await chamber.bot.propose("job", {"batch": 20}, amends=original.id)


async def test_asking_again_shows_the_objection_and_is_limited(chamber):
    ash, birch, *_ = await chamber.convene('deadline = "1m"', council="retries = 2")
    rejected = await chamber.decide("rrr--")
    withdrawn = await chamber.decide("-c---")
    await chamber.bot.withdraw(withdrawn.id)

    third = await birch.propose("job", rationale="another proposer, in other words")

    seen = (await ash.ballot(third.id)).objections
    assert [(each.proposal, each.state) for each in seen] == [(rejected.id, "rejected")] * 3 + [
        (withdrawn.id, "withdrawn")
    ]
    await ash.vote(third.id, "reject")
    await chamber.skip(minutes=1)
    await chamber.until(third.id, state="expired")
    with refused("too_many_tries", "3 times"):
        await chamber.bot.propose("job")
    assert (await chamber.bot.propose("job", {"other": 1})).objected_to == ()


async def test_a_dissents_review_date_brings_the_decision_back(chamber):
    ash, birch, *_, fir = await chamber.convene()
    cli, soon = chamber.deployment.cli, datetime.now(UTC) + timedelta(days=1)
    await chamber.decide("aaa--", {"n": 1})
    id = (await chamber.bot.propose("job")).id
    await cli(
        "vote", id, "reject", "--reason", "It adds debt.", "--position", "Rewrite it.", "--review", "90d", "--as", "fir"
    )
    await birch.vote(id, "abstain", review_at=soon)
    assert await ash.log(dissenter="fir") == []
    await chamber.round(id, "a-aa-")
    await chamber.bot.claim(id, {})

    for words in (["--dissent"], ["--dissenter", "fir"], ["--to-revisit"]):
        [found] = (await cli("log", *words, "--json")).json
        assert (found["id"], found["votes"][0]["position"]) == (id, "Rewrite it.")
    assert await ash.log(dissenter="ash") == []

    assert await fir.inbox() == []
    await chamber.skip(days=1)
    [ballot] = await eventually(fir.inbox)
    assert (ballot.id, ballot.purpose, ballot.earlier[0].reason) == (id, "revisit", "It adds debt.")
    await fir.cast(ballot, Vote("reject", review_at=soon))
    revisited = await chamber.round(id, "rr---")
    assert (revisited.advice, revisited.state, await ash.inbox()) == ("rejected", "approved", [])
    assert json.loads((await cli("log", "--to-revisit", "--json")).out)[0]["id"] == id


async def test_an_approval_that_did_not_deliberate_cannot_stand_in_for_a_revoked_one(chamber):
    ash, birch, cedar, elm, fir = await chamber.convene("rounds = 2\nproof = true")
    id = (await chamber.bot.propose("job")).id
    for member in (ash, birch, cedar, elm):
        await member.vote(id, "reject" if member is elm else "approve", reason=f"So thinks {member.name}.")
    for _ in range(2):
        await fir.vote(id, "approve")
    assert (await chamber.round(id, "aaar-", reply=True)).state == "approved"

    await chamber.admin.revoke("ash")

    assert (await chamber.bot.decision(id)).obstacle.code == "approver_revoked"
