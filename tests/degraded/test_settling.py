"""Windows, undos, objections and erasure, as the services keep them."""

from ayenay import Impossible, Vote
from ayenay.wire.degraded import EndWindow, OfferUndo
from ayenay.wire.entries import UndoClaimed
from tests.support import outage
from tests.support.deployment import eventually, refused
from tests.support.journals import skip
from tests.support.ledgers import recount


async def test_racing_handlers_undo_each_once_newest_first_and_a_person_settles_the_rest(deployment, triad):
    admin, started = deployment.admin, []
    await admin.apply_policy(outage.council(undo_grace="1h") + outage.CLASSES)
    await deployment.start_services("quorum", "ratifier")
    await triad.degrade()
    bot = await deployment.member("bot")

    async def act(ending):
        decision = await bot.propose("routine", {"ending": ending}, undo=("routine", {"ending": ending}))
        await triad.proposer.vote(decision.id, "approve")
        await triad.until(decision.id, state="provisional")
        await bot.claim(decision.id, {"ending": ending})
        await bot.outcome(decision.id, "succeeded")
        return decision.id

    async def undo(task):
        started.append(task.id)
        if error := {"failed": OSError("a secret"), "impossible": Impossible("it was sent")}.get(task.args["ending"]):
            raise error

    done, failed, impossible = ids = [await act(ending) for ending in ("done", "failed", "impossible")]
    for _ in range(3):
        deployment.serve(await deployment.connect("bot"), undo=undo)
    with refused("wrong_state", "needs its text"):
        await admin.erase(done, "all")
    for request in (OfferUndo(done), EndWindow(done)):
        with refused("forbidden"):
            await bot.link.call(request)

    await triad.restore(lambda ballot: None if ballot.proposer != "bot" else Vote("reject"))

    await triad.until(done, undo_state="done")
    assert started == [each.id for each in await deployment.events(UndoClaimed)] == ids[::-1]
    await triad.until(failed, undo_state="failed", undo_detail="raised OSError")
    await triad.until(impossible, undo_state="impossible", undo_detail="it was sent")
    assert {each.id: each.waits_for for each in (await admin.oversight()).unsettled} == dict.fromkeys(ids[1:], "person")
    with refused("wrong_state", "needs its text"):
        await admin.erase(failed, "all")
    with refused("forbidden"):
        await bot.settle_undo(failed, "done")
    assert (await deployment.cli("undo", failed, "done", "--detail", "by hand", "--json")).json["undo_state"] == "done"
    await admin.erase(failed, "all")
    assert [each.id for each in (await admin.oversight()).unsettled] == [impossible]
    await recount(deployment)


async def test_a_window_stands_still_without_quorum_and_silence_needs_ballots_that_could_be_judged(deployment, triad):
    await triad.degrade()
    quiet, baffling = [await triad.act("routine", {"n": n}) for n in range(2)]
    await deployment.admin.apply_policy(outage.council(window="1m", degrade_after="1h") + outage.CLASSES)

    def judge(ballot):
        if ballot.id == baffling.id:
            raise TimeoutError

    async def left_after_a_tick():
        [(now,)] = await deployment.sql("SELECT now()")
        query = "SELECT left_s FROM ratifier.windows WHERE id = $1 AND ticked_at > $2"
        return (await eventually(lambda: deployment.sql(query, quiet.id, now)))[0][0]

    # They answer probes, and do not yet ask for their ballots.
    await triad.restore(None)
    await triad.until(quiet.id, round=2)
    triad.take_away()
    await triad.settles(lambda health: len(health.unreachable) == 2)
    standing = await left_after_a_tick()
    assert await left_after_a_tick() == standing

    triad.bring_back(judge)
    await triad.until(baffling.id, failures={"birch": "TimeoutError", "cedar": "TimeoutError"})
    await triad.delivered(quiet.id)
    running = "SELECT FROM ratifier.windows WHERE id = $1 AND left_s < $2"
    await eventually(lambda: deployment.sql(running, quiet.id, standing))
    await skip(deployment, minutes=1)
    await triad.until(quiet.id, ratification="ratified", ratification_basis="silence")
    await triad.until(baffling.id, ratification="overdue")
    await recount(deployment)


async def test_an_objection_counts_however_late_it_came_until_its_arguments_are_erased(deployment, triad):
    me, admin, birch = triad.proposer, deployment.admin, triad.others[0]
    timely, late = [await me.propose("routine", {"n": n}) for n in range(2)]
    await birch.vote(timely.id, "reject")
    for decision in (timely, late):
        await me.withdraw(decision.id)
    await birch.vote(late.id, "request_changes")
    fingerprints = [row[0] for row in await deployment.sql("SELECT fingerprint FROM quorum.objections")]
    await triad.degrade()

    for n in range(2):
        again = await me.propose("routine", {"n": n}, rationale="once more")
        assert again.state == "deferred" and "objection" in again.why
        await me.withdraw(again.id)

    for decision in (timely, late):
        await admin.erase(decision.id, "args")
    records = b"".join(row[0] for row in await deployment.sql("SELECT record FROM quorum.proposals")).decode()
    assert len(fingerprints) == 2 and not any(each in records for each in fingerprints)
    assert await deployment.sql("SELECT FROM quorum.objections") == []
    assert (await me.propose("routine", {"n": 0}, wait=60)).state == "provisional"
    await recount(deployment)


async def test_people_extend_break_the_glass_and_freeze_and_the_log_shows_what_quorum_did(deployment, triad):
    me, admin, cli = triad.proposer, deployment.admin, deployment.cli
    await admin.apply_policy(outage.council(decisions=0) + outage.CLASSES)
    usual = await me.propose("routine", {"n": "usual"})
    await triad.others[0].vote(usual.id, "approve")
    await triad.degrade()
    waiting, critical = await me.propose("routine"), await me.propose("db.drop")

    assert (await cli("extend", "ops", "--decisions", "1")).code == 0
    await triad.until(waiting.id, state="provisional")
    audits = {each.id: each.audit for each in await admin.log(proposer="ash")}
    assert [(audits[each.id].result, audits[each.id].quorum) for each in (usual, waiting, critical)] == [
        ("proceeded", True),
        ("degraded-provisional", False),
        ("blocked", False),
    ]
    log = (await cli("log", "--audit", "degraded-provisional", "--json")).json
    assert [(each["id"], each["audit"]["reachable"]) for each in log] == [(waiting.id, ["ash"])]

    with refused("malformed", "needs a reason"):
        await admin.break_glass(critical.id, " ")
    forced = (await cli("break-glass", critical.id, "--reason", "the disk is full", "--json")).json
    assert (forced["basis"], forced["break_glass_reason"]) == ("break_glass", "the disk is full")
    assert (await cli("freeze", "db.*", "--for", "1h")).code == 0
    with refused("frozen"):
        await me.claim(critical.id, {})
    assert [each.pattern for each in (await admin.oversight()).freezes] == ["db.*"]
    assert (await cli("freeze", "db.*", "--lift")).code == 0
    await me.claim(critical.id, {})

    await triad.restore()
    with refused("undecided"):
        await me.claim(waiting.id, {})
    await triad.until(critical.id, round=2)
    assert (await triad.others[0].ratify(critical.id)).ratification == "ratified"
    await recount(deployment)
