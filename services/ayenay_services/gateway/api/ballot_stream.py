"""Hands a member's ballots to a stream, each once, and no faster than the stream takes them."""

import asyncio
import time
from collections import deque
from typing import NoReturn

import msgspec

from ayenay.client.ballots import Ballot
from ayenay.client.broker import Headers
from ayenay.client.link import Link
from ayenay.client.serving import REREAD_S, listening, set_within
from ayenay.client.voter import read_inbox
from ayenay.core import limits
from ayenay.wire import subjects
from ayenay.wire.quorum import BALLOT_TOPIC, BallotPaper
from ayenay_services.gateway.api.streams import Emit

_decode = msgspec.json.Decoder(BallotPaper).decode


class BallotStream:
    """Pushes are kept up to a page's worth. Any beyond that stay in the inbox, which is reread now and then."""

    def __init__(self, link: Link, emit: Emit[Ballot]) -> None:
        self._link = link
        self._emit = emit
        self._sent: set[tuple[str, int]] = set()
        self._pushes: deque[bytes] = deque()
        self._pushed_bytes = 0
        self._news = asyncio.Event()
        self._reread_at = 0.0

    async def run(self) -> NoReturn:
        # In no queue group, so that the member's own `serve` still gets every push.
        async with listening(self._link, subjects.to(self._link.name, BALLOT_TOPIC), self._pushed):
            while True:
                self._news.clear()
                while self._pushes:
                    self._pushed_bytes -= len(data := self._pushes.popleft())
                    await self._send(_decode(data))
                if time.monotonic() >= self._reread_at:
                    await self._reread()
                await set_within(self._news, REREAD_S)

    def _pushed(self, _subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        if data and self._pushed_bytes + len(data) <= limits.PAGE_BYTES:
            self._pushes.append(data)
            self._pushed_bytes += len(data)
        else:
            self._reread_at = 0.0
        self._news.set()

    async def _reread(self) -> None:
        self._reread_at, gone = time.monotonic() + REREAD_S, set(self._sent)
        async for paper in read_inbox(self._link):
            gone.discard((paper.id, paper.round))
            await self._send(paper)
        self._sent -= gone

    async def _send(self, paper: BallotPaper) -> None:
        if (name := (paper.id, paper.round)) not in self._sent:
            self._sent.add(name)
            await self._emit(Ballot.read(paper))
