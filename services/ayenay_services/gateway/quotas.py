"""Bounds how many of something one member has open on this replica, over all of its tokens."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ayenay.wire.errors import Code, Error


class Quota:
    def __init__(self, what: str) -> None:
        self._what = what
        self._open: Counter[str] = Counter()

    @contextmanager
    def one_of(self, most: int, member: str) -> Iterator[None]:
        if self._open[member] >= most:
            raise Error(Code.BUSY, f"{member} is at the limit of {most:,} {self._what}")
        self._open[member] += 1
        try:
            yield
        finally:
            self._open[member] -= 1
