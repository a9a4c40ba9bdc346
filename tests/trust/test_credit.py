"""Who earns what from each kind of evidence, on the real stack."""

import pytest

from ayenay import Vote
from ayenay.wire import entries
from tests.support import outage
from tests.support.journals import open_journal, skip
from tests.support.trusting import decide, evidence, settled

FIVE = ("ash", "birch", "cedar", "dogwood", "elm")


def rule(*lines):
    return "\n".join(["[[rules]]", 'action = "deploy"', *lines])


async def test_a_right_rejection_earns_as_a_right_approval_and_a_verdict_alone_earns_nothing(deployment):
    ash, birch, cedar, dogwood, elm = await deployment.council(names=FIVE)
    await deployment.admin.apply_policy(rule('threshold = "3/5"'))
    bot = await deployment.member("bot")
    approved = await decide(bot, dict.fromkeys((ash, birch, cedar), "approve"))
    await bot.withdraw(approved)
    rejected = await decide(bot, dict.fromkeys((cedar, dogwood, elm), "reject"))
    assert evidence(await settled(deployment), *FIVE) == [(2, 2)] * 5

    await deployment.admin.judge(approved, "good")
    await deployment.admin.judge(rejected, "bad")
    assert evidence(await settled(deployment), "ash", "elm") == [(2 + 1 / 3, 2)] * 2


async def test_late_votes_abstentions_and_the_proposers_own_earn_nothing_and_a_member_on_trial_does(deployment):
    ash, birch, cedar, dogwood, elm = await deployment.council(names=FIVE)
    novice = await deployment.member("novice", "default", shadow=True)
    await deployment.admin.apply_policy(rule('threshold = "3/5"'))
    votes = {novice: "approve", birch: "abstain", cedar: "approve", dogwood: "approve", elm: "approve"}
    await deployment.admin.judge(await decide(ash, votes), "good")
    trust = await settled(deployment)

    assert evidence(trust, "ash", "birch", "elm") == [(2, 2)] * 3
    assert evidence(trust, "cedar", "novice") == [(2 + 1 / 3, 2), (1.1, 3)]


async def test_a_voter_whose_confidence_carried_the_verdict_takes_the_whole_share(deployment):
    voters = await deployment.council()
    await deployment.admin.apply_policy(rule('tally = "confidence"'))
    id = await decide(await deployment.member("bot"), {})
    for voter, vote, confidence in zip(voters, ("reject", "reject", "approve"), (0.3, 0.3, 1), strict=True):
        await voter.vote(id, vote, confidence=confidence)
    await deployment.admin.judge(id, "bad")
    assert evidence(await settled(deployment), "ash", "cedar") == [(2.1, 2), (2, 3)]


async def test_reporting_its_own_outcomes_earns_a_member_nothing_and_costs_it_what_it_costs_a_rival(deployment):
    ash, birch, cedar = await deployment.council()
    bot, votes = await deployment.member("bot"), {cedar: "reject", ash: "approve", birch: "approve"}
    await decide(bot, votes, "succeeded")
    assert evidence(await settled(deployment), "bot", "ash", "cedar") == [(2, 2), (2.5, 2), (2, 2)]

    for _ in range(6):
        await decide(bot, votes, "failed")
    trust = await settled(deployment)
    assert evidence(trust, "bot", "ash", "cedar") == [(2, 4), (2.5, 4), (2.6, 2)]
    assert [each.votes for each in trust.values()] == [0] * len(trust)


async def test_the_red_teams_finding_replaces_the_executors_word(deployment):
    ash, birch, cedar = await deployment.council()
    bot, _ = await deployment.member("bot"), await deployment.member("auditor")
    id = await decide(bot, {cedar: "reject", ash: "approve", birch: "approve"}, "succeeded")
    judged = entries.ResultsJudged("intent", "deploy", id, {"bot": False}, {"auditor": True})
    await (await open_journal(deployment)).submit(None, lambda batch: batch.append(judged))
    trust = await settled(deployment)
    assert evidence(trust, "bot", "auditor", "ash", "cedar") == [(2, 3), (3, 2), (2, 2.5), (2.1, 2)]


async def test_an_outcome_gives_away_no_vote_of_a_round_that_is_still_open(deployment):
    ash, *_ = await deployment.council()
    await deployment.admin.apply_policy(rule("shadow = true"))
    await decide(await deployment.member("bot"), {ash: "approve"}, "succeeded")
    assert evidence(await settled(deployment), "ash") == [(2, 2)]
    assert (await deployment.admin.trust_history("ash")).changes == []


async def test_a_vote_that_scores_what_was_done_credits_the_actor_and_not_the_voters(deployment):
    ash, birch, _ = await deployment.council()
    await deployment.admin.apply_policy(rule('consensus_mode = "execute_then_vote"'))
    id = await decide(await deployment.member("bot"), {}, "succeeded")
    for voter in (ash, birch):
        await voter.vote(id, "reject")
    assert evidence(await settled(deployment), "bot", "ash") == [(2, 3), (2, 2)]

    await deployment.admin.judge(id, "good")
    assert evidence(await settled(deployment), "bot", "ash") == [(3, 2), (2, 2.5)]


@pytest.mark.every_service
async def test_a_review_by_votes_credits_who_went_ahead_and_one_by_silence_nobody(deployment):
    await deployment.admin.apply_policy(outage.council(window="1m") + outage.CLASSES)
    triad = await outage.Triad(deployment).start()
    await triad.degrade()
    refused, unread = [await triad.act("routine", {"n": n}, facts={"reversible": True}) for n in range(2)]
    await triad.restore(lambda ballot: Vote("reject") if ballot.id == refused.id else None)
    await triad.until(refused.id, ratification="rejected")
    await triad.delivered(unread.id)
    await skip(deployment, minutes=1)
    await triad.until(unread.id, ratification="ratified")
    assert evidence(await settled(deployment), "ash", "birch") == [(2, 3), (2, 2)]
