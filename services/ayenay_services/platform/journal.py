"""Sequences entries: a service's rows and its ledger entries commit together, or not at all.

There is no timer: what queued during one commit is the next batch. A batch is one read, the rules in
memory, and one write. A caller hears nothing until its batch has committed.

A batch numbers its entries on from the last that it read, so if anyone has written since, the primary
key refuses the whole write. Numbers therefore have no gaps and commit in order, and no rule has acted on
a stale row. A journal that loses such a race takes the lock before it reads, for a while, so that
replicas take turns. One that has the ledger to itself saves those two round trips, and with
`foresight` most reads too.
"""

import asyncio
import itertools
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextvars import copy_context
from typing import Any, Generic, Protocol, TypeVar

import asyncpg
import structlog
from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.wire.errors import Code, Error
from ayenay_services.platform import statements
from ayenay_services.platform.batch import VIA, Batch
from ayenay_services.platform.bodies import UNFORESEEN
from ayenay_services.platform.database import Connection, Database
from ayenay_services.platform.directories import Directories
from ayenay_services.platform.foresight import HEAD, Foresight, Head, Memory
from ayenay_services.platform.migrations import LOCK, refuse_newer
from ayenay_services.platform.statements import Piece

log = structlog.get_logger()

_BATCH_WANTS = 128
_BATCH_COMMANDS = 384
_TAKE_TURNS_S = 1.0
_QUICK_READ_S = 0.02
# The votes on one proposal tend to arrive together, and take this many turns of the loop from the socket to the queue.
_GATHERING_TURNS = 3

# The ledger's time never runs backwards, even if the database's clock is set back.
NOW = "greatest(clock_timestamp(), (SELECT at FROM journal.entries ORDER BY seq DESC LIMIT 1))"
_LOST_RACE = (asyncpg.UniqueViolationError, asyncpg.DeadlockDetectedError, asyncpg.SerializationError)

Want = TypeVar("Want", bound=Hashable)
State = TypeVar("State")
Result = TypeVar("Result")


class Store(Protocol[Want, State]):
    """A service's tables. They change only together with an entry."""

    def to_load(self, wants: list[Want], directory: Directory) -> list[Piece]:
        """Expressions, such as `ARRAY(SELECT ...)`. `state` is given their values."""

    def state(self, batch: Batch, loaded: Sequence[Any]) -> State: ...

    def to_save(self, state: State) -> list[Piece]:
        """Statements that write, at most one for each table."""


class _Command(Struct):
    want: Any
    step: Callable[[Any], Any]
    answer: asyncio.Future[Any]
    via: str | None


class _Queue:
    """Commands by what they want. Those on one row share a batch, which then reads and writes that row once."""

    def __init__(self) -> None:
        self.by_want: dict[Hashable, list[_Command]] = {}

    def add(self, command: _Command) -> None:
        self.by_want.setdefault(command.want, []).append(command)

    def take(self, wants: Iterable[Hashable], most: int) -> list[_Command]:
        commands: list[_Command] = []
        for want in wants:
            if len(commands) >= most:
                break
            commands += self.by_want.pop(want, ())
        for command in commands[most:]:
            self.add(command)
        return commands[:most]

    def put_back(self, commands: list[_Command]) -> None:
        later, self.by_want = self.by_want, {}
        for command in itertools.chain(commands, *later.values()):
            self.add(command)


class _Again(Exception):
    """Nothing was written, and the commands that have no answer yet must run anew."""


