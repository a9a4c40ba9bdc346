"""The event feed: every entry in order, with no attachments. A sealed one is only its number."""

from msgspec import Raw

from ayenay.core import limits
from ayenay.wire import subjects
from ayenay.wire.ledger import PAGE_ENTRIES, SEALED, FeedPage, ReadFeed
from ayenay_services.ledger import store
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.runtime import Runtime


class Feed:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.bus.route(ReadFeed, self.read)

    async def publish(self, db: Connection, entries: list[Stored]) -> None:
        for kind, message in await _messages(db, entries):
            await self._runtime.bus.publish(subjects.event(kind), message)

    async def read(self, sender: str, request: ReadFeed) -> FeedPage:
        async with self._runtime.reading(sender) as (db, _):
            size, start = await store.size(db), request.start
            if start is None or start >= size:
                return FeedPage([], size)
            entries = await store.page(db, start, min(size, start + PAGE_ENTRIES), limits.PAGE_BYTES, False)
            return FeedPage([Raw(message) for _, message in await _messages(db, entries)], size)


async def _messages(db: Connection, entries: list[Stored]) -> list[tuple[str, bytes]]:
    sealed = await store.still_sealed(db, entries)
    return [(SEALED, b'{"seq":%d}' % each.seq) if each.seq in sealed else (each.kind, each.body) for each in entries]
