"""A proposal as the fold of its entries."""

from collections.abc import Set
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from msgspec import Struct

from ayenay.core.procedures.states import (
    FOLLOWS,
    GRANTED,
    RUNNING,
    UNDECIDED,
    UNDER_REVIEW,
    UNDO_NOT_DONE,
    UNDO_UNDER_WAY,
)
from ayenay.core.procedures.tally import Contest, contest_of
from ayenay.wire import entries
from ayenay.wire.entries import Entry, ProposalOpened, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Basis, Choice, Execution, Purpose, Ratification, Roster, State, UndoState

OBJECTIONS = frozenset({Choice.REJECT, Choice.REQUEST_CHANGES})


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
    # For a ratification this is the earliest end, since its window runs only while quorum is up.
    deadline: datetime | None
    votes: dict[str, Cast] = {}
    closed: bool = False
    # Who is known to have got the ballot, and why those of them that tried could not judge it.
    delivered: dict[str, str | None] = {}
    # The people to whom a settlement is put.
    approvers: tuple[str, ...] = ()

    def tally(self) -> dict[str, Choice]:
        """The votes that count."""
        return {member: cast.vote for member, cast in self.votes.items() if not cast.late}

    def approving(self) -> set[str]:
        return {member for member, cast in self.votes.items() if cast.vote is Choice.APPROVE and not cast.late}

    def failures(self) -> dict[str, str]:
        """Who could not judge, and has not voted since."""
        return {member: cause for member, cause in self.delivered.items() if cause and member not in self.votes}


