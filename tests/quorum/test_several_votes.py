"""Votes that travel in one request."""

import asyncio
from types import SimpleNamespace

from msgspec.structs import replace

from ayenay import Error, Vote
from ayenay.wire.entries import JudgingFailed, VoteCast
from ayenay.wire.quorum import VOTES_AT_ONCE, CastVotes
from ayenay.wire.words import Attachment
from ayenay_services.quorum.voting import service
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
    with refused("too_large", "all the votes"):
        await ash.link.call(CastVotes([replace(vote, reason=Attachment("0" * 32, "x" * 40_000)) for vote in votes]))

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


async def test_a_voter_that_is_stopped_gives_up_the_votes_that_it_was_retrying(deployment, monkeypatch):
    ash, _ = await signed_votes(deployment, 2)
    together, refusing, replies, call_at = asyncio.Barrier(2), asyncio.Event(), [], ash.link.call_at

    def noted(subject, request, *rest):
        reply = call_at(subject, request, *rest)
        replies.extend([reply] if isinstance(request, CastVotes) else [])
        return reply

    def busy(*_):
        refusing.set()
        raise Error("busy", "not now")

    async def judge(_):
        await together.wait()
        return Vote("approve")

    monkeypatch.setattr(ash.link, "call_at", noted)
    monkeypatch.setattr(service, "limits", SimpleNamespace(check_text=busy))
    serving = deployment.serve(ash, vote=judge)
    await refusing.wait()
    serving.cancel()

    await asyncio.wait([serving, *replies], timeout=60)
    assert [reply.cancelled() for reply in replies] == [True]
    assert await deployment.events(VoteCast) == []
