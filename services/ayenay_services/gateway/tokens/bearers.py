"""Whose a token is. Nothing is cached, so a revocation holds on every replica from its commit on."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from ayenay.core import signing
from ayenay.wire.entries import KeysRotated, MemberRevoked, TokenRevoked
from ayenay.wire.errors import Code, Error
from ayenay.wire.gateway import TOKEN_PREFIX
from ayenay_services.gateway.tokens import store
from ayenay_services.platform.runtime import Runtime

_BEARER = re.compile(rf"(?i:bearer) +({TOKEN_PREFIX}[0-9a-f]{{64}})")
_LOOK_EVERY_S = 1.0


def read_bearer(authorization: str | None) -> bytes:
    """The hash of the token in an Authorization header."""
    if not (found := _BEARER.fullmatch(authorization or "")):
        raise Error(Code.BAD_CREDENTIALS, "send `Authorization: Bearer TOKEN`, with a token from `ayenay token create`")
    return signing.token_hash(found[1].encode())


def _not_live() -> Error:
    return Error(Code.BAD_CREDENTIALS, "the token is unknown, expired or revoked, or its member's keys are retired")


class Bearers:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._asked: list[tuple[bytes, asyncio.Future[str]]] = []
        self._reader: asyncio.Task[None] | None = None
        self._waits: dict[bytes, set[Callable[[], None]]] = {}

    async def watch(self) -> None:
        hint = await self._runtime.hint_at(TokenRevoked, MemberRevoked, KeysRotated)
        self._runtime.every(_LOOK_EVERY_S, self._end_waits, hint)

    def member(self, token: bytes) -> asyncio.Future[str]:
        """Those who ask during one query share the next, so that no answer is older than its question."""
        answer: asyncio.Future[str] = asyncio.Future()
        self._asked.append((token, answer))
        if self._reader is None or self._reader.done():
            self._reader = asyncio.create_task(self._read())
        return answer

    @asynccontextmanager
    async def while_live(self, token: bytes) -> AsyncIterator[Callable[[], None]]:
        """Cuts a long wait short when its token ends. What it yields does that too."""
        waits = self._waits.setdefault(token, set())
        cut = asyncio.timeout(None)

        def end() -> None:
            if end in waits and not cut.expired():
                cut.reschedule(0)

        try:
            async with cut:
                waits.add(end)
                yield end
        except TimeoutError:
            if cut.expired():
                raise _not_live() from None
            raise
        finally:
            waits.discard(end)
            if not waits:
                del self._waits[token]

    async def _read(self) -> None:
        while self._asked:
            asked, self._asked = self._asked, []
            holders, fault = {}, None
            try:
                async with self._runtime.reads.connection() as db:
                    holders = await store.holders(db, {token for token, _ in asked})
            except Exception as error:
                fault = error
            for token, answer in asked:
                if answer.done():
                    continue
                if token in holders:
                    answer.set_result(holders[token])
                else:
                    answer.set_exception(fault or _not_live())

    async def _end_waits(self) -> None:
        if tokens := set(self._waits):
            async with self._runtime.reads.connection() as db:
                live = await store.holders(db, tokens)
            for token in tokens - live.keys():
                for end in self._waits.get(token, ()):
                    end()
