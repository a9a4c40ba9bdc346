"""What a check ends in: a report, or the first bad entry."""

from typing import Any, Literal

from msgspec import Struct

from ayenay.wire.errors import Code, Error


class BadEntry(Error):
    def __init__(self, seq: int, why: str) -> None:
        super().__init__(Code.UNVERIFIED, f"entry {seq}: {why}")
        self.seq = seq
        self.args = (seq, why)


class Erasure(Struct, frozen=True):
    id: str
    part: str
    by: str
    seq: int


class Report(Struct, frozen=True):
    """A file that passed. That says that it is genuine and follows the rules, not that anything was approved."""

    kind: Literal["receipt", "export"]
    deployment: str
    size: int
    key: str
    # The size of the saved checkpoint that this history was shown to extend.
    extends: int | None
    votes: int
    # How many verdicts of each kind were recounted.
    verdicts: dict[str, int]
    sealed: int
    erased: list[Erasure]
    # How many of the votes the gateway signed for their members.
    attested: int = 0
    # For a receipt.
    decision: dict[str, Any] | None = None
    story: list[str] = []
