"""The trust service on the real stack: evidence in, scores and weights out."""

import re

import pytest

from ayenay.wire import entries
from ayenay.wire.errors import Code
from tests.support.deployment import refused
from tests.support.journals import skip
from tests.support.trusting import decide, evidence, judge_work, settled

TABLES = ("accounts", "results", "changes", "affinities")


async def books(deployment):
    return [await deployment.sql(f"SELECT * FROM trust.{table} ORDER BY 1, 2") for table in TABLES]


async def test_judged_work_moves_trust_and_affinity_in_the_published_views(deployment):
    await deployment.council()
    await judge_work(deployment, *[({"ash": False, "birch": True}, {"cedar": True})] * 3)
    trust = await settled(deployment)

    assert evidence(trust, "ash", "birch", "cedar") == [(2, 4.25), (4.25, 2), (4.25, 2)]
    assert trust["ash"].affinities == {"file.read": pytest.approx(0.256)}
    assert trust["cedar"].affinities == {}
    scores = dict(await deployment.sql("SELECT member, score FROM trust.scores"))
    assert scores == pytest.approx({name: each.score for name, each in trust.items()}, rel=0.01)


async def test_trust_fades_toward_each_members_own_prior_in_the_view_too(deployment):
    await deployment.member("ash")
    await deployment.member("novice", shadow=True)
    await skip(deployment, seconds=3600)
    await judge_work(deployment, ({"ash": False, "novice": True},))
    await skip(deployment, days=90)
    trust = await settled(deployment)

    assert evidence(trust, "ash", "novice") == [(2, 2.5), (1.5, 3)]
    scores = dict(await deployment.sql("SELECT member, score FROM trust.scores"))
    assert scores == pytest.approx({name: each.score for name, each in trust.items()})


async def test_a_failure_that_all_share_trips_the_breaker(deployment):
    for name, department in (("ash", "east"), ("birch", "east"), ("cedar", "west")):
        await deployment.member(name, department=department)
    await skip(deployment, seconds=3600)
    await judge_work(deployment, *[(dict.fromkeys(("ash", "birch", "cedar"), False),)] * 2)
    await settled(deployment)

    assert (await deployment.admin.trust()).breaker_until
    causes = [each.cause for each in (await deployment.admin.trust_history("ash")).changes]
    assert [(each.amount, each.breaker) for each in causes] == [(1, False), (0.375, True)]
    await skip(deployment, seconds=600)
    assert (await deployment.admin.trust()).breaker_until is None


async def test_hindsight_replaces_the_outcome_and_then_itself(deployment):
    ash, birch, cedar = await deployment.council()
    bot = await deployment.member("bot")
    id = await decide(bot, {cedar: "reject", ash: "approve", birch: "approve"}, "succeeded")
    assert evidence(await settled(deployment), "ash", "cedar", "bot") == [(2.5, 2), (2, 2), (2, 2)]

    await deployment.admin.judge(id[:12], "bad")
    await deployment.admin.judge(id, "bad")
    assert evidence(await settled(deployment), "ash", "cedar", "bot") == [(2, 2.5), (2.1, 2), (2, 2)]
    assert len(await deployment.events(entries.HindsightGiven)) == 1

    await deployment.admin.judge(id, "good", note="the alarm was false")
    trust = await settled(deployment)
    assert evidence(trust, "ash", "cedar") == [(2.5, 2), (2, 2.1)]
    assert trust["ash"].votes == 1
    changes = (await bot.trust_history("ash")).changes
    assert [each.cause.withdrawn for each in changes] == [False, True, False, True, False]
    assert changes[2].cause.why == f"it approved, and {deployment.admin.name} judged it bad"


async def test_only_a_person_in_charge_judges_and_only_what_others_proposed_and_voters_have_decided(deployment):
    ash, birch, _ = await deployment.council()
    bot, admin = await deployment.member("bot", roles=["admin"]), deployment.admin
    guest = await deployment.member("guest", kind="human", roles=["auditor"])
    id = await decide(bot, {ash: "reject"})
    with refused(Code.WRONG_STATE, "still before its voters"):
        await admin.judge(id, "bad")
    await birch.vote(id, "reject")
    for member in (ash, bot, guest):
        with refused(Code.FORBIDDEN, "only a human admin or an approver"):
            await member.judge(id, "bad")
    with refused(Code.FORBIDDEN, "another person must judge it"):
        await admin.judge(await decide(admin, {ash: "reject", birch: "reject"}), "good")
    with refused(Code.MALFORMED, "good or bad"):
        await admin.judge(id, True)
    with refused(Code.UNKNOWN_MEMBER):
        await admin.trust_history("nobody")
    with refused(Code.FORBIDDEN):
        await ash.rebuild_trust()
    assert await deployment.events(entries.HindsightGiven) == []


async def test_two_replicas_and_a_rebuild_give_the_same_books(deployment):
    await deployment.start_services("trust")
    ash, birch, cedar = await deployment.council()
    bot = await deployment.member("bot")
    for number in range(4):
        id = await decide(bot, {cedar: "reject", ash: "approve", birch: "approve"}, "succeeded")
        await judge_work(deployment, ({"ash": number == 1, "birch": False, "bot": False}, {"cedar": True}))
        await skip(deployment, days=number)
        await deployment.admin.judge(id, "bad")
    trust, before = await settled(deployment), await books(deployment)
    assert (trust["cedar"].votes, trust["ash"].weight) == (4, 0)
    assert dict(await deployment.sql("SELECT * FROM trust.weights"))["cedar"] == round(trust["cedar"].weight * 1000) > 0

    await deployment.sql("DELETE FROM trust.accounts WHERE member = 'ash'")
    await deployment.admin.rebuild_trust()
    assert await books(deployment) == before


async def test_a_long_history_comes_in_pages(deployment):
    await deployment.member("ash")
    await judge_work(deployment, *[({"ash": number % 3 > 0},) for number in range(230)])
    await settled(deployment)
    latest = await deployment.admin.trust_history("ash")
    older = await deployment.admin.trust_history("ash", before=latest.earlier)

    assert older.earlier is None
    assert [each.cause.proposal for each in older.changes + latest.changes] == [f"read-{n}" for n in range(230)]
    assert all(each.low < each.score < each.high for each in latest.changes)


async def test_the_commands_show_scores_and_their_causes(deployment):
    ash, birch, _ = await deployment.council()
    id = await decide(await deployment.member("bot"), {ash: "reject", birch: "request_changes"})
    assert "those who objected were right" in (await deployment.cli("judge", id[:8], "bad")).out
    await settled(deployment)

    assert re.search(r"ash +0.56 +0.19 to 0.89", (await deployment.cli("trust")).out)
    assert "judged it bad (share 0.50)" in (await deployment.cli("trust", "--as", "bot", "ash")).out
    [change] = (await deployment.cli("trust", "birch", "--json")).json["changes"]
    assert (change["alpha"], change["cause"]["proposal"]) == (2.5, id)
