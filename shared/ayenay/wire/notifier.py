"""Requests to the notifier. No reply holds a message's text or a destination's URL."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ayenay.wire.request import Request

LetterId = Annotated[int, Meta(ge=1, le=2**63 - 1)]


class Letter(Struct, frozen=True):
    """One message or notice on its way to one destination. `message` is None for a notice of ayenay's own."""

    id: int
    channel: str
    destination: str
    kind: str
    title: str
    message: str | None
    state: Literal["waiting", "delivered", "dead", "dropped"]
    error: str | None
    failures: int
    queued_at: datetime


class Suppression(Struct, frozen=True):
    """What the signal filter kept from a channel. `seq` is its entry in the ledger."""

    seq: int
    channel: str
    at: datetime
    kind: str
    sender: str | None
    message: str | None
    rule: str
    why: str


class Outbox(Struct, frozen=True):
    """Each channel's destinations, the number of letters in each state, and a page of each list."""

    channels: dict[str, list[str]]
    counts: dict[str, int]
    waiting: list[Letter]
    dead: list[Letter]
    suppressed: list[Suppression]


class ShowOutbox(Request[Outbox], frozen=True):
    verb = "notifier.outbox"


class RetryLetter(Request[Letter], frozen=True):
    verb = "notifier.retry"
    id: LetterId


class DropLetter(Request[Letter], frozen=True):
    verb = "notifier.drop"
    id: LetterId
