"""What the votes, the clock and the council's mode decide."""

from datetime import datetime

from ayenay.core.directory import Directory
from ayenay.core.procedures import advice, appeals, lazy, provisional, review
from ayenay.core.procedures.deliberation import Ending, ending
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.provisional import Precedents
from ayenay.core.procedures.rounds import Round
from ayenay.core.procedures.states import UNDER_REVIEW, UNDO_UNDER_WAY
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
    | entries.RoundTurned
    | entries.AppealOpened
    | entries.AppealDecided
    | entries.DecisionRevisited
    | entries.AdviceGiven
)

_BEFORE_THE_VOTERS = frozenset({State.PENDING, State.ESCALATED})


def consequence(proposal: Proposal, directory: Directory, now: datetime, precedents: Precedents) -> Consequence | None:
    """The event that must come next, if any. Time alone never approves."""
    overdue = proposal.due_at is not None and now >= proposal.due_at
    if proposal.state in _BEFORE_THE_VOTERS:
        return _vote(proposal, proposal.rounds[-1], overdue, directory, now, precedents)
    step = _afterwards(proposal, overdue, directory, now, precedents)
    if step is None and proposal.under_appeal:
        return appeals.next_step(proposal, directory, now)
    return step or advice.next_step(proposal, now)


def at_end_of_window(proposal: Proposal, directory: Directory, now: datetime) -> Consequence:
    """What silence comes to. It is the one consequence that must be asked for, by the ratifier."""
    round = proposal.open_round
    if round and round.purpose is Purpose.LAZY:
        return lazy.at_end_of_window(proposal, round, directory, now)
    return review.at_end_of_window(proposal, directory, now)


def _vote(
    proposal: Proposal, round: Round, overdue: bool, directory: Directory, now: datetime, precedents: Precedents
) -> Consequence | None:
    rule = proposal.opened.rule
    if rule.advisory or not rule.takes_votes:
        return _by_policy(proposal)
    overriding, is_lazy = round.purpose is Purpose.OVERRIDE, round.purpose is Purpose.LAZY
    episode = directory.degraded(rule.council) if directory.modes and not overriding else None
    if not (round.votes or overdue or episode or is_lazy):
        return None
    how, why = ending(proposal, round, overdue) or (None, "")
    basis = Basis.OVERRIDE if overriding else Basis.VOTES
    if how is Ending.WON:
        return VerdictReached(proposal.id, State.APPROVED, basis, why, round.tally())
    if is_lazy:
        # Abstentions lose a vote, but they are no objection.
        how = None
        if called := lazy.call_to_vote(proposal, round, directory):
            return called
    if (
        episode
        and how is not Ending.LOST
        and (step := provisional.without_quorum(proposal, round, episode, directory, now, precedents))
    ):
        return step
    if how is None:
        return None
    if how is Ending.ANOTHER_ROUND:
        return entries.RoundTurned(proposal.id)
    if _escalates(proposal, round, how):
        return ProposalEscalated(proposal.id, why, round.tally())
    if how is Ending.TIMED_OUT:
        return VerdictReached(proposal.id, State.EXPIRED, Basis.DEADLINE, why, round.tally())
    return VerdictReached(proposal.id, State.REJECTED, basis, why, round.tally())


def _by_policy(proposal: Proposal) -> VerdictReached:
    rule = proposal.opened.rule
    if rule.shadow:
        return VerdictReached(
            proposal.id, State.APPROVED, Basis.SHADOW, "its rule is in shadow mode, and binds nothing", {}
        )
    if rule.acts_first:
        why = "its rule lets it run first, and the vote will only score what was done"
        return VerdictReached(proposal.id, State.APPROVED, Basis.EXECUTE_THEN_VOTE, why, {})
    if rule.procedure is Procedure.NONE:
        return VerdictReached(proposal.id, State.APPROVED, Basis.POLICY, "policy needs no vote for it", {})
    return VerdictReached(proposal.id, State.REJECTED, Basis.POLICY, "policy denies this action", {})


def _escalates(proposal: Proposal, round: Round, how: Ending) -> bool:
    """A veto is final."""
    rule, votes = proposal.opened.rule, round.tally()
    if round.purpose is not Purpose.VOTE or any(
        votes.get(each, Choice.APPROVE) is not Choice.APPROVE for each in rule.veto
    ):
        return False
    return how is Ending.NO_CONSENSUS or (
        rule.escalate and len(proposal.opened.roster.approvers) >= max(1, rule.humans)
    )


def _afterwards(
    proposal: Proposal, overdue: bool, directory: Directory, now: datetime, precedents: Precedents
) -> Consequence | None:
    if proposal.state is State.DEFERRED or proposal.unspent:
        if overdue:
            return GrantExpired(proposal.id, "the grant was not claimed in time")
        return provisional.resumption(proposal, directory, now, precedents) if proposal.exception else None
    if overdue and proposal.execution is Execution.CLAIMED:
        return LeaseLapsed(proposal.id)
    if proposal.ratification in UNDER_REVIEW:
        return review.next_step(proposal, directory)
    return review.undo_ending(proposal, now) if proposal.undo in UNDO_UNDER_WAY else None
