"""The three kinds of note that the ledger signs: checkpoints, key handovers and attestations."""

import re
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable
from typing import Any, Self

from msgspec import Struct

from ayenay.core import values
from ayenay.core.notes import Note, VerifierKey
from ayenay.wire.errors import Code, Error

_CHECKPOINT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,18})\n([A-Za-z0-9+/]{43}=)\n(?:[^\n]+\n)*")
_HANDOVER = re.compile(r"ayenay key handover v1\nfrom (\S+)\nto (\S+)\n")


class Checkpoint(Struct, frozen=True):
    """A C2SP checkpoint. Its origin is the deployment's name, which is also the name of its keys."""

    origin: str
    size: int
    root: bytes

    @classmethod
    def parse(cls, text: str, what: str = "the checkpoint") -> Self:
        if not (found := _CHECKPOINT.fullmatch(text)):
            raise Error(Code.UNVERIFIED, f"{what} is not a checkpoint")
        return cls(found[1], int(found[2]), b64decode(found[3]))

    @classmethod
    def unchecked(cls, note: str, what: str = "the checkpoint") -> Self:
        """What a note says, whoever signed it."""
        return cls.parse(Note.parse(note, what).text, what)

    @classmethod
    def open(cls, note: str, keys: Collection[VerifierKey], what: str = "the checkpoint") -> Self:
        """The checkpoint in a note that one of `keys` has signed."""
        parsed = Note.parse(note, what)
        checkpoint = cls.parse(parsed.text, what)
        if not any(key.name == checkpoint.origin and parsed.is_signed_by(key) for key in keys):
            raise Error(
                Code.UNVERIFIED,
                f"{what} is not signed by the key that you trust, or by one that it handed over to: it was"
                " changed, comes from another deployment, or is older than that key",
            )
        return checkpoint

    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"


def handover_text(old: VerifierKey, new: VerifierKey) -> str:
    """What the old key signs to name its successor."""
    return f"ayenay key handover v1\nfrom {old}\nto {new}\n"


def read_handover(note: str) -> tuple[VerifierKey, VerifierKey]:
    parsed = Note.parse(note, "a key handover")
    found = _HANDOVER.fullmatch(parsed.text)
    if not found or not parsed.is_signed_by(VerifierKey.parse(found[1])):
        raise Error(Code.UNVERIFIED, "a key handover is not signed by the key that it retires")
    return VerifierKey.parse(found[1]), VerifierKey.parse(found[2])


def follow_handovers(
    trusted: Collection[VerifierKey], handovers: Iterable[str]
) -> tuple[list[VerifierKey], list[VerifierKey]]:
    """The keys that may sign now, and those that once could.

    Trust flows forward only: anyone can write a handover that names a trusted key as its successor.
    """
    current, retired = list(trusted), []
    for old, new in map(read_handover, handovers):
        if old in current:
            current = [new, *(key for key in current if key not in (old, new))]
            retired.append(old)
    return current, retired


def attestation_hash(content: Any) -> str:
    return f"sha256:{values.fingerprint(content).hex()}"


def attestation_text(checkpoint: Checkpoint, subject: str, digest: str) -> str:
    """The ledger's word that a file is complete: inclusion proofs cannot show what was left out."""
    return f"ayenay attestation v1\n{checkpoint.text()}{subject}\n{digest}\n"
