"""Replies that are not one JSON value: server-sent events, and the export."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import IO, Any, Generic, TypeVar

from ayenay.client.serving import set_within
from ayenay.wire.errors import Error
from ayenay_services.gateway import problems
from ayenay_services.gateway.tokens.bearers import Bearers
from ayenay_services.platform.bodies import encode

_KEEP_ALIVE_S = 15.0
_CHUNK_BYTES = 256 * 1024
UNSENT_BYTES = 256 * 1024

Item = TypeVar("Item")
Emit = Callable[[Item], Awaitable[None]]


class Events(Generic[Item]):
    """`produce(emit)` runs for as long as its reader stays. A reader that reconnects resumes after its last id.

    `emit` waits while much is unsent, so a slow reader holds up its producer and costs no more memory.
    """

    media_type = "text/event-stream"

    def __init__(
        self,
        produce: Callable[[Emit[Item]], Awaitable[None]],
        id_of: Callable[[Item], int] | None = None,
        last_id: int | None = None,
    ) -> None:
        self._produce = produce
        self._id_of = id_of
        self._last_id = last_id

    async def chunks(self, bearers: Bearers, token: bytes) -> AsyncIterator[bytes]:
        """The token is checked before each write, so nothing that follows its revocation is sent."""
        unsent, news, taken = bytearray(), asyncio.Event(), asyncio.Event()

        async def emit(item: Item) -> None:
            unsent.extend(self._frame(item))
            news.set()
            while len(unsent) >= UNSENT_BYTES:
                taken.clear()
                await taken.wait()

        async def produce() -> Exception | None:
            try:
                async with bearers.while_live(token):
                    await self._produce(emit)
            except Exception as fault:
                return fault
            finally:
                news.set()
            return None

        producing = asyncio.create_task(produce())
        try:
            yield b": open\n\n" if self._last_id is None else b"id: %d\n\n" % self._last_id
            while unsent or not producing.done():
                if not await set_within(news, _KEEP_ALIVE_S):
                    yield b": still open\n\n"
                    continue
                chunk = bytes(unsent)
                unsent.clear()
                news.clear()
                taken.set()
                await bearers.member(token)
                yield chunk
            if fault := producing.result():
                raise fault
        except Error as error:
            yield b"event: error\ndata: %s\n\n" % encode(problems.details(error))
        finally:
            producing.cancel()

    def _frame(self, item: Any) -> bytes:
        id = b"id: %d\n" % self._id_of(item) if self._id_of else b""
        return b"%sdata: %s\n\n" % (id, encode(item))


class Lines:
    """A file of JSON Lines. It is whole before it is sent, so that a refusal has its own status."""

    media_type = "application/jsonl"

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    async def chunks(self, bearers: Bearers, token: bytes) -> AsyncIterator[bytes]:
        """If the token ends, the connection breaks, so that nobody takes a part for the whole."""
        with self._file as file:
            file.seek(0)
            while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                await bearers.member(token)
                yield chunk
