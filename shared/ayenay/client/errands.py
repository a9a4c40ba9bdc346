"""Works through what a service holds for a member. The inbox is the truth; a push only saves the wait."""

import asyncio
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

import msgspec

from ayenay.client.broker import Headers
from ayenay.client.link import Link
from ayenay.client.serving import keep_reading
from ayenay.core.values import exact_float
from ayenay.wire.errors import Error
from ayenay.wire.request import Request

Item = TypeVar("Item")
# A record's id, and a number within it.
Name = tuple[str, int]


class Errands(ABC, Generic[Item]):
    def __init__(self, link: Link, topic: str, kind: type[Item], inbox: Request[list[Name]], concurrency: int) -> None:
        self._link = link
        self._topic = topic
        self._decode = msgspec.json.Decoder(kind, float_hook=exact_float).decode
        self._inbox = inbox
        self._threads = ThreadPoolExecutor(concurrency)
        self._slots = asyncio.Semaphore(concurrency)
        self._tasks: dict[Name, asyncio.Task[None]] = {}
        self._stale = asyncio.Event()

    @abstractmethod
    def _name(self, item: Item) -> Name: ...

    @abstractmethod
    def _request(self, name: Name) -> Request[Item]: ...

    @abstractmethod
    async def _handle(self, item: Item) -> None:
        """If it raises `Error`, the item is taken up again at the next reading."""

    async def run(self) -> None:
        try:
            await keep_reading(self._link, self._topic, self._pushed, self._stale, self._reread)
        finally:
            for task in self._tasks.values():
                task.cancel()
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _pushed(self, _subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        if data:
            self._take(self._name(item := self._decode(data)), item)
        else:
            self._stale.set()

    async def _reread(self) -> None:
        """Work on what no longer waits is given up, since it may cost money."""
        known = set(self._tasks)
        waiting = await self._link.call(self._inbox)
        for gone in known.difference(waiting).intersection(self._tasks):
            self._tasks.pop(gone).cancel()
        for name in waiting:
            self._take(name, None)

    def _take(self, name: Name, item: Item | None) -> None:
        if name not in self._tasks:
            self._tasks[name] = asyncio.create_task(self._work(name, item))

    async def _work(self, name: Name, item: Item | None) -> None:
        try:
            async with self._slots:
                item = item or await self._link.call(self._request(name))
                if self._name(item) == name:
                    await self._handle(item)
        except Error:
            self._tasks.pop(name, None)
