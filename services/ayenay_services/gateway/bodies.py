"""Bounds the bodies that one member has the gateway hold, and how long it waits for one."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager

from ayenay.core import limits
from ayenay.wire.errors import Code, Error

ARRIVAL_S = 60.0
MEMBER_BYTES = 32 * limits.REQUEST_BYTES


class Bodies:
    def __init__(self) -> None:
        self._held: Counter[str] = Counter()

    @asynccontextmanager
    async def reading(self, member: str, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """The body counts from its first byte until the block ends, since a long poll keeps it."""
        taken = 0

        async def counted() -> AsyncIterator[bytes]:
            nonlocal taken
            async for chunk in chunks:
                if self._held[member] + len(chunk) > MEMBER_BYTES:
                    raise Error(Code.BUSY, f"{member} is at the limit of {MEMBER_BYTES:,} bytes of requests in hand")
                self._held[member] += len(chunk)
                taken += len(chunk)
                yield chunk

        try:
            yield await in_time(counted())
        finally:
            self._held[member] -= taken


async def in_time(chunks: AsyncIterable[bytes]) -> bytes:
    try:
        async with asyncio.timeout(ARRIVAL_S):
            return b"".join([chunk async for chunk in chunks])
    except TimeoutError:
        raise Error(Code.MALFORMED, f"the request's body did not arrive within {ARRIVAL_S:g} s") from None
