"""SIGKILL loses nothing that was acknowledged, and the supervisor brings the victim back."""

import asyncio

import pytest

from ayenay import Vote
from ayenay.wire.entries import VoteCast
from tests.support.deployment import eventually, refused
from tests.support.load import Load
from tests.support.stacks import kill, pids

VICTIMS = ["services", "nats", "postgres", "redis"]


@pytest.mark.parametrize("victim", VICTIMS)
async def test_a_vote_in_progress_finishes_for_members_that_were_connected_before(supervised, victim):
    ash, birch, _ = await supervised.council()
    bot = await supervised.member("bot")
    judging, killed = asyncio.Event(), asyncio.Event()

    async def at_once(ballot):
        return Vote("approve", reason="before")

    async def after_the_fault(ballot):
        judging.set()
        await killed.wait()
        return Vote("approve", reason="after")

    supervised.serve(ash, vote=at_once)
    supervised.serve(birch, vote=after_the_fault)
    waiting = asyncio.create_task(bot.propose("db.migrate", {"revision": "a1"}, wait=60))
    await judging.wait()
    await eventually(lambda: supervised.events(VoteCast))
    before = pids(supervised.home)

    await kill(supervised.home, victim)
    assert not waiting.done()
    killed.set()

    decision = await waiting
    assert decision.state == "approved"
    assert [(vote.member, vote.reason) for vote in decision.votes] == [("ash", "before"), ("birch", "after")]
    await bot.claim(decision.id, {"revision": "a1"})
    assert (await bot.propose("db.migrate", {"revision": "a2"}, wait=60)).state == "approved"

    async def back():
        return pids(supervised.home).get(victim)

    assert await eventually(back) != before[victim]

    await kill(supervised.home, victim)
    with refused("already_claimed"):
        await bot.claim(decision.id, {"revision": "a1"})


@pytest.mark.slow
async def test_under_load_every_acknowledged_proposal_and_vote_is_kept_and_the_ledger_has_no_gap(supervised):
    async with Load(supervised).running() as load:
        for victims in (["services"], ["nats"], ["postgres"], VICTIMS):
            await load.decides(50)
            await kill(supervised.home, *victims)
        await load.decides(50)

    await load.check_nothing_was_lost()
