"""Erases the texts of closed records once they are older than the settings keep them."""

from datetime import timedelta

from ayenay.core.names import RETENTION
from ayenay.wire.entries import AttachmentErased, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay_services.ledger.custody import Custody
from ayenay_services.ledger.threads import texts_of
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.threads import read_thread

_LONGEST_PAUSE_S = 3600
_PAGE_ENTRIES = 128
_OLDEST = f"""
SELECT seq, topic, now() - $2::interval AS before FROM (
    SELECT DISTINCT seq FROM journal.attachments WHERE seq > $1 ORDER BY seq LIMIT {_PAGE_ENTRIES}
) AS page JOIN journal.entries USING (seq) WHERE at < now() - $2::interval ORDER BY seq
"""


class Retention:
    def __init__(self, runtime: Runtime, custody: Custody, keep_s: float) -> None:
        self._runtime = runtime
        self._custody = custody
        self._keep = timedelta(seconds=keep_s)
        self._after_seq = -1
        runtime.every(min(keep_s, _LONGEST_PAUSE_S), self.sweep)

    async def sweep(self) -> bool:
        """One page. A record's age counts from its last entry."""
        async with self._runtime.reads.connection() as db:
            rows = await db.fetch(_OLDEST, self._after_seq, self._keep)
        for id, before in {topic: before for _, topic, before in rows if topic}.items():
            async with self._runtime.reads.connection() as db:
                thread = await read_thread(db, id)
            last = next(each for each in reversed(thread) if each.kind != AttachmentErased.kind_name())
            is_open, parts = texts_of(thread, id)
            if is_open or decode_entry(last.body).at >= before:
                continue
            try:
                await self._custody.remove(RETENTION, id, parts)
            except Error as error:
                # Another service may still need it, such as for a message that is not yet delivered.
                if error.code != Code.WRONG_STATE:
                    raise
        more = len(rows) == _PAGE_ENTRIES
        self._after_seq = rows[-1]["seq"] if more else -1
        return more
