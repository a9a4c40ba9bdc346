"""A proposal as the fold of its entries, over one table of states."""

from datetime import datetime, timedelta
from typing import Self

from msgspec import Struct

from ayenay.core.procedures.tally import Contest
from ayenay.wire import entries
from ayenay.wire.entries import Entry, ProposalOpened, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Basis, Choice, Execution, Purpose, State

UNDECIDED = frozenset({State.PENDING, State.ESCALATED})
GRANTED = frozenset({State.APPROVED})
RUNNING = frozenset({Execution.CLAIMED, Execution.UNKNOWN})
_UNCLAIMED = frozenset({Execution.UNCLAIMED})
_ANY = (frozenset(State), frozenset(Execution))

# Each event, and the states and executions that it may follow. Nothing leads back to `unclaimed`,
# so a proposal has at most one claim, ever.
FOLLOWS: dict[type[entries.Event], tuple[frozenset[State], frozenset[Execution]]] = {
    entries.VoteCast: _ANY,
    entries.AttachmentErased: _ANY,
    entries.ProposalEscalated: (frozenset({State.PENDING}), _UNCLAIMED),
    entries.VerdictReached: (UNDECIDED, _UNCLAIMED),
    entries.ProposalWithdrawn: (UNDECIDED | GRANTED, _UNCLAIMED),
    entries.GrantExpired: (GRANTED, _UNCLAIMED),
    entries.GrantClaimed: (GRANTED, _UNCLAIMED),
    entries.LeaseRenewed: (GRANTED, frozenset({Execution.CLAIMED})),
    entries.LeaseLapsed: (GRANTED, frozenset({Execution.CLAIMED})),
    entries.OutcomeReported: (GRANTED, RUNNING),
}


class Part(Struct, frozen=True):
    """One attachment of a decision, by the name that people know it by."""

    name: str
    seq: int
    digest: str


class Cast(Struct, frozen=True, omit_defaults=True):
    """A vote on the record. Its signature is in the entry at `seq`."""

    seq: int
    at: datetime
    vote: Choice
    confidence: str | None = None
    reason: str | None = None
    late: bool = False


class Round(Struct, omit_defaults=True):
    purpose: Purpose
    seq: int
    deadline: datetime
    votes: dict[str, Cast] = {}
    closed: bool = False

    def tally(self) -> dict[str, Choice]:
        """The votes that count."""
        return {member: cast.vote for member, cast in self.votes.items() if not cast.late}


class Proposal(Struct, omit_defaults=True):
    seq: int
    at: datetime
    digest: str
    opened: ProposalOpened
    rounds: list[Round]
    state: State = State.PENDING
    execution: Execution = Execution.UNCLAIMED
    basis: Basis | None = None
    why: str | None = None
    # When the open round, the grant or the lease runs out.
    due_at: datetime | None = None
    claim: entries.GrantClaimed | None = None
    outcome_detail: Part | None = None

    @classmethod
    def open(cls, entry: Entry, opened: ProposalOpened, digest: str) -> Self:
        proposal = cls(entry.seq, entry.at, digest, opened, [])
        proposal._start_round(entry, Purpose.VOTE)
        return proposal

    @property
    def id(self) -> str:
        return self.opened.id

    @property
    def live(self) -> bool:
        """Whether the action may yet run, or may be running."""
        return self.state in UNDECIDED or self.unspent or self.execution in RUNNING

    @property
    def is_open(self) -> bool:
        """Whether anything about it is still to be decided or done, so that its text may yet be needed."""
        return self.live or self.due_at is not None

    @property
    def unspent(self) -> bool:
        return self.state in GRANTED and self.execution is Execution.UNCLAIMED

    @property
    def open_round(self) -> Round | None:
        return None if self.rounds[-1].closed else self.rounds[-1]

    def contest(self, number: int) -> Contest:
        """The contest of one round. Rounds count from 1."""
        opened, purpose = self.opened, self.rounds[number - 1].purpose
        if purpose is Purpose.VOTE:
            return Contest(opened.rule, opened.roster, opened.proposer)
        approved = {member for member, vote in self.rounds[0].tally().items() if vote is Choice.APPROVE}
        consented = frozenset(approved.intersection(opened.rule.veto))
        return Contest(opened.rule, opened.roster, opened.proposer, purpose, consented)

    def awaited(self) -> set[str]:
        """Who has yet to vote in the open round."""
        current = self.open_round
        return self.contest(len(self.rounds)).voters() - current.votes.keys() if current else set()

    def parts(self) -> list[Part]:
        """Every piece of free text that its entries name."""
        parts = [
            Part(name, self.seq, digest)
            for name, digest in zip(("args", "rationale", "undo", "facts"), self.opened.attachments, strict=True)
            if digest
        ]
        for round in self.rounds:
            parts += [
                Part(f"reason:{name}", cast.seq, cast.reason) for name, cast in round.votes.items() if cast.reason
            ]
        if self.outcome_detail:
            parts.append(self.outcome_detail)
        return parts

    def allows(self, event: type[entries.Event]) -> bool:
        states, executions = FOLLOWS[event]
        return self.state in states and self.execution in executions

    def apply(self, entry: Entry) -> None:
        event = entry.event
        if not self.allows(type(event)):
            raise Error(Code.WRONG_STATE, f"{type(event).__name__} cannot follow {self.state} and {self.execution}")
        match event:
            case VoteCast():
                cast = Cast(entry.seq, entry.at, event.vote, event.confidence, event.reason, event.late)
                self.rounds[event.round - 1].votes[event.member] = cast
            case entries.ProposalEscalated():
                self._settle(State.ESCALATED, event.why)
                self._start_round(entry, Purpose.OVERRIDE)
            case entries.VerdictReached():
                self._settle(event.state, event.why)
                self.basis = event.basis
                if event.state in GRANTED:
                    self.due_at = entry.at + timedelta(seconds=self.opened.rule.grant_s)
            case entries.ProposalWithdrawn():
                self._settle(State.WITHDRAWN, f"withdrawn by {event.by}")
            case entries.GrantExpired():
                self._settle(State.EXPIRED, event.why)
            case entries.GrantClaimed():
                self.execution, self.claim = Execution.CLAIMED, event
                self.due_at = entry.at + timedelta(seconds=event.lease_s)
            case entries.LeaseRenewed() if self.claim:
                self.due_at = entry.at + timedelta(seconds=self.claim.lease_s)
            case entries.LeaseLapsed():
                self.execution, self.due_at = Execution.UNKNOWN, None
            case entries.OutcomeReported():
                self.execution, self.due_at = event.outcome, None
                self.outcome_detail = Part("outcome", entry.seq, event.detail) if event.detail else None

    def _start_round(self, entry: Entry, purpose: Purpose) -> None:
        self.due_at = entry.at + timedelta(seconds=self.opened.rule.deadline_s)
        self.rounds.append(Round(purpose, entry.seq, self.due_at))

    def _settle(self, state: State, why: str) -> None:
        self.state, self.why, self.due_at = state, why, None
        self.rounds[-1].closed = True
