"""Tells a receipt from an export, and checks either."""

import os
from collections.abc import Collection, Iterator
from typing import TextIO

import msgspec

from ayenay.core.checkpoints import Checkpoint
from ayenay.core.notes import VerifierKey
from ayenay.core.values import exact_float
from ayenay.verify.exports import Progress, verify_export
from ayenay.verify.findings import Report
from ayenay.verify.receipts import verify_receipt
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Manifest, Receipt

_LONGEST_CHARACTERS = 256 * 1024 * 1024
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
    lines = _lines(file)
    try:
        first = next((line for line in lines if not line.isspace()), "")
        if not _is_manifest(first):
            text = first + file.read(_LONGEST_CHARACTERS)
            return verify_receipt(msgspec.json.Decoder(Receipt, float_hook=exact_float).decode(text), keys, saved)
        manifest = msgspec.json.decode(first, type=Manifest)
        size = Checkpoint.unchecked(manifest.head.checkpoint).size
        processes = max(1, min(os.cpu_count() or 1, _MOST_PROCESSES, size // _ENTRIES_FOR_A_PROCESS))
        return verify_export(manifest, lines, keys, saved, progress, processes)
    except UnicodeError as error:
        raise Error(Code.UNVERIFIED, f"the file is not UTF-8 text: {error}") from None
    except (msgspec.DecodeError, RecursionError, ArithmeticError) as error:
        raise Error(Code.UNVERIFIED, f"the file is neither a whole receipt nor an export: {error}") from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(_LONGEST_CHARACTERS):
        yield line


def _is_manifest(line: str) -> bool:
    try:
        return msgspec.json.decode(line, type=_Format).format.startswith("ayenay-export")
    except msgspec.DecodeError:
        return False
