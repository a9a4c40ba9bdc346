"""Votes that travel in one request."""

import asyncio

from msgspec.structs import replace

from ayenay import Vote
from ayenay.wire.entries import JudgingFailed, VoteCast
from ayenay.wire.quorum import VOTES_AT_ONCE, CastVotes
from tests.support.deployment import refused


async def signed_votes(deployment, count):
    ash, bot = await deployment.member("ash", "default"), await deployment.member("bot")
    asked = [await bot.propose("job", {"n": n}) for n in range(count)]
    return ash, [(await ash.ballot(each.id)).sign(Vote("approve"), ash.link.credentials) for each in asked]


async def test_each_vote_is_judged_by_itself_and_the_request_can_be_repeated(deployment):
    ash, (good, forged, overruled, last) = await signed_votes(deployment, 4)
    await ash.vote(overruled.id, "reject")
    request = CastVotes([good, replace(forged, signature=good.signature), overruled, last])

    assert [await ash.link.call(request) for _ in range(2)] == [[1, 2], [1, 2]]

    assert [vote.id for vote in await deployment.events(VoteCast)] == [overruled.id, good.id, last.id]


async def test_nobody_can_send_anothers_votes_or_too_many(deployment):
    ash, votes = await signed_votes(deployment, 2)
    birch = await deployment.member("birch", "default")

    assert await birch.link.call(CastVotes(votes)) == [0, 1]
    with refused("malformed", f"<= {VOTES_AT_ONCE}"):
        await ash.link.call(CastVotes(votes[:1] * (VOTES_AT_ONCE + 1)))

    assert await deployment.events(VoteCast) == []


async def test_a_busy_voter_sends_votes_together_and_signs_a_refused_one_again(deployment, monkeypatch):
    ash, bot = await deployment.member("ash", "default"), await deployment.member("bot")
    count, secret = VOTES_AT_ONCE + 4, "ghp_" + "a1B2c3" * 6
    asked = [await bot.propose("job", {"n": n}) for n in range(count)]
    together, sizes, call_at = asyncio.Barrier(count), [], ash.link.call_at

    def counted(subject, request, *rest):
        sizes.extend([len(request.votes)] if isinstance(request, CastVotes) else [])
        return call_at(subject, request, *rest)

    async def judge(ballot):
        await together.wait()
        return Vote("approve", f"I tried it with {secret}" if ballot.args["n"] == 3 else "Fine.")

    monkeypatch.setattr(ash.link, "call_at", counted)
    deployment.serve(ash, vote=judge)
    decisions = [await bot.decision(each.id, wait=60) for each in asked]

    assert {each.state for each in decisions} == {"approved"}
    assert (sum(sizes), max(sizes)) == (count, VOTES_AT_ONCE)
    assert decisions[3].votes[0].reason.startswith("I tried it with [")
    assert await deployment.events(JudgingFailed) == []
