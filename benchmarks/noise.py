"""The ways in which one member misbehaves, for `flood`. Each runs in a process of its own, until it is cancelled."""

import asyncio
import itertools
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from multiprocessing.connection import Connection
from typing import Any

import msgspec
import uvloop

import ayenay
from ayenay.client.ballots import BallotRef
from ayenay.client.home import Home
from ayenay.core import limits
from ayenay.wire import subjects
from ayenay.wire.quorum import VOTES_AT_ONCE, CastVote, CastVotes
from ayenay_services.platform.identity import Identity
from benchmarks import http
from benchmarks.measure import arguments

NAME = "noisy"
IN_FLIGHT = 256
RAW_PER_S, RAW_LARGE_PER_S, UNREAD_PER_S = 10_000, 100, 200
# The voters leave alone the actions that start with this.
IGNORED = "ignored"

_TICK_S = 0.002
_LINE = "The replica fell behind by 41 seconds at noon, and caught up again. "
_LARGE = _LINE * ((limits.ARGS_BYTES - 512) // len(_LINE))


def large(number: int) -> dict[str, str]:
    return arguments(number) | {"statement": _LARGE}


class Noise:
    def __init__(self, me: ayenay.Client, home: Home, exits: AsyncExitStack) -> None:
        self._me, self._home, self._exits = me, home, exits
        self._numbers = itertools.count()
        self.counts: Counter[str] = Counter()

    async def reads(self) -> None:
        await self._keep_asking(lambda _: self._me.members())

    async def proposals(self) -> None:
        await self._keep_asking(lambda number: self._me.propose("db.migrate", arguments(number)))

    async def large_proposals(self) -> None:
        await self._keep_asking(lambda number: self._me.propose("db.migrate", large(number)))

    async def raw_reads(self) -> None:
        await self._publish(RAW_PER_S, "quorum.log", lambda _: {"limit": 1, "proposer": "proposer"})

    async def raw_proposals(self) -> None:
        await self._publish(RAW_PER_S, "quorum.propose", lambda n: {"action": "db.migrate", "args": arguments(n)})

    async def raw_large_proposals(self) -> None:
        await self._publish(RAW_LARGE_PER_S, "quorum.propose", lambda n: {"action": "db.migrate", "args": large(n)})

    async def raw_votes(self) -> None:
        vote = self._vote()
        await self._publish(RAW_PER_S, "quorum.vote", lambda _: vote)

    async def raw_votes_together(self) -> None:
        votes = CastVotes([self._vote()] * VOTES_AT_ONCE)
        await self._publish(RAW_PER_S // VOTES_AT_ONCE, "quorum.votes", lambda _: votes)

    async def never_reads(self) -> None:
        """It is sent every event, its ballots and full pages of the log. It connects again when it is cut off."""
        nats: Any = self._me.link.nats
        for subject in (subjects.event(">"), subjects.to(NAME, ">")):
            await nats.listen(subject, lambda *_: None)

        def stop_reading() -> None:
            nats._transport._io_writer.transport.pause_reading()

        stop_reading()
        self._me.link.on_reconnect.add(stop_reading)
        await self._publish(UNREAD_PER_S, "quorum.log", lambda _: {"limit": limits.PAGE_ROWS})

    async def http_proposals(self) -> None:
        member = await self._over_http()
        await self._keep_asking(lambda number: member.propose("db.migrate", arguments(number), wait=0))

    def _vote(self) -> CastVote:
        """It is well signed, so it is refused only in the journal."""
        ballot = BallotRef("0" * 20, Identity.read(self._home.secrets, "quorum").deployment, "0" * 64, 1)
        return ballot.sign(ayenay.Vote("approve", _LINE), self._me.link.credentials)

    async def _over_http(self) -> http.Member:
        return http.Member(str(self._home.endpoints().http), (await self._me.create_token())[0], self._exits)

    async def _keep_asking(self, ask: Callable[[int], Awaitable[object]]) -> None:
        async def one_after_another() -> None:
            for number in self._numbers:
                self.counts["sent"] += 1
                try:
                    await ask(number)
                    self.counts["served"] += 1
                except (ayenay.Error, RuntimeError):
                    await asyncio.sleep(0.1)

        await asyncio.gather(*(one_after_another() for _ in range(IN_FLIGHT)))

    async def _publish(self, per_s: int, verb: str, body: Callable[[int], object]) -> None:
        """At a fixed rate, with no regard for replies."""
        nats, subject, inbox = self._me.link.nats, subjects.request(NAME, verb), f"{subjects.replies(NAME)}raw"

        def replied(_subject: str, _reply: str, data: bytes, _headers: object) -> None:
            self.counts["served"] += not data.startswith(b'{"error":')

        await nats.listen(inbox, replied)
        started = time.monotonic()
        while True:
            await asyncio.sleep(_TICK_S)
            while nats.is_connected and self.counts["sent"] < (time.monotonic() - started) * per_s:
                await nats.publish(subject, msgspec.json.encode(body(next(self._numbers))), inbox)
                self.counts["sent"] += 1


def misbehave(folder: str, way: str, parent: Connection) -> None:
    """Says when it is ready, starts at the parent's word, and gives its counts at the next."""
    os.nice(19)

    async def run() -> None:
        home = Home(folder)
        async with AsyncExitStack() as exits:
            me = await exits.enter_async_context(ayenay.connect(home.endpoints().nats, home.credentials(NAME)))
            noise = Noise(me, home, exits)
            parent.send(None)
            await asyncio.to_thread(parent.recv)
            noisy = asyncio.create_task(getattr(noise, way)())
            await asyncio.to_thread(parent.recv)
            parent.send(noisy.result() if noisy.done() else noise.counts)
            # The parent ends this process, as a member that has stopped reading cannot take its leave.
            await asyncio.to_thread(parent.recv)

    uvloop.run(run())
