"""Sequences entries: a service's rows and its ledger entries commit together, or not at all.

There is no timer: what queued during one commit is the next batch. A batch is one read, the rules in
memory, and one write. A caller hears nothing until its batch has committed.

A batch numbers its entries on from the last that it read, so if anyone has written since, the primary
key refuses the whole write. Numbers therefore have no gaps and commit in order, and no rule has acted on
a stale row. A journal that loses such a race takes the lock before it reads, for a while, so that
replicas take turns. One that has the ledger to itself saves those two round trips.
"""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import asyncpg
import structlog
from msgspec import Struct

from ayenay.wire.errors import Code, Error
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.database import Connection, Database
from ayenay_services.platform.directories import Directories

log = structlog.get_logger()

LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'ayenay')})"
_BATCH_COMMANDS = 128
_TAKE_TURNS_S = 1.0

# The ledger's time never runs backwards, even if the database's clock is set back.
_READ = """
SELECT coalesce(last.seq + 1, 0), greatest(clock_timestamp(), last.at), revision.seq, {load}
FROM roster.revision
LEFT JOIN (SELECT seq, at FROM journal.entries ORDER BY seq DESC LIMIT 1) AS last ON true
"""
# A replica that froze after its read has judged deadlines by a stale time. The null fails its write.
_WRITE = """
WITH {save}, attached AS (
    INSERT INTO journal.attachments SELECT * FROM unnest($7::bigint[], $8::text[], $9::text[], $10::bytea[])
), appended AS (
    INSERT INTO journal.entries (at, seq, kind, topic, sealed, body)
    SELECT CASE WHEN clock_timestamp() < $1::timestamptz + '5 s' THEN $1 END, *
    FROM unnest($2::bigint[], $3::text[], $4::text[], $5::boolean[], $6::bytea[])
)
{lock}
"""
_OWN_PARAMETERS = 10
_LOST_RACE = (asyncpg.UniqueViolationError, asyncpg.NotNullViolationError, asyncpg.DeadlockDetectedError)

Want = TypeVar("Want")
State = TypeVar("State")
Result = TypeVar("Result")


class Store(Protocol[Want, State]):
    """A service's tables. They change only together with an entry."""

    # A select list, and a list of common table expressions that write. Each counts its parameters from $1.
    LOAD: str
    SAVE: str

    def to_load(self, wants: list[Want]) -> Sequence[Any]: ...

    def state(self, batch: Batch, loaded: Sequence[Any]) -> State: ...

    def to_save(self, state: State) -> Sequence[Any]: ...


class _Command(Struct):
    want: Any
    step: Callable[[Any], Any]
    answer: asyncio.Future[Any]


class _Again(Exception):
    """Nothing was written, and the commands that have no answer yet must run anew."""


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
        self._read = _READ.format(load=store.LOAD)
        save = re.sub(r"\$(\d+)", lambda number: f"${int(number[1]) + _OWN_PARAMETERS}", store.SAVE)
        self._write = _WRITE.format(save=save, lock=LOCK)
        self._queue: deque[_Command] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._take_turns_until = 0.0

    def submit(self, want: Want, step: Callable[[State], Result]) -> asyncio.Future[Result]:
        """Run `step` on a state that holds what `want` names, and commit what it appends.

        A step may run more than once, so it changes nothing but the state. It refuses by raising `Error`
        before it appends, which fails no other command.
        """
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append(_Command(want, step, answer))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._drain())
        return answer

    async def _drain(self) -> None:
        while self._queue:
            commands = [self._queue.popleft() for _ in range(min(len(self._queue), _BATCH_COMMANDS))]
            try:
                async with self._database.connection() as db:
                    results = await self._commit(db, commands)
                    _answer_all(commands, results)
            except _Again:
                self._queue.extendleft(reversed([each for each in commands if not each.answer.done()]))
            except Exception as error:
                _answer_all(commands, [_fault(error)] * len(commands))

    async def _commit(self, db: Connection, commands: list[_Command]) -> list[Any]:
        taking_turns = time.monotonic() < self._take_turns_until
        if taking_turns:
            await db.execute(f"BEGIN; {LOCK}")
        wants = [command.want for command in commands]
        [(seq, now, revision, *loaded)] = await db.fetch(self._read, *self._store.to_load(wants))
        # The votes on one proposal tend to arrive together. Those that came during the read need no other.
        while self._queue and len(commands) < _BATCH_COMMANDS and self._queue[0].want in wants:
            commands.append(self._queue.popleft())
        batch = Batch(seq, now, await self._directories.at(db, revision))
        state = self._store.state(batch, loaded)
        results = [_run(command, state) for command in commands]
        try:
            if batch.entries:
                await db.execute(self._write, *batch.parameters(), *self._store.to_save(state))
        except _LOST_RACE as error:
            if taking_turns:
                raise
            self._take_turns_until = time.monotonic() + _TAKE_TURNS_S
            raise _Again from error
        if taking_turns:
            await db.execute("COMMIT")
        if batch.entries and self._committed:
            asyncio.get_running_loop().call_soon(self._committed, state)
        return results


def _run(command: _Command, state: Any) -> Any:
    try:
        return command.step(state)
    except Error as refusal:
        return refusal
    except Exception as error:
        # The step broke halfway, so the state that it shares with its batch cannot be trusted.
        _answer_all([command], [_fault(error)])
        raise _Again from error


def _answer_all(commands: list[_Command], results: list[Any]) -> None:
    for command, result in zip(commands, results, strict=True):
        if command.answer.done():
            continue
        if isinstance(result, Error):
            command.answer.set_exception(Error(result.code, result.message))
        else:
            command.answer.set_result(result)


def _fault(error: Exception) -> Error:
    if isinstance(error, Error):
        return error
    if isinstance(error, asyncpg.PostgresError):
        # Its detail quotes the row, which may hold a sealed vote.
        log.error("Postgres refused a batch", error=str(error.args[0]))
    else:
        log.error("a command failed in the journal", exc_info=error)
    return Error(Code.INTERNAL, "the service failed; its log has the cause")
