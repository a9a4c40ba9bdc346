"""Tells a receipt from an export, and checks either."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, TextIO

import msgspec

from ayenay.core.checkpoints import Checkpoint
from ayenay.core.notes import VerifierKey
from ayenay.core.values import exact_float
from ayenay.verify.exports import Progress, verify_export
from ayenay.verify.findings import Report
from ayenay.verify.receipts import verify_receipt
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Manifest, Receipt

_RECEIPT_CHARACTERS = 256 * 1024 * 1024
# Room for the largest proposal, with every character escaped.
_LINE_CHARACTERS = 16 * 1024 * 1024
# Below this, starting processes takes longer than the work.
_ENTRIES_FOR_A_PROCESS = 10_000
_MOST_PROCESSES = 16


class _Format(msgspec.Struct):
    format: str


def verify_file(
    file: TextIO, keys: Collection[VerifierKey], saved: str | None = None, progress: Progress | None = None
) -> Report:
    """Raises `Error` unless all of it holds. `saved` is an earlier checkpoint that the history must extend.

    A large export is checked in several processes, which import the program's main module.
    """
    try:
        first = next((line for line in _lines(file, _RECEIPT_CHARACTERS) if not line.isspace()), "")
        if not _is_manifest(first):
            return _check_receipt(first, file, keys, saved)
        manifest = msgspec.json.decode(first, type=Manifest)
        size = Checkpoint.unchecked(manifest.head.checkpoint).size
        processes = max(1, min(os.cpu_count() or 1, _MOST_PROCESSES, size // _ENTRIES_FOR_A_PROCESS))
        return verify_export(manifest, _lines(file, _LINE_CHARACTERS), keys, saved, progress, processes)
    except UnicodeError as error:
        raise Error(Code.UNVERIFIED, f"the file is not UTF-8 text: {error}") from None
    except ArithmeticError:
        raise Error(Code.UNVERIFIED, "the file holds a number whose exponent is out of range") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise Error(Code.UNVERIFIED, f"the file is neither a whole receipt nor an export: {error}") from None


def _lines(file: TextIO, most: int) -> Iterator[str]:
    while line := file.readline(most + 1):
        if len(line) > most:
            raise Error(Code.UNVERIFIED, f"a line is longer than the limit of {most:,} characters")
        yield line


def _check_receipt(first: str, file: TextIO, keys: Collection[VerifierKey], saved: str | None) -> Report:
    decode = msgspec.json.Decoder(Receipt, float_hook=exact_float).decode
    if first.rstrip().endswith("}"):
        # A whole value. If it is no receipt, what follows may be a large export, and is better left unread.
        decode(first)
    text = first + file.read(_RECEIPT_CHARACTERS + 1 - len(first))
    if len(text) > _RECEIPT_CHARACTERS:
        raise Error(
            Code.UNVERIFIED, f"the file is no export, and a receipt has at most {_RECEIPT_CHARACTERS:,} characters"
        )
    report = verify_receipt(decode(text), keys, saved)
    # msgspec takes the last of a repeated key, where a person who reads the receipt would take the first.
    json.loads(text, object_pairs_hook=_refuse_repeats, parse_int=str)
    return report


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise Error(Code.UNVERIFIED, f"the receipt gives {key[:80]!r} twice in one object")


def _is_manifest(line: str) -> bool:
    try:
        return msgspec.json.decode(line, type=_Format).format.startswith("ayenay-export")
    except msgspec.DecodeError:
        return False
