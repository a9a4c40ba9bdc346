"""Stories of a vote, on the real servers."""

import asyncio

from ayenay import Vote
from ayenay.wire.entries import VerdictReached, VoteCast
from tests.support.deployment import eventually, refused
from tests.support.journals import skip


def votes(decision):
    return [(vote.member, vote.vote, vote.reason, vote.late) for vote in decision.votes]


async def test_two_of_three_approve_and_the_dissent_comes_first(deployment):
    ash, birch, cedar = await deployment.council()
    bot = await deployment.member("bot")
    asked = await bot.propose("db.migrate", {"revision": "a1"}, rationale="release 7")

    await ash.vote(asked.id, "approve")
    await birch.vote(asked.id, "request_changes", reason="Back it up first.\n\x00 é")
    assert (await bot.decision(asked.id)).state == "pending"
    await cedar.vote(asked.id[:6], "approve", confidence=0.85)

    decision = await bot.decision(asked.id)
    assert (decision.state, decision.basis, decision.claimable) == ("approved", "votes", True)
    assert votes(decision)[0] == ("birch", "request_changes", "Back it up first.\n\x00 é", False)
    assert [vote.confidence for vote in decision.votes] == [None, None, "0.85"]


async def test_the_verdict_falls_early_and_a_late_vote_is_kept_but_changes_nothing(deployment):
    ash, birch, cedar = await deployment.council()
    bot = await deployment.member("bot")
    asked = await bot.propose("db.drop")

    await ash.vote(asked.id, "reject")
    assert (await birch.vote(asked.id, "abstain")).state == "rejected"
    assert await cedar.inbox() == []
    assert (await cedar.vote(asked.id, "approve", reason="fine by me")).state == "rejected"

    assert votes(await bot.decision(asked.id))[-1] == ("cedar", "approve", "fine by me", True)
    [verdict] = await deployment.events(VerdictReached)
    assert verdict.tally == {"ash": "reject", "birch": "abstain"}


async def test_until_the_round_closes_nobody_sees_anothers_vote_or_who_has_voted(deployment):
    ash, birch, _ = await deployment.council()
    bot, auditor = await deployment.member("bot"), await deployment.member("auditor", roles=["auditor"])
    asked = await bot.propose("db.drop")
    before = [await each.decision(asked.id) for each in (bot, birch, deployment.admin)]
    ballot = await birch.ballot(asked.id)

    await ash.vote(asked.id, "reject", reason="secret")

    assert [await each.decision(asked.id) for each in (bot, birch, deployment.admin)] == before
    assert await bot.propose("db.drop") == before[0]
    assert await birch.log() == [before[1]]
    assert await birch.inbox() == [ballot]
    assert votes(await ash.decision(asked.id)) == [("ash", "reject", "secret", False)]
    overseen = await auditor.decision(asked.id)
    assert (overseen.votes, overseen.waiting_on) == ([], ["birch", "cedar"])


async def test_a_second_vote_is_refused_and_the_same_vote_is_a_retry(deployment):
    ash, *_ = await deployment.council()
    asked = await (await deployment.member("bot")).propose("db.drop")

    await ash.vote(asked.id, "approve", reason="yes")
    await ash.vote(asked.id, "approve", reason="yes")
    with refused("already_voted", "ash has already voted approve"):
        await ash.vote(asked.id, "reject")

    assert len(await deployment.events(VoteCast)) == 1


async def test_a_proposer_on_the_council_approves_by_proposing_but_never_alone(deployment):
    await deployment.admin.apply_policy('[councils.default]\nthreshold = "1/3"')
    ash, birch, _ = await deployment.council()

    asked = await ash.propose("db.drop")

    assert (asked.state, votes(asked)) == ("pending", [("ash", "approve", None, False)])
    assert await ash.inbox() == []
    assert (await birch.vote(asked.id, "approve")).state == "approved"


