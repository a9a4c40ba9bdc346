"""What the votes and the clock decide."""

from datetime import datetime

from ayenay.core.procedures.proposal import Proposal, Round
from ayenay.core.procedures.tally import Result
from ayenay.wire.entries import GrantExpired, LeaseLapsed, ProposalEscalated, VerdictReached
from ayenay.wire.words import Basis, Choice, Procedure, Purpose, State

Consequence = VerdictReached | ProposalEscalated | GrantExpired | LeaseLapsed


def consequence(proposal: Proposal, now: datetime) -> Consequence | None:
    """The event that must come next, if any. Time alone never approves."""
    overdue = proposal.due_at is not None and now >= proposal.due_at
    if round := proposal.open_round:
        return _close(proposal, round, overdue)
    if not overdue:
        return None
    if proposal.unspent:
        return GrantExpired(proposal.id, "the grant was not claimed in time")
    return LeaseLapsed(proposal.id)


def _close(proposal: Proposal, round: Round, overdue: bool) -> Consequence | None:
    match proposal.opened.rule.procedure:
        case Procedure.NONE:
            return VerdictReached(proposal.id, State.APPROVED, Basis.POLICY, "policy needs no vote for it", {})
        case Procedure.DENY:
            return VerdictReached(proposal.id, State.REJECTED, Basis.POLICY, "policy denies this action", {})
    votes = round.tally()
    if not votes and not overdue:
        return None
    tally = proposal.contest(len(proposal.rounds)).count(votes)
    basis = Basis.OVERRIDE if round.purpose is Purpose.OVERRIDE else Basis.VOTES
    if tally.result is Result.WON:
        return VerdictReached(proposal.id, State.APPROVED, basis, tally.why, votes)
    if tally.result is Result.LOST:
        failure = VerdictReached(proposal.id, State.REJECTED, basis, tally.why, votes)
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
