"""What the votes, the clock and the council's mode decide."""

from datetime import datetime

from ayenay.core.directory import Directory
from ayenay.core.procedures import provisional, review
from ayenay.core.procedures.proposal import Proposal, Round
from ayenay.core.procedures.provisional import Precedents
from ayenay.core.procedures.states import UNDER_REVIEW, UNDO_UNDER_WAY
from ayenay.core.procedures.tally import Result
from ayenay.wire import entries
from ayenay.wire.entries import GrantExpired, LeaseLapsed, ProposalEscalated, VerdictReached
from ayenay.wire.words import Basis, Choice, Execution, Procedure, Purpose, State

Consequence = (
    VerdictReached
    | ProposalEscalated
    | GrantExpired
    | LeaseLapsed
    | entries.SelfReviewed
    | entries.ProposalDeferred
    | entries.ProvisionalGranted
    | entries.VoteResumed
    | review.Step
    | entries.UndoEnded
)


def consequence(proposal: Proposal, directory: Directory, now: datetime, precedents: Precedents) -> Consequence | None:
    """The event that must come next, if any. Time alone never approves."""
    overdue = proposal.due_at is not None and now >= proposal.due_at
    if proposal.state is State.PENDING or proposal.state is State.ESCALATED:
        return _close(proposal, proposal.rounds[-1], overdue, directory, now, precedents)
    if proposal.state is State.DEFERRED or proposal.unspent:
        if overdue:
            return GrantExpired(proposal.id, "the grant was not claimed in time")
        return provisional.resumption(proposal, directory, now, precedents) if proposal.exception else None
    if overdue and proposal.execution is Execution.CLAIMED:
        return LeaseLapsed(proposal.id)
    if proposal.ratification in UNDER_REVIEW:
        return review.next_step(proposal, directory)
    return review.undo_ending(proposal, now) if proposal.undo in UNDO_UNDER_WAY else None


def _close(
    proposal: Proposal, round: Round, overdue: bool, directory: Directory, now: datetime, precedents: Precedents
) -> Consequence | None:
    rule = proposal.opened.rule
    if rule.procedure is Procedure.NONE:
        return VerdictReached(proposal.id, State.APPROVED, Basis.POLICY, "policy needs no vote for it", {})
    if rule.procedure is Procedure.DENY:
        return VerdictReached(proposal.id, State.REJECTED, Basis.POLICY, "policy denies this action", {})
    episode = directory.degraded(rule.council) if round.purpose is Purpose.VOTE else None
    if not (round.votes or overdue or episode):
        return None
    votes = round.tally()
    tally = proposal.contest(len(proposal.rounds)).count(votes)
    basis = Basis.OVERRIDE if round.purpose is Purpose.OVERRIDE else Basis.VOTES
    if tally.result is Result.WON:
        return VerdictReached(proposal.id, State.APPROVED, basis, tally.why, votes)
    if tally.result is Result.LOST:
        failure = VerdictReached(proposal.id, State.REJECTED, basis, tally.why, votes)
    elif episode and (step := provisional.without_quorum(proposal, round, episode, directory, now, precedents)):
        return step
    elif overdue:
        why = f"the deadline passed, and {tally.why}"
        failure = VerdictReached(proposal.id, State.EXPIRED, Basis.DEADLINE, why, votes)
    else:
        return None
    return ProposalEscalated(proposal.id, failure.why, votes) if _escalates(proposal, round) else failure


def _escalates(proposal: Proposal, round: Round) -> bool:
    rule, votes = proposal.opened.rule, round.tally()
    return (
        rule.escalate
        and round.purpose is Purpose.VOTE
        and len(proposal.opened.roster.approvers) >= max(1, rule.humans)
        and all(votes.get(holder, Choice.APPROVE) is Choice.APPROVE for holder in rule.veto)
    )
