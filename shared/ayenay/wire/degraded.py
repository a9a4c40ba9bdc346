"""Requests to quorum about provisional authority, ratification and undo."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ayenay.wire.entries import AlertRaised, BudgetExtended, FreezeSet
from ayenay.wire.quorum import Standing
from ayenay.wire.request import Request
from ayenay.wire.words import Attachment, Digest, Key, Label, Note, PublicKey, Ratification, Signature, UndoState

UNDO_TOPIC = "undo"
BREAK_GLASS = "break_glass"

Seconds = Annotated[float, Meta(ge=0, le=366 * 86_400)]


class BreakGlass(Request[Standing], frozen=True):
    verb = "quorum.break_glass"
    id: str
    proposal: Digest
    round: int
    key: PublicKey
    signature: Signature
    reason: Attachment
    attested: bool = False


class ReportFailure(Request[Standing], frozen=True):
    """The sender could not judge its ballot. This is no vote, and it may still cast one."""

    verb = "quorum.failure"
    id: str
    round: int
    cause: Label


class Freeze(Request[FreezeSet], frozen=True):
    """With 0 seconds, it lifts the freeze of this very pattern."""

    verb = "quorum.freeze"
    pattern: Key
    for_s: Seconds
    note: Note | None = None


class ExtendBudget(Request[BudgetExtended], frozen=True):
    """`decisions` and `time_s` are all that is to be added in this episode, so that a retry adds nothing."""

    verb = "quorum.extend"
    council: Label
    episode: int
    decisions: Annotated[int, Meta(ge=0, le=1_000_000)]
    time_s: Seconds
    note: Note | None = None


class UndoTask(Struct, frozen=True):
    """The undo of decision `id`, which its council has rejected."""

    id: str
    action: str
    args: Any


class ListUndos(Request[list[str]], frozen=True):
    """The ids of the decisions whose undo is on offer to the sender."""

    verb = "quorum.undos"


class ClaimUndo(Request[UndoTask], frozen=True):
    verb = "quorum.claim_undo"
    id: str
    key: Key


class ReportUndo(Request[Standing], frozen=True):
    """With `settles`, a person records what became of an undo that its proposer did not do."""

    verb = "quorum.report_undo"
    id: str
    result: Literal["done", "failed", "impossible"]
    detail: str | None = None
    settles: bool = False


class EndWindow(Request[Standing], frozen=True):
    verb = "quorum.end_window"
    id: str


class OfferUndo(Request[Standing], frozen=True):
    verb = "quorum.offer_undo"
    id: str


class BudgetView(Struct, frozen=True):
    """`left` lists the proposers that have used some. The others have `decisions` left."""

    episode: int
    decisions: int
    until: datetime
    left: dict[str, int]
    added_decisions: int
    added_time_s: float


class Unsettled(Struct, frozen=True):
    id: str
    action: str
    proposer: str
    council: str
    ratification: Ratification
    undo: UndoState | None
    waits_for: Literal["restoration", "council", "person", "undo", "outcome", "silence"]


class Alert(Struct, frozen=True):
    seq: int
    at: datetime
    event: AlertRaised


class Oversight(Struct, frozen=True):
    budgets: dict[str, BudgetView]
    freezes: list[FreezeSet]
    # The oldest, up to a page of them.
    unsettled: list[Unsettled]
    # The latest, newest first.
    alerts: list[Alert]


class ShowOversight(Request[Oversight], frozen=True):
    verb = "quorum.oversight"
