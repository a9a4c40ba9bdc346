"""Joins pieces of SQL into one statement, so that a batch costs one round trip each way."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

# Some SQL, and its parameters, which it counts from $1.
Piece = tuple[str, Sequence[Any]]

_UNLESS = " WHERE CASE WHEN {} THEN true ELSE journal.out_of_date() END"


def columns(rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    """Rows turned into one array for each column, as `unnest` takes them. With no rows there are none."""
    return list(zip(*rows, strict=True))


def whole_rows(rows: Iterable[tuple[Any, ...]]) -> list[Sequence[Any]]:
    """Rows as one array of their table's type. asyncpg spends more on an array's element than on a row's field."""
    return [each] if (each := list(rows)) else []


def select(pieces: Sequence[Piece]) -> Piece:
    """One row, with a column for each piece."""
    return _select(tuple((sql, len(values)) for sql, values in pieces)), _values(pieces)


def write(pieces: Iterable[Piece], main: str, conditions: Sequence[Piece] = ()) -> Piece:
    """Each piece writes to a table of its own. One with no parameters has no rows to write, and is left out.

    It fails as a whole unless the conditions hold, of the tables as they were before it.
    """
    pieces = [*(piece for piece in pieces if piece[1]), *conditions]
    return _write(tuple((sql, len(values)) for sql, values in pieces), main, len(conditions)), _values(pieces)


@lru_cache(maxsize=256)
def _select(shapes: tuple[tuple[str, int], ...]) -> str:
    return f"SELECT {', '.join(_renumbered(shapes))}"


@lru_cache(maxsize=256)
def _write(shapes: tuple[tuple[str, int], ...], main: str, condition_count: int) -> str:
    texts, count = _renumbered(shapes), len(shapes) - condition_count
    where = _UNLESS.format(" AND ".join(texts[count:])) if condition_count else ""
    return f"WITH {', '.join(f'write{n} AS ({sql})' for n, sql in enumerate(texts[:count]))} {main}{where}"


def _renumbered(shapes: tuple[tuple[str, int], ...]) -> list[str]:
    texts, before = [], 0
    for sql, count in shapes:
        parts = re.split(r"\$(\d+)", sql)
        parts[1::2] = [f"${int(number) + before}" for number in parts[1::2]]
        texts.append("".join(parts))
        before += count
    return texts


def _values(pieces: Iterable[Piece]) -> list[Any]:
    return [value for _, values in pieces for value in values]
