"""Waits for verdicts. A push is only a hint, so the decision is also reread now and then."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import asdict, replace

from ayenay.client.broker import Headers
from ayenay.client.link import Link
from ayenay.client.serving import REREAD_S
from ayenay.wire import subjects
from ayenay.wire.errors import Error
from ayenay.wire.quorum import VERDICT_TOPIC, Decision, ShowDecision, Verdict

_EARLY_PUSHES = 1024

_decode = msgspec.json.Decoder(Verdict).decode


class Verdicts:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._waiting: dict[str, set[asyncio.Future[bytes]]] = {}
        self._expecting = 0
        self._early: dict[str, bytes] = {}

    async def listen(self) -> None:
        self._link.on_reconnect.add(self._wake_all)
        await self._link.nats.listen(subjects.to(self._link.name, f"{VERDICT_TOPIC}.*"), self._pushed)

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
        # A push is most often lost to the fault that a quick vote ran into, so the first two rereads come sooner.
        fault, pauses_s = None, iter([REREAD_S / 2] * 2)
        while decision.undecided and (left_s := give_up_at - loop.time()) > 0:
            pushed = await self._push(decision.id, min(left_s, next(pauses_s, REREAD_S)))
            if pushed:
                return replace(decision, **asdict(_decode(pushed)))
            try:
                decision, fault = await self._link.call(ShowDecision(decision.id)), None
            except Error as error:
                if not error.passing:
                    raise
                fault = error
        if fault:
            raise fault
        return decision

    async def _push(self, id: str, timeout_s: float) -> bytes:
        """Empty if it is time to reread."""
        if id in self._early:
            return self._early.pop(id)
        push: asyncio.Future[bytes] = asyncio.Future()
        waiting = self._waiting.setdefault(id, set())
        waiting.add(push)
        timer = push.get_loop().call_later(timeout_s, _wake, [push], b"")
        try:
            return await push
        finally:
            timer.cancel()
            waiting.discard(push)
            if not waiting:
                del self._waiting[id]

    def _pushed(self, subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        id = subject.rpartition(".")[2]
        if id in self._waiting:
            _wake(self._waiting[id], data)
        elif self._expecting:
            self._early[id] = data
            if len(self._early) > _EARLY_PUSHES:
                del self._early[next(iter(self._early))]

    def _wake_all(self) -> None:
        for waiting in self._waiting.values():
            _wake(waiting, b"")


def _wake(waiting: Iterable[asyncio.Future[bytes]], data: bytes) -> None:
    for push in waiting:
        if not push.done():
            push.set_result(data)
