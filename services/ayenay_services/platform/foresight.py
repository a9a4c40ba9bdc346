"""Saves a batch its read, while one journal has the ledger to itself.

A service's rows change only together with an entry, so those that it last wrote are still true if the last entry is
still its own. The write checks that, and whatever else was assumed. A wrong guess therefore costs a read, and can
never be committed or told to a caller.
"""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.migrations import APPLIED
from ayenay_services.platform.statements import Piece

# The database's time is carried forward by our own clock for no longer than this.
_CLOCK_S = 1.0
# No guess is made for so long after a read has shown another's entry, and after a guess was wrong.
_AFTER_COMPANY_S = 1.0
_AFTER_A_MISS_S = 30.0

# The fields of `Head`.
HEAD: list[Piece] = [
    ("(SELECT (seq, at) FROM journal.entries ORDER BY seq DESC LIMIT 1)", ()),
    ("clock_timestamp()", ()),
    ("(SELECT seq FROM journal.revision)", ()),
    (f"({APPLIED})", ()),
]
# A failover may have lost our last entry, and either clock may have been set or stopped.
_UNCHANGED = """
(SELECT seq = $1 AND at = $2 FROM journal.entries ORDER BY seq DESC LIMIT 1)
AND clock_timestamp() BETWEEN $3 AND $3::timestamptz + '250 ms'
AND NOT EXISTS (SELECT FROM public.migrations WHERE number > $4)
"""

Want = TypeVar("Want")
State = TypeVar("State", contravariant=True)


class Head(Struct, frozen=True):
    """What every read tells, whichever service makes it."""

    # The number and the time of the last entry.
    last: tuple[int, datetime] | None
    clock: datetime
    revision: int
    schema: int

    def batch(self, directory: Directory) -> Batch:
        """The ledger's time never runs backwards, even if the database's clock is set back."""
        seq, at = self.last or (-1, self.clock)
        return Batch(seq + 1, max(at, self.clock), directory)


class Guess(Struct, frozen=True):
    """What a store would have loaded, and the conditions in SQL under which that is so."""

    loaded: Sequence[Any]
    conditions: list[Piece]


class Memory(Protocol[Want, State]):
    """A store's copy of the rows that it has written."""

    def keep(self, state: State) -> None:
        """Take in a state that has been committed. After one that changes the directory, it guesses nothing."""

    def forget(self) -> None: ...

    def guess(self, wants: list[Want], directory: Directory) -> Guess | None: ...


class Foresight(Generic[Want, State]):
    def __init__(self, memory: Memory[Want, State]) -> None:
        self._memory = memory
        # The entry as of which the memory is true.
        self._last: tuple[int, datetime] | None = None
        self._head: Head | None = None
        self._read_at = 0.0
        self._guess_from = 0.0

    def note_read(self, head: Head, quick: bool) -> None:
        """After a slow read, the time that it gave may be long past."""
        self._head, self._read_at = head if quick else None, time.monotonic()
        if head.last != self._last:
            self._last = head.last
            self._hold_off(_AFTER_COMPANY_S)

    def note_commit(self, batch: Batch, state: State) -> None:
        self._last = batch.next_seq - 1, batch.now
        self._memory.keep(state)

    def note_miss(self) -> None:
        self._hold_off(_AFTER_A_MISS_S)

    def guess(self, wants: list[Want], directory: Directory, revision: int) -> tuple[Batch, Guess] | None:
        now, head, last = time.monotonic(), self._head, self._last
        if not (head and last and head.revision == revision and self._guess_from <= now < self._read_at + _CLOCK_S):
            return None
        if not (guess := self._memory.guess(wants, directory)):
            return None
        clock = head.clock + timedelta(seconds=now - self._read_at)
        conditions = [(_UNCHANGED, (*last, clock, head.schema)), *guess.conditions]
        return Head(last, clock, revision, head.schema).batch(directory), Guess(guess.loaded, conditions)

    def _hold_off(self, seconds: float) -> None:
        self._memory.forget()
        self._guess_from = max(self._guess_from, time.monotonic() + seconds)
