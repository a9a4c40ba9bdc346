"""One proposal's entries, and the rounds and states that they come to."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from tests.promises.checker.standing import Standing

UNDECIDED = ("pending", "escalated", "deferred")
GRANTED = ("approved", "provisional")
ADVISORY = ("shadow", "revisit", "score")

_STATE_AFTER = {
    "proposal_escalated": "escalated",
    "proposal_withdrawn": "withdrawn",
    "grant_expired": "expired",
    "proposal_deferred": "deferred",
    "provisional_granted": "provisional",
    "glass_broken": "provisional",
    "vote_resumed": "pending",
}
_ROUND_AFTER = {
    "proposal_escalated": "override",
    "review_opened": "ratification",
    "review_referred": "settlement",
    "decision_revisited": "revisit",
}


class Entry(NamedTuple):
    seq: int
    at: datetime
    kind: str
    event: dict
    # Its attachments, by their digests.
    texts: dict
    standing: Standing

    def had_happened(self, moment):
        return self.seq < moment if isinstance(moment, int) else self.at <= moment


@dataclass(slots=True)
class Round:
    number: int
    purpose: str
    opened: Entry
    people: tuple = ()
    step: int = 1
    closed: Entry | None = None
    # The votes that came while it was open, other than those of members on trial.
    counted: dict = field(default_factory=dict)
    # When each member first had the ballot, as far as that is on record.
    reached: dict = field(default_factory=dict)

    def who(self, *choices):
        return {member for member, entry in self.counted.items() if entry.event["vote"] in choices}


class Phase(NamedTuple):
    """How a proposal stands."""

    state: str = "pending"
    execution: str = "unclaimed"
    appealed: bool = False
    ratification: str | None = None
    undo: str | None = None


class Step(NamedTuple):
    entry: Entry
    # The latest round when it came.
    round: Round
    before: Phase
    after: Phase

    @property
    def grants(self):
        renews = self.entry.kind in ("verdict_reached", "provisional_granted", "glass_broken", "appeal_decided")
        return renews and self.after.state in GRANTED and self.after.execution == "unclaimed"


class Story:
    def __init__(self, opening):
        self.opening, self.opened = opening, opening.event
        self.id, self.proposer, self.rule = (self.opened[key] for key in ("id", "proposer", "rule"))
        self.roster = self.opened["roster"]
        first = "shadow" if self.rule["shadow"] else "lazy" if self.rule["procedure"] == "lazy" else "vote"
        self.rounds = [Round(1, first, opening)]
        self.steps = [Step(opening, self.rounds[0], Phase(), Phase())]

    @property
    def phase(self):
        return self.steps[-1].after

    def of(self, *kinds):
        return [step for step in self.steps if step.entry.kind in kinds]

    def grant_before(self, seq):
        return next((step for step in reversed(self.steps) if step.grants and step.entry.seq < seq), None)

    def add(self, entry):
        before = self.phase
        self.steps.append(Step(entry, self.rounds[-1], before, self._phase_after(entry, before)))
        if entry.kind in ("vote_cast", "ballot_delivered", "judging_failed"):
            self._note(entry)
        else:
            self._turn(entry, before)

    def _note(self, entry):
        member, number = entry.event["member"], entry.event["round"]
        on_trial = member in self.opened.get("shadows", ())
        if number <= len(self.rounds) and not (round := self.rounds[number - 1]).closed and not on_trial:
            round.reached.setdefault(member, entry.at)
            if entry.kind == "vote_cast":
                round.counted.setdefault(member, entry)

    def _turn(self, entry, before):
        kind, event, last = entry.kind, entry.event, self.rounds[-1]
        purpose = _ROUND_AFTER.get(kind)
        people, step = event.get("approvers") or event.get("committee") or (), 1
        if kind == "round_turned":
            purpose, people, step = last.purpose, last.people, last.step + 1
        elif kind == "appeal_opened":
            purpose = event["forum"]
        elif kind == "vote_resumed":
            purpose = "lazy" if last.purpose == "lazy" and not event.get("active") else "vote"
        elif kind == "outcome_reported" and self.rule["consensus_mode"] == "execute_then_vote":
            purpose = "score"
        moved = self.phase.state != before.state and last.purpose not in ADVISORY
        if purpose or moved or kind in ("review_concluded", "appeal_decided", "advice_given"):
            last.closed = last.closed or entry
        if purpose:
            self.rounds.append(Round(len(self.rounds) + 1, purpose, entry, tuple(people), step))

    def _phase_after(self, entry, phase):
        event = entry.event
        match entry.kind:
            case "verdict_reached":
                return phase._replace(state=event["state"])
            case kind if kind in _STATE_AFTER:
                return phase._replace(state=_STATE_AFTER[kind], appealed=False)
            case "grant_claimed":
                review = "pending" if phase.state == "provisional" else None
                return phase._replace(execution="claimed", ratification=review)
            case "lease_lapsed":
                return phase._replace(execution="unknown")
            case "outcome_reported":
                return _owing(phase._replace(execution=event["outcome"]))
            case "appeal_filed":
                return phase._replace(appealed=True)
            case "appeal_decided":
                return phase._replace(state=_after_appeal(phase, event["result"]), appealed=False)
            case "review_concluded":
                return _owing(phase._replace(ratification=event["ratification"]))
            case "undo_offered" | "undo_claimed":
                return phase._replace(undo=entry.kind.removeprefix("undo_"))
            case "undo_ended":
                return phase._replace(undo=event["result"])
            case "restore_recorded" if phase.execution == "unclaimed":
                nobody_runs_it = self.proposer.startswith("_") or ("intent" in self.opened) > bool(
                    self.of("grant_routed")
                )
                if phase.state in GRANTED and not nobody_runs_it:
                    review = "pending" if phase.state == "provisional" else None
                    return phase._replace(execution="unknown", ratification=review)
                return phase._replace(state="rejected" if phase.state == "rejected" else "expired", appealed=False)
        return phase


def _owing(phase):
    return phase._replace(undo="due") if (phase.ratification, phase.execution) == ("rejected", "succeeded") else phase


def _after_appeal(phase, result):
    if phase.execution != "unclaimed" or result == "upheld":
        return phase.state
    if result == "unanswered":
        return "expired" if phase.state == "approved" else phase.state
    return "rejected" if phase.state == "approved" else "approved"
