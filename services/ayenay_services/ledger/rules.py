"""When a text may be erased, and who may rotate the ledger's key."""

from collections.abc import Collection, Sequence

from ayenay.core.checkpoints import handover_text
from ayenay.core.directory import Directory
from ayenay.core.names import RETENTION, suggestion
from ayenay.core.notes import Signer
from ayenay.core.procedures.record import Part
from ayenay.wire.entries import AttachmentErased, LogKeyRotated
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Role

_ALL = "all"


def choose(parts: Sequence[Part], names: Collection[str]) -> list[Part]:
    known = {part.name for part in parts} | {_ALL}
    for name in names:
        if name not in known:
            raise Error(Code.NOT_FOUND, f"the decision has no part {name[:80]!r}; {suggestion(name, known)}")
    return [part for part in parts if _ALL in names or part.name in names]


def check_erasure(directory: Directory, by: str, id: str, is_open: bool) -> None:
    if by != RETENTION:
        directory.member_with(by, Role.ADMIN, to="erase")
    if is_open:
        raise Error(Code.WRONG_STATE, f"{id} has a vote, grant, undo or delivery open, which needs its text")


def erase(by: str, id: str, parts: Sequence[Part], present: Collection[tuple[int, str]]) -> list[AttachmentErased]:
    """What is already gone needs no second entry."""
    return [AttachmentErased(id, part.seq, part.digest, by) for part in parts if (part.seq, part.digest) in present]


def rotate(directory: Directory, by: str, current: Signer, newest: Signer) -> LogKeyRotated | None:
    directory.member_with(by, Role.ADMIN, to="rotate the ledger's key")
    if current.key == newest.key:
        return None
    return LogKeyRotated(current.sign(handover_text(current.key, newest.key)), by)
