"""Finds a record by the start of its id."""

import re
from typing import Any

from ayenay.wire.errors import Code, Error
from ayenay_services.platform.database import Connection

_PREFIX = re.compile(r"[0-9a-f]{4,20}")


async def find(db: Connection, table: str, noun: str, prefix: str, column: str = "record") -> Any:
    """A column of the one row whose id starts with `prefix`."""
    start = prefix.strip().lower()
    if not _PREFIX.fullmatch(start):
        raise Error(Code.NOT_FOUND, f"there is no {noun} {prefix[:40]!r}; an id is 4 to 20 hex digits")
    rows = await db.fetch(f"SELECT {column} FROM {table} WHERE id >= $1 AND id < $2 LIMIT 2", start, start + "g")
    if not rows:
        raise Error(Code.NOT_FOUND, f"there is no {noun} {prefix[:40]!r}")
    if len(rows) > 1:
        raise Error(Code.AMBIGUOUS_ID, f"several {noun}s start with {start}; give more of the id")
    return rows[0][0]
