"""The entries of one commit, and reading entries and attachments back."""

import time
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from datetime import datetime

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.wire.entries import AnyEvent, Entry, encode_entry
from ayenay.wire.words import Attachment
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, whole_rows

# Attachments by their digests.
Texts = Mapping[str, Attachment]
# The way by which the request in hand came, unless that was straight from its member.
VIA: ContextVar[str | None] = ContextVar("via", default=None)

# A replica that froze after its read has judged deadlines by a stale time. Its entries then take a number that is
# in use, which fails the write. Any other constraint would quote the row, sealed or not, in Postgres's log.
_APPEND = """
INSERT INTO journal.entries
SELECT CASE WHEN clock_timestamp() < $1::timestamptz + '5 s' THEN seq ELSE 0 END, $1, kind, topic, sealed, body
FROM unnest($2::journal.entries[])
"""
_ATTACH = "INSERT INTO journal.attachments SELECT * FROM unnest($1::journal.attachments[])"


class Stored(Struct, frozen=True):
    """A row of `journal.entries`. `sealed` says that it is to stay unread for as long as its round is open."""

    seq: int
    kind: str
    topic: str | None
    sealed: bool
    body: bytes


class Batch:
    """Its entries are all decided at one time, under one directory."""

    def __init__(self, first_seq: int, now: datetime, directory: Directory) -> None:
        self.now = now
        self.directory = directory
        self.next_seq = first_seq
        self.via: str | None = None
        self.started_ns = time.time_ns()
        self.entries: list[tuple[Entry, bytes]] = []
        self._attachments: list[tuple[int, str, str, bytes]] = []

    def append(self, event: AnyEvent, texts: Texts | None = None) -> tuple[Entry, bytes]:
        """Number and encode an event, and store `texts` with it."""
        entry = Entry(self.next_seq, self.now, event, self.via)
        written = entry, encode_entry(entry)
        self.entries.append(written)
        if texts:
            self._attachments += [(entry.seq, digest, each.salt, each.text.encode()) for digest, each in texts.items()]
        self.next_seq += 1
        return written

    def to_save(self) -> list[Piece]:
        entries = [(e.seq, None, e.event.kind_name(), e.event.topic, e.event.sealed, body) for e, body in self.entries]
        return [(_APPEND, [self.now, entries]), (_ATTACH, whole_rows(self._attachments))]


async def read_texts(db: Connection, seqs: Iterable[int]) -> dict[str, Attachment]:
    """The attachments of these entries. One that was erased is absent."""
    rows = await db.fetch("SELECT digest, salt, body FROM journal.attachments WHERE seq = ANY($1)", list(seqs))
    return {digest: Attachment(salt, body.decode()) for digest, salt, body in rows}


async def read_entries(db: Connection, seqs: Iterable[int]) -> dict[int, bytes]:
    rows = await db.fetch("SELECT seq, body FROM journal.entries WHERE seq = ANY($1)", list(seqs))
    return {row["seq"]: row["body"] for row in rows}
