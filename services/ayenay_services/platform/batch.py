"""The entries of one commit, and reading entries and attachments back."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.wire.entries import AnyEvent, Entry, encode_entry
from ayenay.wire.words import Attachment
from ayenay_services.platform.database import Connection

# Attachments by their digests.
Texts = Mapping[str, Attachment]


class Stored(Struct, frozen=True):
    """A row of `journal.entries`. `sealed` says that it is to stay unread for as long as its round is open."""

    seq: int
    kind: str
    topic: str | None
    sealed: bool
    body: bytes


def columns(rows: Iterable[Sequence[Any]], width: int) -> list[Sequence[Any]]:
    """Rows turned into one array for each column, as `unnest` takes them."""
    return list(zip(*rows, strict=True)) or [()] * width


class Batch:
    """Its entries are all decided at one time, under one directory."""

    def __init__(self, first_seq: int, now: datetime, directory: Directory) -> None:
        self.now = now
        self.directory = directory
        self.next_seq = first_seq
        self.started_ns = time.time_ns()
        self.entries: list[tuple[Entry, bytes]] = []
        self._attachments: list[tuple[int, str, str, bytes]] = []

    def append(self, event: AnyEvent, texts: Texts | None = None) -> tuple[Entry, bytes]:
        """Number and encode an event, and store `texts` with it."""
        entry = Entry(self.next_seq, self.now, event)
        written = entry, encode_entry(entry)
        self.entries.append(written)
        if texts:
            self._attachments += [(entry.seq, digest, each.salt, each.text.encode()) for digest, each in texts.items()]
        self.next_seq += 1
        return written

    def parameters(self) -> list[Any]:
        entries = ((e.seq, e.event.kind_name(), e.event.topic, e.event.sealed, body) for e, body in self.entries)
        return [self.now, *columns(entries, 5), *columns(self._attachments, 4)]


async def read_texts(db: Connection, seqs: Iterable[int]) -> dict[str, Attachment]:
    """The attachments of these entries. One that was erased is absent."""
    rows = await db.fetch("SELECT digest, salt, body FROM journal.attachments WHERE seq = ANY($1)", list(seqs))
    return {digest: Attachment(salt, body.decode()) for digest, salt, body in rows}


async def read_entries(db: Connection, seqs: Iterable[int]) -> dict[int, bytes]:
    rows = await db.fetch("SELECT seq, body FROM journal.entries WHERE seq = ANY($1)", list(seqs))
    return {row["seq"]: row["body"] for row in rows}
