"""The one place where the bytes of a user's file become text, and what to say when an editor has changed them."""

import io
import json
import re
from collections import Counter
from typing import IO, Any, TextIO

_STRAYS = {
    "[\u2018\u2019\u201c-\u201e]": "a curly quote; type a straight one",
    "[\u00a0\u202f]": "a no-break space; type a plain one",
    "\ufeff": "a byte-order mark; take it out",
    "\0": "a NUL, as UTF-16 does; save the file as UTF-8",
}


def as_text(file: IO[bytes]) -> TextIO:
    """UTF-8, less any byte-order mark, and with CRLF read as a line feed."""
    return io.TextIOWrapper(file, "utf-8-sig")


def to_text(data: bytes, first_line: int = 1) -> str:
    """Raises ValueError, which names the line."""
    try:
        return as_text(io.BytesIO(data)).read()
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise ValueError(f"line {line} is not UTF-8 text; save the file as UTF-8, and not UTF-16 or ANSI") from None


def stray(line: str) -> str:
    """The end of a message about a line that does not parse, if it holds a character that is hard to see."""
    return next((f"; the line holds {what}" for pattern, what in _STRAYS.items() if re.search(pattern, line)), "")


def read_json(text: str, first_line: int = 1, **options: Any) -> Any:
    """Raises ValueError, which names the line but never quotes it, since it may hold a secret."""
    try:
        return json.loads(text, object_pairs_hook=distinct, **options)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}, at column {error.colno}"
        line = text.split("\n")[error.lineno - 1]
        raise ValueError(f"line {first_line + error.lineno - 1} is not JSON ({cause}){stray(line)}") from None
    except ValueError as error:
        raise ValueError(str(error) if "\n" in text.strip() else f"line {first_line}: {error}") from None


def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers take the last of a repeated key, where a person would read the first. Raises ValueError."""
    if len(value := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:80]!r} is given twice")
    return value
