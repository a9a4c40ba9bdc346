"""Real decisions, each seen through to its end, so that nothing stays open."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import ayenay
from ayenay.core.checkpoints import Checkpoint
from ayenay_services.cli.terminal import progress_bar
from ayenay_services.local.stack import Stack
from benchmarks import ours
from benchmarks.doors.cases import CASES, VOTED
from benchmarks.doors.scene import WAIT_S, Scene, staged
from benchmarks.measure import VOTERS

DISSENTER = VOTERS[-1]
IN_FLIGHT = 128
# With a page's worth of dissent among them.
_FIRST_DECISIONS = 60
_DISSENT_EVERY = 20
_MOST_ENTRIES_EACH = len(VOTERS) + 4


def _judge(name: str) -> Callable[[ayenay.Ballot], Awaitable[ayenay.Vote]]:
    async def judge(ballot: ayenay.Ballot) -> ayenay.Vote:
        objects = name == DISSENTER and ballot.args["dry_run"]
        return ayenay.Vote("reject", "A dry run needs no grant.") if objects else ayenay.Vote("approve")

    return judge


async def see_through(scene: Scene, number: int, dissent_every: int = _DISSENT_EVERY) -> None:
    args = scene.case.arguments() | {"dry_run": number % dissent_every == 1}
    decision = await scene.me.propose(VOTED, args, wait=WAIT_S)
    if decision.state != ("rejected" if args["dry_run"] else "approved"):
        raise RuntimeError(f"the verdict is not that of the votes: {decision}")
    if decision.claimable:
        await scene.me.claim(decision.id, args)
        await scene.me.outcome(decision.id, "succeeded")


async def size(scene: Scene) -> int:
    return Checkpoint.unchecked((await scene.me.checkpoint()).checkpoint).size


@asynccontextmanager
async def filled(stack: Stack, entries: int) -> AsyncIterator[Scene]:
    """With at least so many entries. What the stack has already counts."""
    async with staged(stack, CASES[0], _judge) as scene:
        await ours.keep_busy(lambda number: see_through(scene, number, 2), 8, count=_FIRST_DECISIONS)
        with progress_bar(f"Filling a ledger of {entries:,}") as progress:
            while (missing := entries - await size(scene)) > 0:
                progress(entries - missing, entries)
                count = min(5000, missing // _MOST_ENTRIES_EACH + 1)
                await ours.keep_busy(lambda number: see_through(scene, number), IN_FLIGHT, count=count)
        yield scene
