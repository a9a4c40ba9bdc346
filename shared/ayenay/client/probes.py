"""Answers the health service's probes for a member that serves."""

import asyncio
from collections.abc import Callable
from typing import NoReturn

import msgspec

from ayenay.client.ballots import CannotJudge
from ayenay.client.broker import Headers, log
from ayenay.client.link import Link
from ayenay.client.serving import as_async, listening
from ayenay.wire import subjects
from ayenay.wire.health import PROBE_TOPIC, ProbeReply

_PROBES_IN_HAND = 64
_PATIENCE_S = 10.0


async def answer_probes(link: Link, reply: ProbeReply, healthy: Callable[[], object] | None) -> NoReturn:
    """A `healthy` that raises or hangs says that the member is down, as one that returns False does."""
    probes: asyncio.Queue[str] = asyncio.Queue(_PROBES_IN_HAND)
    ask = as_async(healthy) if healthy else None
    well, down = (msgspec.json.encode(each) for each in (reply, msgspec.structs.replace(reply, state="down")))

    def receive(_subject: str, reply_subject: str, _data: bytes, _headers: Headers) -> None:
        if reply_subject and not probes.full():
            probes.put_nowait(reply_subject)

    async def find_out() -> bytes:
        try:
            return well if ask is None or await ask() else down
        except CannotJudge as error:
            return msgspec.json.encode(msgspec.structs.replace(reply, state="down", problem=error.cause or None))
        except Exception:
            log.exception("the health check of %s failed", link.name)
            return down

    async def answer(subject: str, body: bytes) -> None:
        if link.nats.is_connected:
            await link.nats.publish(subject, body)

    async with listening(link, subjects.to(link.name, PROBE_TOPIC), receive):
        while True:
            reply_subject = await probes.get()
            # A thread cannot be stopped, so a call that hangs is waited for, and no second one is made.
            asking = asyncio.create_task(find_out())
            try:
                while not (await asyncio.wait([asking], timeout=_PATIENCE_S))[0]:
                    await answer(reply_subject, down)
            finally:
                asking.cancel()
            await answer(reply_subject, asking.result())
