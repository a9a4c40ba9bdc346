"""Searching text for many patterns at once. RE2 never backtracks, so no text can make a search slow."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import re2

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.max_mem = 32 << 20
# Up to here a scan takes about as long as handing it to a thread does.
_SMALL_BYTES = 16 << 10

Found = TypeVar("Found")


async def aside(size_bytes: int, scan: Callable[..., Found], *args: Any) -> Found:
    """Arguments of many strings can take a tenth of a second to scan, which no other request should wait for."""
    return scan(*args) if size_bytes <= _SMALL_BYTES else await asyncio.to_thread(scan, *args)


def any_of(words: str) -> str:
    """A pattern for any one of these patterns, which white space separates."""
    return f"(?:{'|'.join(words.split())})"


def utf8(text: str) -> bytes:
    """RE2 takes no lone surrogate. Each becomes one `?`, so that characters keep their places."""
    return text.encode(errors="replace")


def compiled(pattern: str) -> Any:
    """It searches bytes from `utf8`. Raises ValueError if RE2 refuses the pattern."""
    try:
        return re2.compile(pattern.encode(), _OPTIONS)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="backslashreplace")) from None


def spans(regex: Any, data: bytes, group: int = 0) -> Iterator[tuple[int, int]]:
    """Where each match's group is, counted in characters."""
    offset = end = 0
    for match in regex.finditer(data):
        first, last = match.span(group)
        start = end + len(data[offset:first].decode(errors="ignore"))
        offset, end = last, start + len(data[first:last].decode(errors="ignore"))
        yield start, end


class Scanner:
    """One pass says which patterns occur, and only those are then located. Most text needs just that pass.

    RE2 has no look-around, so a pattern marks with its one group the part that is not mere context.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._regex = cache(lambda index: compiled(patterns[index]))
        self._set = re2.Set.SearchSet(_OPTIONS)
        for pattern in patterns:
            self._set.Add(pattern)
        self._set.Compile()

    def finds_any(self, data: bytes) -> bool:
        return bool(self._set.Match(data))

    def scan(self, text: str) -> list[tuple[int, Iterator[tuple[int, int]]]]:
        """The index of each pattern that occurs, in order, with its spans."""
        data = utf8(text)
        return [(index, spans(self._regex(index), data, 1)) for index in sorted(self._set.Match(data) or ())]


def check_pattern(pattern: str) -> None:
    """An operator's, for internal ids."""
    try:
        regex = compiled(pattern)
    except ValueError as error:
        raise ValueError(f"RE2 refuses the pattern {pattern!r}: {error}") from None
    if regex.search(b""):
        raise ValueError(f"the pattern {pattern!r} matches the empty text, so it would hold every message")