class Proposal(Struct, omit_defaults=True, dict=True):
    seq: int
    at: datetime
    digest: str
    opened: ProposalOpened
    rounds: list[Round]
    state: State = State.PENDING
    execution: Execution = Execution.UNCLAIMED
    basis: Basis | None = None
    why: str | None = None
    # When the vote, the grant, the lease or the undo runs out.
    due_at: datetime | None = None
    claim: entries.GrantClaimed | None = None
    claim_seq: int | None = None
    # The attachments of entries other than the opening and the votes.
    notes: list[Part] = []
    self_review: entries.SelfReviewed | None = None
    # The entry that last deferred it, or let it go ahead without its votes.
    exception: entries.ProposalDeferred | entries.ProvisionalGranted | entries.GlassBroken | None = None
    ratification: Ratification | None = None
    review: entries.ReviewOpened | None = None
    conclusion: entries.ReviewConcluded | None = None
    concluded_at: datetime | None = None
    undo: UndoState | None = None
    undo_claim: str | None = None
    undo_end: entries.UndoEnded | None = None

    @classmethod
    def open(cls, entry: Entry, opened: ProposalOpened, digest: str) -> Self:
        proposal = cls(entry.seq, entry.at, digest, opened, [])
        proposal._start_vote(entry, Purpose.VOTE)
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
        return self.live or self.ratification in UNDER_REVIEW or self.undo in UNDO_UNDER_WAY or self.undo_needs_a_person

    @property
    def unspent(self) -> bool:
        return self.state in GRANTED and self.execution is Execution.UNCLAIMED

    @property
    def undo_needs_a_person(self) -> bool:
        return self.undo in UNDO_NOT_DONE and self.undo_end is not None and not self.undo_end.settles

    @property
    def open_round(self) -> Round | None:
        return None if self.rounds[-1].closed else self.rounds[-1]

    @cached_property
    def _first_contest(self) -> Contest:
        return contest_of(self.opened.rule, self.opened.roster, self.opened.proposer)

    def contest(self, number: int) -> Contest:
        """The contest of one round. Rounds count from 1."""
        if number == 1:
            return self._first_contest
        opened, round = self.opened, self.rounds[number - 1]
        if round.purpose is Purpose.SETTLEMENT:
            return contest_of(opened.rule, Roster(approvers=round.approvers), opened.proposer, round.purpose)
        consented = {opened.proposer for earlier in self.rounds[: number - 1] if opened.proposer in earlier.votes}
        if round.purpose is Purpose.OVERRIDE:
            consented = (consented | self.rounds[number - 2].approving()).intersection(opened.rule.veto)
        return contest_of(opened.rule, opened.roster, opened.proposer, round.purpose, frozenset(consented))

    def awaited(self) -> Set[str]:
        """Who has yet to vote in the open round."""
        current = self.open_round
        return self.contest(len(self.rounds)).voters - current.votes.keys() if current else set()

    def objectors(self) -> set[str]:
        """Who has objected in any round, however late."""
        return {member for round in self.rounds for member, cast in round.votes.items() if cast.vote in OBJECTIONS}

    def parties(self) -> set[str]:
        """The members with a part in the decision. They may read its free text."""
        opened = self.opened
        people = (name for round in self.rounds for name in round.approvers)
        return {opened.proposer, *opened.roster.members, *opened.roster.approvers, *opened.rule.veto, *people}

    def parts(self) -> list[Part]:
        """Every piece of free text that its entries name."""
        names = ("args", "rationale", "undo", "facts")
        parts = [Part(name, self.seq, text) for name, text in zip(names, self.opened.attachments, strict=True) if text]
        for round in self.rounds:
            parts += [
                Part(f"reason:{name}", each.seq, each.reason) for name, each in round.votes.items() if each.reason
            ]
        return parts + self.notes

    def allows(self, event: type[entries.Event]) -> bool:
        after = FOLLOWS[event]
        return (
            (after.state is None or self.state in after.state)
            and (after.execution is None or self.execution in after.execution)
            and (after.ratification is None or self.ratification in after.ratification)
            and (after.undo is None or self.undo in after.undo)
        )

    def apply(self, entry: Entry) -> None:
        event = entry.event
        if isinstance(event, VoteCast):
            cast = Cast(entry.seq, entry.at, event.vote, event.confidence, event.reason, event.late)
            self.rounds[event.round - 1].votes[event.member] = cast
            return
        if not self.allows(type(event)):
            raise Error(Code.WRONG_STATE, f"{event.kind_name()} cannot follow {self.state} and {self.execution}")
        match event:
            case entries.VerdictReached():
                self._settle(entry, event.state, event.why, event.basis)
            case entries.BallotDelivered():
                self.rounds[event.round - 1].delivered[event.member] = getattr(event, "cause", None)
            case entries.ProposalEscalated():
                self._settle(entry, State.ESCALATED, event.why)
                self._start_vote(entry, Purpose.OVERRIDE)
            case entries.ProposalWithdrawn():
                self._settle(entry, State.WITHDRAWN, f"withdrawn by {event.by}", self.basis)
            case entries.GrantExpired():
                self._settle(entry, State.EXPIRED, event.why, self.basis)
            case _:
                self._apply_execution(entry)
                self._apply_exception(entry)
                self._apply_review(entry)

    def _apply_execution(self, entry: Entry) -> None:
        match event := entry.event:
            case entries.GrantClaimed():
                self.execution, self.claim, self.due_at = Execution.CLAIMED, event, _later(entry, event.lease_s)
                self.claim_seq = entry.seq
                self.ratification = Ratification.PENDING if self.state is State.PROVISIONAL else None
            case entries.LeaseRenewed() if self.claim:
                self.due_at = _later(entry, self.claim.lease_s)
            case entries.LeaseLapsed():
                self.execution, self.due_at = Execution.UNKNOWN, None
            case entries.OutcomeReported():
                self.execution, self.due_at = event.outcome, None
                self._note("outcome", entry, event.detail)
                self._owe_undo()

    def _apply_exception(self, entry: Entry) -> None:
        match event := entry.event:
            case entries.SelfReviewed():
                self.self_review = event
            case entries.ProposalDeferred():
                self.exception = event
                self._settle(entry, State.DEFERRED, event.why)
            case entries.ProvisionalGranted():
                self.exception = event
                self._settle(entry, State.PROVISIONAL, event.why, Basis.PROVISIONAL)
            case entries.GlassBroken():
                self.exception = event
                self._settle(entry, State.PROVISIONAL, f"{event.by} broke the glass", Basis.BREAK_GLASS)
                self._note("break-glass", entry, event.reason)
            case entries.VoteResumed():
                self.exception = None
                self._settle(entry, State.PENDING, event.why)
                self._start_vote(entry, Purpose.VOTE)

    def _apply_review(self, entry: Entry) -> None:
        match event := entry.event:
            case entries.ReviewOpened():
                self.review = event
                self.rounds.append(Round(Purpose.RATIFICATION, entry.seq, _later(entry, event.window_s)))
            case entries.ReviewReferred():
                self.ratification = Ratification.OVERDUE if event.overdue else Ratification.PENDING
                self.rounds[-1].closed = True
                self.rounds.append(Round(Purpose.SETTLEMENT, entry.seq, None, approvers=event.approvers))
            case entries.ReviewConcluded():
                self.ratification, self.conclusion, self.concluded_at = event.ratification, event, entry.at
                self.rounds[-1].closed = True
                self._owe_undo()
            case entries.UndoOffered():
                self.undo, self.due_at = UndoState.OFFERED, _later(entry, self.opened.rule.deadline_s)
            case entries.UndoClaimed():
                self.undo, self.undo_claim = UndoState.CLAIMED, event.key
                self.due_at = _later(entry, self.opened.rule.deadline_s)
            case entries.UndoEnded():
                self.undo, self.undo_end, self.due_at = event.result, event, None
                self._note("undo-outcome", entry, event.detail)

    def _start_vote(self, entry: Entry, purpose: Purpose) -> None:
        self.due_at = _later(entry, self.opened.rule.deadline_s)
        self.rounds.append(Round(purpose, entry.seq, self.due_at))

    def _settle(self, entry: Entry, state: State, why: str, basis: Basis | None = None) -> None:
        self.state, self.why, self.basis = state, why, basis
        self.due_at = _later(entry, self.opened.rule.grant_s) if state in GRANTED else None
        self.rounds[-1].closed = True

    def _owe_undo(self) -> None:
        if self.ratification is Ratification.REJECTED and self.execution is Execution.SUCCEEDED:
            self.undo = UndoState.DUE

    def _note(self, name: str, entry: Entry, digest: str | None) -> None:
        if digest:
            self.notes.append(Part(name, entry.seq, digest))


def _later(entry: Entry, seconds: float) -> datetime:
    return entry.at + timedelta(seconds=seconds)
