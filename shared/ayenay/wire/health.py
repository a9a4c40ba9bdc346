"""Probes, and requests to the health and trigger services."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from ayenay.wire.entries import ModeChanged
from ayenay.wire.request import Request
from ayenay.wire.words import Key, Label, Mode, Note

PROBE_TOPIC = "probe"
# How an entry of `CouncilHealth.unreachable` starts for a member that answers `down`.
CANNOT_JUDGE = "reports that it cannot judge"


class ProbeReply(Struct, frozen=True, omit_defaults=True):
    """`down` says that the member is running but cannot judge, as when its model is."""

    state: Literal["ok", "down"] = "ok"
    revision: Label | None = None
    config: Key | None = None
    # With `down`, its cause.
    problem: Label | None = None


class CouncilHealth(Struct, frozen=True):
    mode: Mode
    why: str
    since: datetime | None
    quorum: bool
    reachable: list[str]
    # Who is failing probes, and why. Those whose absence is established are also in `missing`.
    unreachable: dict[str, str]
    missing: list[str]
    next_check: datetime | None
    # Set when the council has quorum only because its people always count as reachable.
    held_up_by_people: bool


class ShowHealth(Request[dict[str, CouncilHealth]], frozen=True):
    verb = "health.status"


class DeclareDegraded(Request[ModeChanged], frozen=True):
    verb = "health.degrade"
    council: Label
    note: Note | None = None


class Signalled(Struct, frozen=True):
    """The proposal that covers the signal, if there is one, and if not, why not."""

    proposal: str | None
    why: str


class Signal(Request[Signalled], frozen=True):
    """`key` is random for each signal, and only its retries repeat it."""

    verb = "trigger.signal"
    kind: Literal["failure", "skill_gap", "cve", "release"]
    subject: Note
    key: Label
    severity: Literal["low", "medium", "high", "critical"] | None = None
    detail: str | None = None
