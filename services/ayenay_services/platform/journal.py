"""Sequences entries: a service's rows and its ledger entries commit in one transaction.

One lock orders all writers, so numbers have no gaps and commit in order. There is no timer: what
queued during one commit is the next batch. A caller hears nothing until its batch has committed.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

import structlog
from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.wire.entries import AnyEvent, Entry, encode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Attachment
from ayenay_services.platform.database import Connection, Database
from ayenay_services.platform.directories import Directories

log = structlog.get_logger()

LOCK = int.from_bytes(b"ayenay")
_BATCH_COMMANDS = 512

_BEGIN = f"BEGIN; SELECT pg_advisory_xact_lock({LOCK})"
# The ledger's time never runs backwards, even if the database's clock is set back.
_HEAD = """
SELECT coalesce(last.seq + 1, 0), greatest(clock_timestamp(), last.at), revision.seq
FROM roster.revision
LEFT JOIN (SELECT seq, at FROM journal.entries ORDER BY seq DESC LIMIT 1) AS last ON true
"""
_APPEND = """
WITH attached AS (
    INSERT INTO journal.attachments SELECT * FROM unnest($6::bigint[], $7::text[], $8::text[], $9::bytea[])
)
INSERT INTO journal.entries (at, seq, topic, sealed, body)
SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::boolean[], $5::bytea[])
"""

# Attachments by their digests.
Texts = Mapping[str, Attachment]
Want = TypeVar("Want")
State = TypeVar("State")
Result = TypeVar("Result")


def columns(rows: Iterable[Sequence[Any]], width: int) -> list[Sequence[Any]]:
    """Rows turned into one array for each column, as `unnest` takes them."""
    return list(zip(*rows, strict=True)) or [()] * width


class Batch:
    """The entries of one transaction, and the time and directory under which they are decided."""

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
            self._attachments += [(entry.seq, digest, a.salt, a.text.encode()) for digest, a in texts.items()]
        self.next_seq += 1
        return written

    async def write(self, db: Connection) -> None:
        entries = ((entry.seq, entry.event.topic, entry.event.sealed, body) for entry, body in self.entries)
        await db.execute(_APPEND, self.now, *columns(entries, 4), *columns(self._attachments, 4))


class Store(Protocol[Want, State]):
    """A service's tables. Both methods run once for each batch, under the lock."""

    async def load(self, db: Connection, batch: Batch, wants: list[Want]) -> State: ...

    async def save(self, db: Connection, state: State) -> None: ...


class _Command(Struct):
    want: Any
    step: Callable[[Any], Any]
    answer: asyncio.Future[Any]


class _Bug(Exception):
    """A step broke halfway, so the state that it shares with its batch cannot be trusted."""


class Journal(Generic[Want, State]):
    def __init__(
        self,
        database: Database,
        directories: Directories,
        store: Store[Want, State],
        committed: Callable[[State], None] | None = None,
    ) -> None:
        self._database = database
        self._directories = directories
        self._store = store
        self._committed = committed
        self._queue: deque[_Command] = deque()
        self._writer: asyncio.Task[None] | None = None

    def submit(self, want: Want, step: Callable[[State], Result]) -> asyncio.Future[Result]:
        """Run `step` under the lock, on a state that holds what `want` names.

        A step does no I/O. It refuses by raising `Error` before it appends, which fails no other command.
        """
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append(_Command(want, step, answer))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._drain())
        return answer

    async def _drain(self) -> None:
        while self._queue:
            commands: list[_Command] = []
            try:
                state, results = await self._commit(commands)
            except _Bug:
                self._queue.extendleft(reversed([each for each in commands if not each.answer.done()]))
                continue
            except Exception as error:
                commands = commands or self._take()
                state, results = None, [_fault(error)] * len(commands)
            for command, result in zip(commands, results, strict=True):
                _answer(command, result)
            if state is not None and self._committed:
                asyncio.get_running_loop().call_soon(self._committed, state)

    async def _commit(self, commands: list[_Command]) -> tuple[State | None, list[Any]]:
        async with self._database.connection() as db:
            await db.execute(_BEGIN)
            [(seq, now, revision)] = await db.fetch(_HEAD)
            batch = Batch(seq, now, await self._directories.at(db, revision))
            # Taken only now, so that what arrived while we waited for the lock shares this commit.
            commands += self._take()
            state = await self._store.load(db, batch, [command.want for command in commands])
            results = [_run(command, state) for command in commands]
            if batch.entries:
                await batch.write(db)
            await self._store.save(db, state)
            await db.execute("COMMIT")
        return state if batch.entries else None, results

    def _take(self) -> list[_Command]:
        return [self._queue.popleft() for _ in range(min(len(self._queue), _BATCH_COMMANDS))]


def _run(command: _Command, state: Any) -> Any:
    try:
        return command.step(state)
    except Error as refusal:
        return refusal
    except Exception as error:
        _answer(command, _fault(error))
        raise _Bug from error


def _answer(command: _Command, result: Any) -> None:
    if command.answer.done():
        return
    if isinstance(result, Error):
        command.answer.set_exception(Error(result.code, result.message))
    else:
        command.answer.set_result(result)


def _fault(error: Exception) -> Error:
    if isinstance(error, Error):
        return error
    log.error("a command failed in the journal", exc_info=error)
    return Error(Code.INTERNAL, "the service failed; its log has the cause")


async def read_texts(db: Connection, seqs: Iterable[int]) -> dict[str, Attachment]:
    """The attachments of these entries. One that was erased is absent."""
    rows = await db.fetch("SELECT digest, salt, body FROM journal.attachments WHERE seq = ANY($1)", list(seqs))
    return {digest: Attachment(salt, body.decode()) for digest, salt, body in rows}


async def read_entries(db: Connection, seqs: Iterable[int]) -> dict[int, bytes]:
    rows = await db.fetch("SELECT seq, body FROM journal.entries WHERE seq = ANY($1)", list(seqs))
    return {row["seq"]: row["body"] for row in rows}
