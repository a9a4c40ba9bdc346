"""Which entries and signals call for a deliberation."""

from datetime import datetime

from msgspec import Struct

from ayenay.core.policy.document import Triggers
from ayenay.wire import entries
from ayenay.wire.entries import Entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.health import Signal
from ayenay.wire.words import Execution, Mode, Trigger

FOLLOWED = (entries.OutcomeReported, entries.ModeChanged, entries.ProvisionalGranted, entries.UnityAudited)


class Occasion(Struct, frozen=True):
    """`cause` names the entry or signal, and so makes handling it twice harmless."""

    trigger: Trigger
    subject: str
    cause: str
    at: datetime
    rationale: str
    details: dict[str, str] = {}

    @property
    def action(self) -> str:
        return f"ayenay.deliberate.{self.trigger}"


def from_entry(entry: Entry) -> Occasion | None:
    """An automatic proposal has no outcome and no provisional grant, so it can never be an occasion itself."""
    cause = f"entry {entry.seq}"
    match event := entry.event:
        case entries.OutcomeReported(outcome=Execution.FAILED):
            return Occasion(Trigger.FAILURES, event.by, cause, entry.at, f"The latest failure is decision {event.id}.")
        case entries.ModeChanged(mode=Mode.DEGRADED) if event.since == entry.at:
            why = f"Council {event.council} lost quorum. Missing: {', '.join(sorted(event.missing))}."
            return Occasion(Trigger.QUORUM, event.council, cause, entry.at, why)
        case entries.ProvisionalGranted():
            why = f"Council {event.council} still lacks quorum, and decision {event.id} went ahead without it."
            return Occasion(Trigger.QUORUM, event.council, cause, entry.at, why)
        case entries.UnityAudited() if event.drift:
            why = " ".join(f"{name}: {how}." for name, how in sorted(event.drift.items()))
            return Occasion(Trigger.DRIFT, event.council, cause, entry.at, f"The unity audit found drift. {why}")
    return None


def from_signal(sender: str, signal: Signal, now: datetime) -> Occasion | None:
    if signal.kind == "cve" and signal.severity is None:
        raise Error(Code.MALFORMED, "a cve signal needs its severity")
    if signal.kind == "cve" and signal.severity not in ("high", "critical"):
        return None
    trigger = Trigger.FAILURES if signal.kind == "failure" else Trigger(signal.kind)
    details = {"reported_by": sender} | ({"severity": signal.severity} if signal.severity else {})
    rationale = signal.detail or f"{sender} reports it."
    return Occasion(trigger, signal.subject, f"{sender} {signal.key}", now, rationale, details)


def too_few(failures: int, triggers: Triggers) -> str | None:
    return (
        f"that makes {failures} of the {triggers.failures} failures that raise one"
        if failures < triggers.failures
        else None
    )