class Journal(Generic[Want, State]):
    def __init__(
        self,
        database: Database,
        directories: Directories,
        store: Store[Want, State],
        committed: Callable[[State], None] | None = None,
        memory: Memory[Want, State] | None = None,
    ) -> None:
        self._database = database
        self._directories = directories
        self._store = store
        self._committed = committed
        self._foresight = Foresight(memory) if memory else None
        self._queue = _Queue()
        self._writer: asyncio.Task[None] | None = None
        self._take_turns_until = 0.0

    def submit(self, want: Want, step: Callable[[State], Result]) -> asyncio.Future[Result]:
        """Run `step` on a state that holds what `want` names, and commit what it appends.

        Commands that want the same run in their order. A step may run more than once, so it changes nothing but
        the state. It refuses by raising `Error` before it appends, which fails no other command.
        """
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.add(_Command(want, step, answer, VIA.get()))
        if self._writer is None or self._writer.done():
            # It serves many requests, and what follows its commits belongs to none of them.
            (context := copy_context()).run(VIA.set, None)
            self._writer = asyncio.create_task(self._drain(), context=context)
        return answer

    async def _drain(self) -> None:
        while self._queue.by_want:
            for _ in range(_GATHERING_TURNS):
                await asyncio.sleep(0)
            commands = self._queue.take(list(itertools.islice(self._queue.by_want, _BATCH_WANTS)), _BATCH_COMMANDS)
            try:
                async with self._database.connection() as db:
                    results = await self._commit_unread(db, commands) or await self._commit(db, commands)
                    # After `committed`, since others wait for what that sends, and nobody's work waits for a reply.
                    asyncio.get_running_loop().call_soon(_answer_all, commands, results)
            except _Again:
                self._queue.put_back([each for each in commands if not each.answer.done()])
            except Exception as error:
                _answer_all(commands, [_fault(error)] * len(commands))

    async def _commit_unread(self, db: Connection, commands: list[_Command]) -> list[Any] | None:
        """None if the commands need a read after all."""
        if not self._foresight or time.monotonic() < self._take_turns_until:
            return None
        wants, directories = [command.want for command in commands], self._directories
        if not (foreseen := self._foresight.guess(wants, directories.latest, directories.revision)):
            return None
        batch, guess = foreseen
        state = self._store.state(batch, guess.loaded)
        results = [_run(command, state, batch) for command in commands]
        # Only a write shows that the guess was right.
        if not batch.entries:
            return None
        try:
            await self._write(db, batch, state, guess.conditions)
        except _LOST_RACE:
            self._foresight.note_miss()
            return None
        self._have_committed(batch, state)
        return results

    async def _commit(self, db: Connection, commands: list[_Command]) -> list[Any]:
        taking_turns = time.monotonic() < self._take_turns_until
        if taking_turns:
            await db.execute(f"BEGIN; {LOCK}")
        wants = [command.want for command in commands]
        read_at, early = time.monotonic(), len(commands)
        batch, loaded = await self._read(db, wants)
        # The votes on one proposal tend to arrive together. Those that came during the read need no other.
        # They are judged by the time of the read, so after a slow one they might slip in under a deadline.
        if time.monotonic() - read_at < _QUICK_READ_S:
            commands += self._queue.take(wants, _BATCH_COMMANDS - len(commands))
        state = self._store.state(batch, loaded)
        results = [_run(command, state, batch) for command in commands]
        if not (batch.entries or taking_turns) and len(commands) > early:
            # Only a write shows that the read is still true, so those that came after it began get their own.
            self._queue.put_back(commands[early:])
            del commands[early:], results[early:]
        try:
            if batch.entries:
                await self._write(db, batch, state)
        except _LOST_RACE as error:
            if not taking_turns:
                self._take_turns_until = time.monotonic() + _TAKE_TURNS_S
                raise _Again from error
            if getattr(error, "constraint_name", None) == "entries_pkey":
                raise Error(Code.BUSY, "the batch took too long, and nothing was written") from error
            raise
        if taking_turns:
            await db.execute("COMMIT")
        if batch.entries:
            self._have_committed(batch, state)
        return results

    async def _read(self, db: Connection, wants: list[Want]) -> tuple[Batch, Sequence[Any]]:
        while True:
            directory, known, asked_at = self._directories.latest, self._directories.revision, time.monotonic()
            sql, values = statements.select([*HEAD, *self._store.to_load(wants, directory)])
            [row] = await db.fetch(sql, *values)
            head = Head(*row[: len(HEAD)])
            # The caller tries again, and finds a replica of the newer release.
            refuse_newer(head.schema, Code.UNAVAILABLE)
            if self._foresight:
                self._foresight.note_read(head, time.monotonic() - asked_at < _QUICK_READ_S)
            if head.revision == known:
                return head.batch(directory), row[len(HEAD) :]
            await self._directories.reload(db)

    async def _write(self, db: Connection, batch: Batch, state: State, conditions: Sequence[Piece] = ()) -> None:
        sql, values = statements.write([*batch.to_save(), *self._store.to_save(state)], LOCK, conditions)
        await db.execute(sql, *values)

    def _have_committed(self, batch: Batch, state: State) -> None:
        if self._foresight:
            self._foresight.note_commit(batch, state)
        if self._committed:
            asyncio.get_running_loop().call_soon(self._committed, state)


def _run(command: _Command, state: Any, batch: Batch) -> Any:
    batch.via = command.via
    try:
        return command.step(state)
    except Error as refusal:
        # Its traceback would tie it and the whole batch into a cycle, which only a long collection frees.
        return refusal.with_traceback(None)
    except Exception as error:
        # The step broke halfway, so the state that it shares with its batch cannot be trusted.
        _answer_all([command], [_fault(error)])
        raise _Again from error


def _answer_all(commands: list[_Command], results: list[Any]) -> None:
    for command, result in zip(commands, results, strict=True):
        if command.answer.done():
            continue
        if isinstance(result, Error):
            command.answer.set_exception(Error.of(result.problem))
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
    return Error(Code.INTERNAL, UNFORESEEN)
