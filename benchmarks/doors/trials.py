"""The shape of a feature and of one trial of it, and what many of them start from."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct

import ayenay
from benchmarks.doors.cases import BY_HAND, VOTED, Axis, Case
from benchmarks.doors.floors import Needs
from benchmarks.doors.scene import WAIT_S, Scene

READING = Needs(trips=1, reads=1)
WRITING = Needs(trips=1, commits=1)
# The ballot is read, and the answer is signed.
VOTING = READING + WRITING + Needs(signed=1, checked=1, passed=1)


class Trial(Struct, frozen=True):
    """`given` goes to the door's method. `says` are patterns, all of which its reply must hold.

    `tidy` ends what the call left open.
    """

    given: tuple[Any, ...] = ()
    says: tuple[str, ...] = ()
    on_record: Callable[[], Awaitable[bool]] | None = None
    tidy: Callable[[], Awaitable[object]] | None = None


class Feature(Struct, frozen=True):
    """A door offers it if it has a method of that name. One trial serves for all calls of one that only `reads`."""

    trial: Callable[[Scene], Awaitable[Trial]]
    needs: Callable[[Case], Needs]
    grows_with: tuple[Axis, ...] = ()
    reads: bool = False
    most_calls: int = 25


async def approved(scene: Scene, action: str = VOTED) -> ayenay.Decision:
    decision = await scene.me.propose(action, scene.case.arguments(), wait=WAIT_S)
    if not decision.claimable:
        raise RuntimeError(f"expected a grant, and got {decision.obstacle}")
    return decision


async def waiting(scene: Scene) -> ayenay.Ballot:
    """Another's proposal, on which the person alone has a vote."""
    return await scene.me.ballot((await scene.other.propose(BY_HAND, scene.case.arguments())).id)


def stands(scene: Scene, id: str, **fields: object) -> Callable[[], Awaitable[bool]]:
    async def on_record() -> bool:
        decision = await scene.me.decision(id)
        return all(getattr(decision, name) == value for name, value in fields.items())

    return on_record