async def test_a_recused_proposer_is_off_the_roster(deployment):
    await deployment.admin.apply_policy('[[rules]]\naction = "*"\nrecuse = true')
    ash, birch, cedar = await deployment.council()

    asked = await ash.propose("db.drop")

    assert (asked.roster.members, asked.votes) == (("birch", "cedar"), [])
    with refused("not_on_council"):
        await ash.vote(asked.id, "approve")
    assert (await birch.vote(asked.id, "approve")).state == "pending"
    assert (await cedar.vote(asked.id, "approve")).state == "approved"


async def test_a_rule_can_need_a_person_families_and_a_veto_holder(deployment):
    await deployment.admin.apply_policy(
        '[[rules]]\naction = "*"\nthreshold = "1/3"\nhumans = 1\nfamilies = 2\nveto = ["guard"]'
    )
    families = {"ash": "oak", "birch": "oak", "cedar": "pine"}
    voters = [await deployment.member(name, "default", family=family) for name, family in families.items()]
    guard, bot = await deployment.member("guard"), await deployment.member("bot")
    asked = await bot.propose("db.drop")

    states = [(await each.vote(asked.id, "approve")).state for each in (deployment.admin, guard, *voters)]
    assert states == ["pending"] * 4 + ["approved"]

    vetoed = await bot.propose("db.truncate")
    assert (await guard.vote(vetoed.id, "abstain")).state == "rejected"


async def test_a_failed_vote_goes_on_to_a_person_who_sees_the_dissent(deployment):
    await deployment.admin.apply_policy('[[rules]]\naction = "*"\nescalate = true')
    ash, birch, _ = await deployment.council()
    bot = await deployment.member("bot")
    waiting = asyncio.create_task(bot.propose("db.drop", wait=20))
    [ballot] = await eventually(ash.inbox)
    assert await deployment.admin.inbox() == []

    await ash.vote(ballot.id, "reject", reason="too risky")
    assert (await birch.vote(ballot.id, "reject")).state == "escalated"

    [override] = await deployment.admin.inbox()
    assert (override.purpose, override.earlier[0].reason) == ("override", "too risky")
    await deployment.admin.cast(override, Vote("approve", "I take the risk"))
    decision = await waiting
    assert (decision.state, decision.basis, decision.claimable) == ("approved", "override", True)
    assert decision == await bot.decision(ballot.id)


async def test_silence_expires_a_proposal_and_unseals_its_votes(deployment):
    await deployment.admin.apply_policy('[[rules]]\naction = "*"\ndeadline = "1m"')
    ash, *_ = await deployment.council()
    asked = await ash.propose("db.drop")

    await skip(deployment, minutes=1)

    decision = await ash.decision(asked.id, wait=60)
    assert (decision.state, decision.basis, decision.obstacle.code) == ("expired", "deadline", "expired")
    assert votes(await deployment.admin.decision(decision.id)) == [("ash", "approve", None, False)]


async def test_the_roster_is_frozen_into_the_proposal(deployment):
    ash, birch, _ = await deployment.council()
    asked = await (await deployment.member("bot")).propose("db.drop")
    newcomer = await deployment.member("newcomer", "default")

    with refused("not_on_council"):
        await newcomer.vote(asked.id, "approve")
    await ash.vote(asked.id, "approve")
    assert (await birch.vote(asked.id, "approve")).state == "approved"


async def test_a_member_with_no_part_sees_the_decision_without_its_text(deployment):
    ash, birch, _ = await deployment.council()
    outsider = await deployment.member("outsider")
    asked = await ash.propose("db.drop", {"table": "users"}, rationale="tidying")
    await birch.vote(asked.id, "approve", reason="unused")

    seen = await outsider.decision(asked.id)

    assert (seen.state, seen.withheld, seen.args, seen.rationale) == ("approved", True, None, None)
    assert [vote.reason for vote in seen.votes] == [None, None]
