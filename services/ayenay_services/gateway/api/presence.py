"""Listens on the bus for members that wait over HTTP, so that they count as alive and can be given tasks."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import msgspec
import nats.errors
from nats.aio.subscription import Subscription

from ayenay.client.broker import Headers, Receiver
from ayenay.client.serving import REREAD_S, listening, set_within
from ayenay.core.policy.conditions import glob
from ayenay.wire import subjects
from ayenay.wire.health import PROBE_TOPIC
from ayenay.wire.intent import CALL_TOPIC, Call, Offer
from ayenay_services.platform.bus import Bus

# A member is still there between one long poll and the next.
_LINGER_S = 5.0

Found = TypeVar("Found")


class Presence:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._subscriptions: dict[Hashable, asyncio.Task[Subscription]] = {}
        self._holds: Counter[Hashable] = Counter()

    async def poll(
        self,
        member: str,
        topic: str,
        look: Callable[[], Awaitable[Found]],
        wait_s: float,
        ready: Callable[[Found], object] = bool,
    ) -> Found:
        """Look at what waits for a member, until there is something or the time is up."""
        loop, pushed = asyncio.get_running_loop(), asyncio.Event()
        give_up_at = loop.time() + wait_s
        if not wait_s:
            return await look()
        async with self.alive(member), listening(self._bus.link, subjects.to(member, topic), lambda *_: pushed.set()):
            while not ready(found := await look()) and (left_s := give_up_at - loop.time()) > 0:
                await set_within(pushed, min(left_s, REREAD_S))
                pushed.clear()
        return found

    @asynccontextmanager
    async def alive(self, member: str) -> AsyncIterator[None]:
        """A probe is met with a sign of life. That leaves the member's own answer, if it gives one, to stand."""

        def probed(*_: object) -> None:
            self._bus.spawn(self._bus.publish(subjects.SEEN, member.encode()))

        async with self._held(member, subjects.to(member, PROBE_TOPIC), probed):
            yield

    @asynccontextmanager
    async def offering(self, member: str, performs: Sequence[str], verifies: Sequence[str]) -> AsyncIterator[None]:
        """Answer the pool's calls for the actions that fit these globs."""

        def called(_subject: str, reply: str, data: bytes, _headers: Headers) -> None:
            action = msgspec.json.decode(data, type=Call).action
            offer = Offer(*(any(glob(each)(action) for each in globs) for globs in (performs, verifies)))
            if offer != Offer():
                verb = reply.removeprefix(subjects.request(member, ""))
                self._bus.spawn(self._bus.publish(subjects.via_gateway(member, verb), msgspec.json.encode(offer)))

        async with self._held((member, performs, verifies), subjects.to(member, CALL_TOPIC), called):
            yield

    @asynccontextmanager
    async def _held(self, name: Hashable, subject: str, receiver: Receiver) -> AsyncIterator[None]:
        """All who hold one name share a subscription, which outlasts the last of them for a while."""
        if name not in self._subscriptions:
            self._subscriptions[name] = asyncio.create_task(self._bus.link.nats.listen(subject, receiver))
        self._holds[name] += 1
        try:
            await asyncio.shield(self._subscriptions[name])
            yield
        finally:
            asyncio.get_running_loop().call_later(_LINGER_S, self._release, name)

    def _release(self, name: Hashable) -> None:
        self._holds[name] -= 1
        if not self._holds[name]:
            del self._holds[name]
            self._bus.spawn(_unsubscribe(self._subscriptions.pop(name)))


async def _unsubscribe(subscribing: Awaitable[Subscription]) -> None:
    with suppress(OSError, nats.errors.Error):
        await (await subscribing).unsubscribe()
