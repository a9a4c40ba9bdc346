"""Requests to the tone service: the gate that every message to people passes."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ayenay.wire.request import Request
from ayenay.wire.words import Key, Label, MessageKind, Seq


class MessageState(StrEnum):
    IN_REVIEW = "in_review"
    HELD = "held"
    CLEARED = "cleared"
    DISCARDED = "discarded"


class Review(Struct, frozen=True):
    """Send or hold. `basis` says who decided, and `fault` why a model that is configured did not."""

    passed: bool
    basis: Literal["wall", "floor", "model", "setting"]
    rule: str | None = None
    # In characters of the text as it was sent, the end excluded.
    span: tuple[int, int] | None = None
    issue: str | None = None
    fault: str | None = None
    # Without the model: the floor decided in its place, or the message was held unread.
    degraded: bool = False
    failed_closed: bool = False
    # The gate will look at it again by itself.
    retry: bool = False


class Message(Struct, frozen=True):
    """`cleared` means that it is with the outbox. `text` is None once it has been erased."""

    id: str
    at: datetime
    by: str
    channel: str
    kind: MessageKind
    state: MessageState
    text: str | None
    review: Review | None
    # The person who released it, or whoever discarded it.
    settled_by: str | None


class Draft(Struct, frozen=True, forbid_unknown_fields=True):
    channel: Label
    text: str
    kind: MessageKind = MessageKind.REPLY


class Send(Request[Message], frozen=True):
    """The same `key` finds the same message again. Ask again for as long as it is `in_review`."""

    verb = "tone.send"
    key: Key
    message: Draft


class ReviewDraft(Request[Review | None], frozen=True):
    """Stores and sends nothing. While the reply is null, ask again with the same `key`."""

    verb = "tone.review"
    key: Key
    message: Draft


class ShowMessage(Request[Message], frozen=True):
    verb = "tone.show"
    id: Key


class HeldPage(Struct, frozen=True):
    messages: list[Message]
    next: int | None


class ListHeld(Request[HeldPage], frozen=True):
    verb = "tone.held"
    after: Seq = 0


class Release(Request[Message], frozen=True):
    verb = "tone.release"
    id: Key


class Discard(Request[Message], frozen=True):
    verb = "tone.discard"
    id: Key
