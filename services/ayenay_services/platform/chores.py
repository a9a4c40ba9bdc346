"""Work that a service does again and again, and how it slows down while nothing happens."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from ayenay.client.serving import set_within
from ayenay.wire.errors import Error

log = structlog.get_logger()

_IDLE_AFTER_S = 10
# A timer may fire a little early, and must not then run again for the same beat.
_EARLY_S = 0.01

Chore = Callable[[], Awaitable[object]]


class Activity:
    """Whether the services of one process have had work lately."""

    def __init__(self) -> None:
        self._stirred = asyncio.Event()
        self.stir()

    def stir(self) -> None:
        self._idle_at = time.monotonic() + _IDLE_AFTER_S
        self._stirred.set()

    async def pause(self, busy_s: float, idle_s: float) -> None:
        """Work cuts only the idle pause short, so load never makes a chore run more often."""
        if time.monotonic() < self._idle_at:
            await asyncio.sleep(busy_s)
        else:
            self._stirred.clear()
            await set_within(self._stirred, until_the_beat(idle_s))


def until_the_beat(every_s: float) -> float:
    """Chores that wake together cost an idle process much less than those that wake in turn."""
    return every_s + _EARLY_S - (time.monotonic() + _EARLY_S) % every_s


async def repeat(chore: Chore, pause: Chore) -> None:
    """There is no pause after a chore that returned True to say that it has more."""
    failing = False
    while True:
        more = None
        try:
            more, failing = await chore(), False
        except Exception as error:
            if not failing:
                known = isinstance(error, Error)
                log.warning("a chore is failing", error=str(error), exc_info=not known)
            failing = True
        await (asyncio.sleep(0) if more is True else pause())
