"""Requests to the ledger service, and the files that it makes. docs/prove.md describes the formats."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Raw, Struct

from ayenay.wire.request import Request
from ayenay.wire.words import Attachment, Key, Seq

SEALED = "sealed"
# The most entries in one reply.
PAGE_ENTRIES = 2048


class Head(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A signed checkpoint, and the handovers that lead from the ledger's first key to the one that signed it."""

    checkpoint: str
    handovers: list[str]
    # If it was asked for: the proof that the tree of `since` entries is the start of this one.
    since: Seq | None = None
    consistency: list[bytes] = []


class Line(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """One entry in a file. `entry` is its exact text, and is left out while it is sealed."""

    seq: Seq
    leaf: bytes
    entry: str | None = None
    attachments: tuple[Attachment, ...] = ()
    proof: tuple[bytes, ...] = ()


class Receipt(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["ayenay-receipt-1"]
    # For readers. `verify` works it out again from the entries.
    decision: dict[str, Any]
    entries: list[Line]
    head: Head
    attestation_hash: str
    attestation: str


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    """The first line of an export. One `Line` follows for each entry under the checkpoint."""

    format: Literal["ayenay-export-1"]
    head: Head
    sealed: list[Seq]
    attestation: str


class ShowKeys(Request[list[str]], frozen=True):
    """The ledger's verifier keys, oldest first."""

    verb = "ledger.keys"


class ShowHead(Request[Head], frozen=True):
    verb = "ledger.checkpoint"
    since: Seq | None = None


class Inclusion(Struct, frozen=True):
    head: Head
    leaf: bytes
    proof: list[bytes]


class ProveEntry(Request[Inclusion], frozen=True):
    verb = "ledger.prove"
    seq: Seq


class MakeReceipt(Request[Receipt], frozen=True):
    verb = "ledger.receipt"
    id: Key
    since: Seq | None = None


class ReadHistory(Request[list[Raw]], frozen=True):
    """The entries of a receipt from the proposal on, without texts or proofs. Nothing is recounted."""

    verb = "ledger.history"
    id: Key


class BeginExport(Request[Manifest], frozen=True):
    verb = "ledger.export"


class ReadLines(Request[list[Raw]], frozen=True):
    """The next `Line`s of an export of `size` entries. `sealed` repeats the manifest's, from `start` on."""

    verb = "ledger.lines"
    start: Seq
    size: Seq
    sealed: tuple[Seq, ...] = ()


class FeedEvent(Struct, frozen=True):
    """An entry as the feed carries it. While it is sealed, only its number is given."""

    seq: int
    at: datetime | None = None
    event: dict[str, Any] = {}

    @property
    def kind(self) -> str:
        return str(self.event.get("kind", SEALED))


class FeedPage(Struct, frozen=True):
    """`size` is the number of entries in the ledger."""

    events: list[Raw]
    size: int


class ReadFeed(Request[FeedPage], frozen=True):
    verb = "ledger.events"
    start: Seq | None = None


class Erase(Request[list[str]], frozen=True):
    """`parts` are names such as "args" or "reason:ash", or "all". The reply lists those that are now gone."""

    verb = "ledger.erase"
    id: Key
    parts: list[Key]


class RotateLogKey(Request[str], frozen=True):
    """Hand over to the newest key in the service's secrets. The reply is that key."""

    verb = "ledger.rotate"
