"""Calls the members that policy allows, and hears which of them offer."""

import asyncio
import secrets
from collections.abc import Collection

import msgspec

from ayenay.client.broker import Headers
from ayenay.client.link import Link
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import CALL_TOPIC, OFFER_TOPIC, Call, Duty, Offer

# The broker answers at once for a member that does not listen, so only a stalled one takes this long.
_LONGEST_WAIT_S = 3.0

_decode = msgspec.json.Decoder(Offer).decode


class Pool:
    def __init__(self, link: Link) -> None:
        self._link = link
        # By reply subject, which lies under the member's own prefix, so that the broker vouches for who offers.
        self._awaited: dict[str, asyncio.Future[Offer]] = {}
        self._replica = secrets.token_hex(8)

    async def listen(self) -> None:
        for way in subjects.request, subjects.via_gateway:
            await self._link.nats.listen(way("*", f"{OFFER_TOPIC}.{self._replica}.*"), self._replied)

    async def offering(self, duty: Duty, action: str, names: Collection[str]) -> list[str]:
        broker, verb = self._link.nats, f"{OFFER_TOPIC}.{self._replica}.{secrets.token_hex(8)}"
        reconnects, offers = broker.stats["reconnects"], {name: asyncio.Future[Offer]() for name in names}
        try:
            for name, offer in offers.items() if broker.is_connected else ():
                self._awaited[reply := subjects.request(name, verb)] = offer
                await broker.publish(subjects.to(name, CALL_TOPIC), msgspec.json.encode(Call(action)), reply)
            if offers:
                await asyncio.wait(offers.values(), timeout=_LONGEST_WAIT_S)
        finally:
            for name in names:
                self._awaited.pop(subjects.request(name, verb), None)
        if not broker.is_connected or broker.stats["reconnects"] != reconnects:
            raise Error(Code.UNAVAILABLE, "the bus failed while the pool was called")
        heard = {name: offer.result() for name, offer in offers.items() if offer.done()}
        return [name for name, offer in heard.items() if (offer.performs if duty == "perform" else offer.verifies)]

    def _replied(self, subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        subject = subjects.request(*subject.split(".", 5)[4:]) if subject.split(".")[2] == "via" else subject
        if (offer := self._awaited.get(subject)) and not offer.done():
            try:
                offer.set_result(_decode(data))
            except (ValueError, RecursionError):
                offer.set_result(Offer())
