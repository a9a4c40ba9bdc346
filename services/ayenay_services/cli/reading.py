"""Reads the files that commands are given. `-` is standard input, and each error names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import click

from ayenay.core import limits, values
from ayenay.core.texts import distinct, read_json, to_text
from ayenay.wire.errors import Code, Error


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def open_bytes(path: str) -> IO[bytes]:
    try:
        return click.open_file(path, "rb")
    except OSError as error:
        raise Error(Code.NOT_FOUND, f"cannot read {path}: {error.strerror}") from None


@contextmanager
def naming(place: str) -> Iterator[None]:
    """A fault that is found within is said to lie in this file or line."""
    try:
        yield
    except Error as error:
        raise Error(error.code, f"{place}: {error.message}") from None
    except ValueError as error:
        raise Error(Code.MALFORMED, f"{place}: {error}") from None
    except RecursionError:
        raise values.too_deep(place) from None


def read_text(path: str, limit_bytes: int = limits.REQUEST_BYTES) -> str:
    with open_bytes(path) as file, naming(name_of(path)):
        data = file.read(limit_bytes + 1)
        if len(data) > limit_bytes:
            raise Error(Code.TOO_LARGE, f"it is larger than the limit of {limit_bytes // limits.KIB:,} KiB")
        return to_text(data)


def numbered_lines(file: IO[bytes], limit_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Of one that is too long, only enough to tell is kept."""
    for number, line in enumerate(iter(lambda: file.readline(limit_bytes + 1), b""), 1):
        yield number, line
        rest = line
        while len(rest) > limit_bytes and not rest.endswith(b"\n"):
            rest = file.readline(limit_bytes + 1)


def read_row(number: int, line: bytes, limit_bytes: int) -> dict[str, Any] | None:
    """One line of JSON Lines, or None if it is blank. Raises ValueError, or Error if it is too long."""
    if len(line) > limit_bytes:
        raise Error(Code.TOO_LARGE, f"line {number} is longer than {limit_bytes // limits.KIB:,} KiB")
    if not (text := to_text(line, number).strip()):
        return None
    try:
        row = read_json(text, number)
    except RecursionError:
        raise ValueError(f"line {number} is nested too deeply") from None
    if not isinstance(row, dict):
        raise ValueError(f"line {number} is not a JSON object")
    with naming(f"line {number}"):
        return in_lower_case(row)


def in_lower_case(row: dict[str, Any]) -> dict[str, Any]:
    """Unknown keys are passed over, so an optional one in another case would be lost without a word."""
    return distinct([(key.strip().lower(), value) for key, value in row.items()])
