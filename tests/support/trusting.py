"""Gives the trust service evidence, and reads what it made of it."""

import pytest

from ayenay.wire import entries
from tests.support.deployment import eventually
from tests.support.journals import open_journal


async def settled(deployment):
    """Each member's trust, once all that is now in the ledger has been taken in."""
    [(size,)] = await deployment.sql("SELECT count(*) FROM journal.entries")

    async def caught_up():
        trust = await deployment.admin.trust()
        return trust.next_seq >= size and {each.member: each for each in trust.members}

    return await eventually(caught_up)


async def judge_work(deployment, *pieces):
    """Each piece is its performers, and perhaps its checkers."""
    first = len(await deployment.events(entries.ResultsJudged))

    def step(batch):
        for number, piece in enumerate(pieces, first):
            batch.append(entries.ResultsJudged(f"intent-{number}", "file.read", f"read-{number}", *piece))

    await (await open_journal(deployment)).submit(None, step)


async def decide(bot, votes, outcome=None):
    id = (await bot.propose("deploy")).id
    for voter, vote in votes.items():
        await voter.vote(id, vote)
    if outcome:
        await bot.claim(id, {})
        await bot.outcome(id, outcome)
    return id


def evidence(trust, *names):
    return [pytest.approx((trust[name].alpha, trust[name].beta), rel=0.01) for name in names]
