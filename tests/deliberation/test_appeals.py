import asyncio

import pytest

from ayenay.wire.entries import AlertRaised
from tests.support.deployment import refused

COMMITTEE = 'committee = ["oak", "pine", "yew"]'


async def people(chamber):
    return [await chamber.deployment.member(name, kind="human") for name in ("oak", "pine", "yew")]


@pytest.mark.parametrize(
    ("votes", "result", "state"), [("aaa--", "upheld", "approved"), ("rrr--", "overturned", "rejected")]
)
async def test_one_members_appeal_suspends_the_grant_and_forces_a_new_deliberation(chamber, votes, result, state):
    ash, *_, fir = await chamber.convene()
    id = (await chamber.decide("aaa-r")).id

    assert (
        await chamber.deployment.cli("appeal", id[:8], "--grounds", "The backup is stale.", "--as", "fir")
    ).code == 0

    with refused("under_appeal"):
        await chamber.bot.claim(id, {})
    [ballot] = await ash.inbox()
    assert (ballot.purpose, ballot.grounds[0].grounds) == ("appeal", "The backup is stale.")
    decision = await chamber.round(id, votes)
    assert (decision.appeal_result, decision.state, decision.claimable) == (result, state, state == "approved")
    await fir.appeal(id, "The backup is stale.")
    with refused("conflict", "already appealed"):
        await fir.appeal(id, "And another thing.")
    assert await ash.inbox() == []


async def test_a_rejection_that_is_overturned_can_be_claimed_once_with_its_own_arguments(chamber):
    await chamber.convene("rounds = 2\nmin_rounds = 2")
    id = (await chamber.round((await chamber.decide("rrrxx", {"n": 1})).id, "rrr--")).id

    await chamber.bot.appeal(id, "They misread the diff.")

    assert (await chamber.round(id, "aaaaa")).state == "rejected"
    assert (await chamber.round(id, "aaa--")).basis == "appeal"
    assert (await chamber.bot.propose("job", {"n": 1})).id == id
    with refused("args_changed"):
        await chamber.bot.claim(id, {"n": 2})
    assert (await chamber.bot.claim(id, {"n": 1})).execution == "claimed"


async def test_a_persons_appeal_goes_to_the_committee_and_no_later_one_goes_lower(chamber):
    ash, *_ = await chamber.convene(council=COMMITTEE)
    oak, pine, yew = await people(chamber)
    outsider = await chamber.deployment.member("rowan", kind="human")
    id = (await chamber.decide("aaa--")).id

    await outsider.appeal(id, "It affects my team.")

    assert await ash.inbox() == []
    assert [ballot.purpose for ballot in await yew.inbox()] == ["committee"]
    assert (await oak.vote(id, "reject")).state == "approved"
    assert (await pine.vote(id, "reject")).state == "rejected"
    overturned = await ash.decision(id)
    assert "2 of the 3 members of the committee" in overturned.why
    assert overturned.proof.distinct_reasoning.reasoned == ["ash", "birch", "cedar"]
    await ash.appeal(id, "We stand by it.")
    assert (await ash.decision(id)).forum == "committee"


@pytest.mark.every_service
async def test_a_committee_votes_once_so_its_ballot_shows_no_count_of_rounds(chamber):
    await chamber.convene("rounds = 3", COMMITTEE)
    await people(chamber)
    id = (await chamber.bot.propose("job")).id
    assert "1 of up to 3" in (await chamber.deployment.cli("inbox", "--as", "ash")).out
    await chamber.round(id, "aaa--")

    await chamber.admin.appeal(id, "It affects my team.")

    shown = (await chamber.deployment.cli("inbox", "--as", "oak")).out
    assert "It affects my team." in shown and "of up to" not in shown


async def test_three_members_appeals_go_to_the_full_council_and_the_people(chamber):
    ash, birch, cedar, *_ = await chamber.convene(council=COMMITTEE)
    oak, pine, _ = await people(chamber)
    id = (await chamber.decide("aaa--")).id

    forums = []
    for member in (ash, birch, cedar):
        await member.appeal(id, f"{member.name} has had second thoughts")
        forums.append((await member.decision(id)).forum)

    assert forums == ["appeal", "appeal", "full_appeal"]
    await oak.vote(id, "approve")
    assert (await chamber.round(id, "aaaaa")).obstacle.code == "under_appeal"
    await pine.vote(id, "approve")
    assert (await chamber.bot.decision(id)).claimable


async def test_after_a_claim_an_appeal_is_only_a_review(chamber):
    *_, fir = await chamber.convene()
    id = (await chamber.decide("aaa--")).id
    await chamber.bot.claim(id, {})
    await fir.appeal(id, "It should not have run.")
    await chamber.bot.outcome(id, "succeeded")

    decision = await chamber.round(id, "rrr--")

    assert (decision.appeal_result, decision.state, decision.execution) == ("overturned", "approved", "succeeded")
    assert "overturned on appeal" in (await chamber.deployment.events(AlertRaised))[-1].text


async def test_withdrawing_and_asking_again_does_not_shake_off_an_appeal(chamber):
    ash, *_, fir = await chamber.convene(council="retries = 1")
    first = await chamber.decide("aaa--")
    await fir.appeal(first.id, "The backup is stale.")
    await chamber.bot.withdraw(first.id)

    second = await chamber.bot.propose("job")

    assert second.objected_to == (first.id,)
    assert [each.grounds for each in (await ash.ballot(second.id)).grounds] == ["The backup is stale."]
    await chamber.round(second.id, "rrr--")
    with refused("too_many_tries"):
        await chamber.bot.propose("job")


async def test_an_appeal_that_nobody_answers_releases_no_grant(chamber):
    *_, fir = await chamber.convene('deadline = "1m"')
    approved, rejected = await chamber.decide("aaa--", {"n": 1}), await chamber.decide("rrr--", {"n": 2})
    for decision in (approved, rejected):
        await fir.appeal(decision.id, "Look again.")

    await chamber.skip(minutes=1)

    await chamber.until(approved.id, appeal_result="unanswered", state="expired")
    await chamber.until(rejected.id, appeal_result="unanswered", state="rejected")


async def test_an_appeal_needs_standing_grounds_a_verdict_a_forum_and_to_be_in_time(chamber):
    ash, *_ = await chamber.convene(council='appeal_within = "1m"')
    stranger = await chamber.deployment.member("stranger")
    pending, decided = await chamber.bot.propose("job", {"n": 1}), await chamber.decide("aaa--")

    for member, id, grounds, code in (
        (stranger, decided.id, "why", "forbidden"),
        (ash, decided.id, " ", "malformed"),
        (ash, pending.id, "why", "wrong_state"),
        (chamber.admin, decided.id, "why", "cannot_pass"),
    ):
        with refused(code):
            await member.appeal(id, grounds)
    await chamber.skip(minutes=1)
    with refused("expired", "time to appeal"):
        await ash.appeal(decided.id, "why")


async def test_a_retry_that_overtakes_its_appeal_is_no_conflict(chamber):
    await chamber.convene()
    rejected = await chamber.decide("rrr--")

    answers = await asyncio.gather(*(chamber.bot.appeal(rejected.id, "it is safe") for _ in range(8)))

    assert {each.id for each in answers} == {rejected.id}
    assert [appeal.grounds for appeal in (await chamber.bot.decision(rejected.id)).appeals] == ["it is safe"]
