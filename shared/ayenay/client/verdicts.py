"""Waits for verdicts. A push is only a hint, so the decision is also reread now and then."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from nats.aio.msg import Msg

from ayenay.client.link import Link
from ayenay.core.values import exact_float
from ayenay.wire import subjects
from ayenay.wire.errors import Error
from ayenay.wire.quorum import VERDICT_TOPIC, Decision, ShowDecision

_REREAD_S = 4.0
_EARLY_PUSHES = 1024

_decode = msgspec.json.Decoder(Decision, float_hook=exact_float).decode


class Verdicts:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._waiting: dict[str, set[asyncio.Future[bytes]]] = {}
        self._expecting = 0
        self._early: dict[str, bytes] = {}

    async def listen(self) -> None:
        self._link.on_reconnect.add(self._wake_all)
        await self._link.nats.subscribe(subjects.to(self._link.name, f"{VERDICT_TOPIC}.*"), cb=self._pushed)

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """Keep pushes meanwhile: a verdict can overtake the reply that tells us the proposal's id."""
        self._expecting += 1
        try:
            yield
        finally:
            self._expecting -= 1
            if not self._expecting:
                self._early.clear()

    async def wait(self, decision: Decision, timeout_s: float) -> Decision:
        """The decision once it is decided or the time is up. It waits through an outage."""
        loop = asyncio.get_running_loop()
        give_up_at = loop.time() + timeout_s
        fault = None
        while decision.undecided and (left_s := give_up_at - loop.time()) > 0:
            pushed = self._early.pop(decision.id, None) or await self._push(decision.id, min(left_s, _REREAD_S))
            try:
                decision = _decode(pushed) if pushed else await self._link.call(ShowDecision(decision.id))
                fault = None
            except Error as error:
                if not error.passing:
                    raise
                fault = error
        if fault:
            raise fault
        return decision

    async def _push(self, id: str, timeout_s: float) -> bytes:
        future: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        waiting = self._waiting.setdefault(id, set())
        waiting.add(future)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    return await future
            return b""
        finally:
            waiting.discard(future)
            if not waiting:
                del self._waiting[id]

    async def _pushed(self, message: Msg) -> None:
        id = message.subject.rpartition(".")[2]
        if id in self._waiting:
            self._wake(id, message.data)
        elif self._expecting:
            self._early[id] = message.data
            if len(self._early) > _EARLY_PUSHES:
                del self._early[next(iter(self._early))]

    def _wake(self, id: str, data: bytes) -> None:
        for future in self._waiting[id]:
            if not future.done():
                future.set_result(data)

    def _wake_all(self) -> None:
        for id in self._waiting:
            self._wake(id, b"")
