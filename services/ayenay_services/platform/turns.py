"""Keeps one member's backlog out of another's way.

A member with little in hand is quiet, and its requests start at once. A backlog has the process to itself while
nobody is quiet. Otherwise it is served in short turns with rests between them, so that a quiet member's request
finds at most one turn ahead of it: on the event loop, in the journal and in the pool of connections.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from ayenay.client.serving import set_within
from ayenay.core import limits

# Work is weighed in bytes, and even the smallest request has some weight.
REQUEST_WEIGHT = 16 * limits.KIB
# What a lane may have started at once: with no wait at all, and while nobody is quiet.
LITTLE = 8 * REQUEST_WEIGHT
MUCH = 512 * REQUEST_WEIGHT
# A member counts as quiet, or as having a backlog, for this long after it last showed so.
HEED_S = 2.0
# The client sends a request again after 2 s, so an answer that came later would find nobody waiting.
LONGEST_WAIT_S = 1.5

# It does not shrink in a busy process, or a member that fell behind might never catch up.
TURN = 4
LONG_TURN = 16
# A turn ends without those of its requests that wait for something else, such as a model.
_LONGEST_TURN_S = 0.05
# As a multiple of the turn's CPU time. A turn also makes work for the database, the broker and the voters.
_REST = 3
# Large requests and replies cost the others more than they cost us, so they get smaller turns and longer rests.
_FREE_BYTES = 64 * limits.KIB
_BYTES_PER_S = 1024 * limits.KIB

Work = Coroutine[Any, Any, None]


class Company:
    """Who is quiet. The services of one process share it, as they share the event loop."""

    def __init__(self) -> None:
        self._quiet_until: dict[str, float] = {}
        self._backlog_until: dict[str, float] = {}

    def note_request(self, member: str) -> None:
        if (now := time.monotonic()) >= self._backlog_until.get(member, 0):
            self._quiet_until[member] = now + HEED_S

    def note_backlog(self, member: str) -> None:
        self._backlog_until[member] = time.monotonic() + HEED_S
        self._quiet_until.pop(member, None)

    def anyone_quiet(self) -> bool:
        if self._quiet_until and max(self._quiet_until.values()) <= time.monotonic():
            self._quiet_until.clear()
        return bool(self._quiet_until)


async def then_rest(turn: Awaitable[object]) -> None:
    started = time.process_time()
    await turn
    await asyncio.sleep((time.process_time() - started) * _REST)


class Lane:
    """One member's requests to one service, which start in the order that they came.

    A lane that is not `paced` leaves its member quiet, and rests only if it has lately held more than a client sends.
    """

    def __init__(self, member: str, company: Company, spawn: Callable[[Work], None], paced: bool) -> None:
        # Of all that it holds, whether started or not.
        self.weight = 0
        self._member = member
        self._company = company
        self._spawn = spawn
        self._paced = paced
        self._turn_size = TURN
        self._started = 0
        self._queue: deque[tuple[int, float, Callable[[bool], None]]] = deque()
        self._taking_turns = False
        self._flooded_until = 0.0
        self._carried_bytes = 0
        self._freed_at = 0
        self._freed = asyncio.Event()

    def enter(self, weight: int) -> bool:
        """Whether a request may start now. If not, it must `wait`. Either way it must `leave` in the end."""
        held, self.weight = self.weight, self.weight + weight
        if held >= LITTLE or self._taking_turns:
            if self._paced:
                self._company.note_backlog(self._member)
            if self._taking_turns or held >= MUCH or self._company.anyone_quiet():
                return False
        self._started += weight
        return True

    def wait(self, weight: int, start: Callable[[bool], None]) -> None:
        """`start` is told whether the request's turn has come in time."""
        if self.weight > MUCH:
            self._flooded_until = time.monotonic() + HEED_S
        self._queue.append((weight, time.monotonic() + LONGEST_WAIT_S, start))
        if not self._taking_turns:
            self._taking_turns = True
            self._spawn(self._take_turns())

    def leave(self, weight: int, carried_bytes: int = 0) -> None:
        """`carried_bytes` is the size of the request and its reply, if it was served."""
        self.weight -= weight
        self._started -= weight
        if self._taking_turns:
            self._carried_bytes += carried_bytes
            if self._started <= self._freed_at:
                self._freed.set()

    async def _take_turns(self) -> None:
        try:
            await self._until_down_to(0 if self._company.anyone_quiet() else MUCH // 2)
            while self._queue:
                if not self._company.anyone_quiet():
                    self._carried_bytes = 0
                    self._start(len(self._queue), MUCH)
                    await self._until_down_to(MUCH // 2 if self._queue else self._started)
                elif self._paced or time.monotonic() < self._flooded_until:
                    await self._turn_and_rest()
                else:
                    await self._turn(LONG_TURN)
        finally:
            self._taking_turns = False

    async def _turn_and_rest(self) -> None:
        await then_rest(self._turn(self._turn_size))
        carried, self._carried_bytes = self._carried_bytes, 0
        self._turn_size = max(1, min(TURN, self._turn_size * _FREE_BYTES // max(carried, 1)))
        if carried > _FREE_BYTES:
            await asyncio.sleep(min((carried - _FREE_BYTES) / _BYTES_PER_S, 1))

    async def _turn(self, size: int) -> None:
        before = self._started
        self._start(size, size * REQUEST_WEIGHT + LITTLE)
        await self._until_down_to(before if self._started > before else 0)

    def _start(self, count: int, room: int) -> None:
        now = time.monotonic()
        while self._queue and (self._queue[0][1] < now or (count > 0 and room > 0 and self._started < MUCH)):
            weight, too_late_at, start = self._queue.popleft()
            self._started += weight
            start(in_time := too_late_at >= now)
            if in_time:
                count, room = count - 1, room - weight

    async def _until_down_to(self, weight: int) -> None:
        if self._started > weight:
            self._freed_at = weight
            self._freed.clear()
            await set_within(self._freed, _LONGEST_TURN_S)
