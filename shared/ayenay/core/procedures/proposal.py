"""A proposal as the fold of its entries."""

from datetime import datetime, timedelta
from typing import Self

from msgspec.structs import replace

from ayenay.core.procedures.record import Part, Record
from ayenay.core.procedures.rounds import ADVISORY, Cast, Round
from ayenay.core.procedures.states import FOLLOWS, GRANTED
from ayenay.wire import entries
from ayenay.wire.entries import Entry, ProposalOpened, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import AppealResult, Basis, Execution, Procedure, Purpose, Ratification, State, UndoState

# The rounds in which a rule's `rounds` apply.
# Only these take the rounds that a rule sets. Any other question is put once.
DELIBERATED = (Purpose.VOTE, Purpose.APPEAL, Purpose.FULL_APPEAL)


class Proposal(Record, omit_defaults=True):
    @classmethod
    def open(cls, entry: Entry, opened: ProposalOpened, digest: str) -> Self:
        proposal = cls(entry.seq, entry.at, digest, opened, [])
        lazy = opened.rule.procedure is Procedure.LAZY
        proposal._start_round(entry, Purpose.SHADOW if opened.rule.shadow else Purpose.LAZY if lazy else Purpose.VOTE)
        return proposal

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
            self._apply_vote(entry, event)
            return
        if not self.allows(type(event)):
            raise Error(Code.WRONG_STATE, f"{event.kind_name()} cannot follow {self.state} and {self.execution}")
        match event:
            case entries.VerdictReached():
                self._settle(entry, event.state, event.why, event.basis)
            case entries.BallotDelivered():
                self._reach(entry, event.member, self.rounds[event.round - 1])
                self.rounds[event.round - 1].delivered[event.member] = getattr(event, "cause", None)
            case entries.ProposalEscalated():
                self._settle(entry, State.ESCALATED, event.why)
                self._start_round(entry, Purpose.OVERRIDE)
            case entries.ProposalWithdrawn():
                self._end(State.WITHDRAWN, f"withdrawn by {event.by}")
            case entries.GrantExpired():
                self._end(State.EXPIRED, event.why)
            case entries.RestoreRecorded():
                self._apply_restore(entry)
            case _:
                self._apply_execution(entry)
                self._apply_exception(entry)
                self._apply_review(entry)
                self._apply_deliberation(entry)

    def _apply_vote(self, entry: Entry, vote: VoteCast) -> None:
        round = self.rounds[vote.round - 1]
        if round.purpose is Purpose.LAZY and not (vote.late or vote.shadow):
            self._reach(entry, vote.member, round)
        round.votes[vote.member] = Cast(
            entry.seq,
            entry.at,
            vote.vote,
            vote.confidence,
            vote.reason,
            vote.late,
            vote.shadow,
            vote.remarks,
            vote.replies_to,
            vote.echoes,
            vote.review_at,
            vote.attested,
        )
        # A date given on being asked again is kept, but brings nothing back, or the asking might never end.
        if vote.review_at is not None and not vote.shadow and round.purpose is not Purpose.REVISIT:
            self.review_dates[vote.member] = vote.review_at

    def _apply_restore(self, entry: Entry) -> None:
        """It never leads to a grant. An unspent one is taken as claimed, by an executor that then went silent."""
        if not self.at_risk_in_a_restore:
            raise Error(
                Code.WRONG_STATE, f"a restore changes nothing for one that is {self.state} and {self.execution}"
            )
        self.restored = True
        if self.execution is not Execution.UNCLAIMED:
            return
        # An intent with no performer has nobody to whom an outcome could be put down.
        has_executor = not self.opened.automatic and (self.performer or not self.opened.intent)
        if self.unspent and has_executor:
            self._apply_execution(replace(entry, event=entries.GrantClaimed(self.id, self.executor, "", 0)))
            self._apply_execution(replace(entry, event=entries.LeaseLapsed(self.id)))
        else:
            state = State.REJECTED if self.state is State.REJECTED else State.EXPIRED
            self._end(state, "the database was restored from a time when it was open; it may have run since")

    def _apply_execution(self, entry: Entry) -> None:
        match event := entry.event:
            case entries.GrantRouted():
                self.performer = event.performer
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
                if self.opened.rule.acts_first:
                    self._start_round(entry, Purpose.SCORE)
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
                lazy = self.rounds[-1].purpose is Purpose.LAZY and not event.active
                self.exception = None
                self._settle(entry, State.PENDING, event.why)
                self._start_round(entry, Purpose.LAZY if lazy else Purpose.VOTE)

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

    def _apply_deliberation(self, entry: Entry) -> None:
        match event := entry.event:
            case entries.RoundTurned():
                last = self.rounds[-1]
                self._start_round(entry, last.purpose, last.approvers, last.step + 1, last.bound)
            case entries.ProposalAmended():
                self.amended_by = event.amendment
            case entries.AppealFiled():
                self.appeals.append(event)
                self._note(f"appeal:{event.by}", entry, event.grounds)
                self.due_at = None if self.unspent else self.due_at
            case entries.AppealOpened():
                self._start_round(entry, event.forum, event.committee)
            case entries.AppealDecided():
                self._apply_appeal(entry, event)
            case entries.DecisionRevisited():
                self.review_dates = {name: at for name, at in self.review_dates.items() if name not in event.members}
                self._start_round(entry, Purpose.REVISIT)
            case entries.AdviceGiven():
                self.advice, self.rounds[-1].closed = event.would_be, True

    def _apply_appeal(self, entry: Entry, appeal: entries.AppealDecided) -> None:
        """An appeal that nobody answers does not release the grant that it suspended."""
        self.appeal, self.appeals_heard, self.rounds[-1].closed = appeal, len(self.appeals), True
        approved = self.state is State.APPROVED
        if appeal.binding and appeal.result is not AppealResult.UNANSWERED:
            state = State.APPROVED if approved == (appeal.result is AppealResult.UPHELD) else State.REJECTED
            self._settle(entry, state, f"{appeal.result} on appeal: {appeal.why}", Basis.APPEAL)
        elif appeal.binding and approved:
            self._end(State.EXPIRED, f"its appeal went unanswered: {appeal.why}")

    def _start_round(
        self, entry: Entry, purpose: Purpose, people: tuple[str, ...] = (), step: int = 1, bound: datetime | None = None
    ) -> None:
        """The rounds that a deliberation has left share the time that it has left."""
        rule = self.opened.rule
        deadline = None if purpose is Purpose.LAZY else _later(entry, rule.deadline_s)
        if rule.rounds > 1 and purpose in DELIBERATED and (bound := bound or deadline):
            deadline = entry.at + (bound - entry.at) / (rule.rounds - step + 1)
        if self.rounds:
            self.rounds[-1].closed = True
        self.rounds.append(Round(purpose, entry.seq, deadline, approvers=people, step=step, bound=bound))
        if purpose is Purpose.VOTE or purpose is Purpose.OVERRIDE:
            self.due_at = deadline

    def _reach(self, entry: Entry, member: str, round: Round) -> None:
        """A lazy window cannot end before a whole one has passed since the last member got its ballot."""
        if round.purpose is Purpose.LAZY and member not in round.delivered:
            round.deadline = _later(entry, self.opened.rule.window_s)

    def _settle(self, entry: Entry, state: State, why: str, basis: Basis | None = None) -> None:
        self._end(state, why)
        self.basis, self.decided_in, self.decided_at = basis, len(self.rounds), entry.at if basis else None
        self.due_at = _later(entry, self.opened.rule.grant_s) if state in GRANTED else None

    def _end(self, state: State, why: str) -> None:
        self.state, self.why, self.due_at, self.appeals_heard = state, why, None, len(self.appeals)
        if self.rounds[-1].purpose not in ADVISORY:
            self.rounds[-1].closed = True

    def _owe_undo(self) -> None:
        if self.ratification is Ratification.REJECTED and self.execution is Execution.SUCCEEDED:
            self.undo = UndoState.DUE

    def _note(self, name: str, entry: Entry, digest: str | None) -> None:
        if digest:
            self.notes.append(Part(name, entry.seq, digest))


def _later(entry: Entry, seconds: float) -> datetime:
    return entry.at + timedelta(seconds=seconds)
