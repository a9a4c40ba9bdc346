"""Checks the signed part of a file, and that one checkpoint extends another."""

from collections.abc import Collection

from ayenay.core import merkle
from ayenay.core.checkpoints import Checkpoint, attestation_text, follow_handovers
from ayenay.core.notes import Note, VerifierKey
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Head


class TrustedHead:
    """A checkpoint that a trusted key, or one that it handed over to, has signed."""

    def __init__(self, head: Head, trusted: Collection[VerifierKey]) -> None:
        current, retired = follow_handovers(trusted, head.handovers)
        self.checkpoint = Checkpoint.open(head.checkpoint, current)
        note = Note.parse(head.checkpoint, "the checkpoint")
        self.key = next(key for key in current if note.is_signed_by(key))
        self._head = head
        self._keys = [*current, *retired]

    def check_attestation(self, attestation: str, subject: str, digest: str) -> None:
        note = Note.parse(attestation, "the attestation")
        if not note.is_signed_by(self.key) or note.text != attestation_text(self.checkpoint, subject, digest):
            raise Error(
                Code.UNVERIFIED, "the file is not what the ledger attested: a part was dropped, added or changed"
            )

    def open_saved(self, note: str) -> Checkpoint:
        """A checkpoint that was saved earlier. It must not be ahead of this one."""
        check_not_behind(Checkpoint.unchecked(note, "the saved checkpoint"), self.checkpoint)
        return Checkpoint.open(note, self._keys, "the saved checkpoint")

    def check_extends(self, saved: Checkpoint) -> None:
        """By the consistency proof that came with the head."""
        head, now = self._head, self.checkpoint
        if saved.size != now.size and head.since != saved.size:
            raise Error(
                Code.UNVERIFIED,
                f"the receipt has no proof from the saved checkpoint's {saved.size:,} entries; get one that has,"
                " with `ayenay receipt ID --checkpoint SAVED`, or check an export",
            )
        proof = head.consistency if saved.size != now.size else []
        if not merkle.is_consistent(saved.size, now.size, saved.root, proof, now.root):
            raise fork(saved)


def check_not_behind(saved: Checkpoint, now: Checkpoint) -> None:
    if saved.origin == now.origin and saved.size > now.size:
        raise Error(
            Code.ROLLBACK,
            f"the saved checkpoint has {saved.size:,} entries, and this history only {now.size:,}: it is older,"
            " or the ledger was rolled back",
        )


def fork(saved: Checkpoint) -> Error:
    return Error(
        Code.FORK, f"the first {saved.size:,} entries are not those of the saved checkpoint: history was rewritten"
    )
