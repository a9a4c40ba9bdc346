"""Ratification: the review of a decision that went ahead without its votes, and its undo."""

from datetime import datetime

from ayenay.core.directory import Directory
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import Round
from ayenay.core.procedures.tally import Result
from ayenay.wire.entries import ReviewConcluded, ReviewOpened, ReviewReferred, UndoEnded
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Basis, Choice, Class, Purpose, Ratification, ReviewBasis, UndoState

Step = ReviewOpened | ReviewReferred | ReviewConcluded


def next_step(proposal: Proposal, directory: Directory) -> Step | None:
    """For a decision that awaits ratification. A review is never itself provisional: it waits for quorum."""
    opened, round = proposal.opened, proposal.open_round
    if round is None:
        if directory.degraded(opened.rule.council):
            return None
        policy = directory.rulebook.policy
        by_silence = proposal.basis is Basis.PROVISIONAL and policy.classes.silence_ratifies(opened.rule.class_)
        window_s = float(policy.council(opened.rule.council).ratification.window)
        return ReviewOpened(proposal.id, opened.rule.council, window_s, by_silence)
    if round.purpose is Purpose.SETTLEMENT:
        return _settle(proposal, round, directory)
    contest, votes = proposal.contest(len(proposal.rounds)), round.tally()
    stated = proposal.stated(len(proposal.rounds))
    result = contest.count(votes, stated).result
    if result is Result.WON:
        return _conclude(proposal, round, Ratification.RATIFIED, ReviewBasis.VOTES)
    rejecting = {member for member, vote in votes.items() if vote is Choice.REJECT}
    if contest.carries(rejecting, stated):
        return _conclude(proposal, round, Ratification.REJECTED, ReviewBasis.VOTES)
    to_come = proposal.awaited() - {opened.proposer}
    if result is Result.LOST and not contest.carries(rejecting.union(to_come), stated):
        return _refer(proposal, round, directory, False, "the council is split")
    return None


def at_end_of_window(proposal: Proposal, directory: Directory, now: datetime) -> ReviewReferred | ReviewConcluded:
    """Only the ratifier knows how long quorum was up, but that cannot be longer than the time that has passed."""
    round, review = proposal.open_round, proposal.review
    if not (round and review and round.purpose is Purpose.RATIFICATION and round.deadline):
        raise Error(Code.WRONG_STATE, f"{proposal.id} is not before its council for ratification")
    if now < round.deadline or directory.degraded(review.council):
        raise Error(Code.WRONG_STATE, f"the window of {proposal.id} has not run out with quorum up")
    silent = {each for each in proposal.awaited() - {proposal.opened.proposer} if directory.serves(each)}
    seated = silent.intersection(proposal.opened.roster.members) | silent.intersection(proposal.opened.rule.veto)
    # A policy that has become stricter since the review opened applies to it, and a laxer one does not.
    today = directory.rulebook.policy.classes.silence_ratifies(proposal.opened.rule.class_)
    if not (review.silence_ratifies and today):
        why = "silence does not ratify it"
    elif objectors := proposal.objectors():
        why = f"{', '.join(sorted(objectors))} objected"
    elif failed := round.failures():
        why = f"{', '.join(sorted(failed))} could not judge it"
    elif unaware := seated - round.delivered.keys():
        why = f"the ballot never reached {', '.join(sorted(unaware))}"
    elif not (round.delivered or round.votes):
        why = "the ballot reached nobody"
    else:
        return _conclude(proposal, round, Ratification.RATIFIED, ReviewBasis.SILENCE)
    return _refer(proposal, round, directory, True, f"the window ended, and {why}")


def undo_ending(proposal: Proposal, now: datetime) -> UndoEnded | None:
    """An undo that cannot be run, or whose time is up."""
    opened = proposal.opened
    if proposal.undo is UndoState.DUE and opened.undo_action is None:
        return UndoEnded(proposal.id, UndoState.IMPOSSIBLE, why="the proposal declared no undo")
    if proposal.undo is UndoState.DUE and opened.undo_class is Class.CRITICAL:
        return UndoEnded(proposal.id, UndoState.IMPOSSIBLE, why="its undo is critical, and needs a vote of its own")
    if proposal.restored and proposal.undo in (UndoState.DUE, UndoState.OFFERED):
        return UndoEnded(proposal.id, UndoState.UNKNOWN, why="it may have run before the database was restored")
    if proposal.due_at is None or now < proposal.due_at:
        return None
    if proposal.undo is UndoState.OFFERED:
        return UndoEnded(proposal.id, UndoState.IMPOSSIBLE, why=f"{opened.proposer} did not take the undo in time")
    return UndoEnded(proposal.id, UndoState.UNKNOWN, why=f"{opened.proposer} took the undo, and then went silent")


def _settle(proposal: Proposal, round: Round, directory: Directory) -> Step | None:
    """The first person to approve or reject decides."""
    votes = round.tally()
    for choice, answer in ((Choice.REJECT, Ratification.REJECTED), (Choice.APPROVE, Ratification.RATIFIED)):
        if choice in votes.values():
            return _conclude(proposal, round, answer, ReviewBasis.HUMAN)
    # If nobody is left to answer, today's approvers are asked.
    if not any(map(directory.serves, proposal.awaited())) and _approvers(proposal, directory):
        overdue = proposal.ratification is Ratification.OVERDUE
        return _refer(proposal, round, directory, overdue, "no approver has settled it")
    return None


def _conclude(proposal: Proposal, round: Round, answer: Ratification, basis: ReviewBasis) -> ReviewConcluded:
    ratifiers = sorted(round.approving() - {proposal.opened.proposer}) if answer is Ratification.RATIFIED else []
    return ReviewConcluded(proposal.id, answer, basis, tuple(ratifiers), round.tally())


def _refer(proposal: Proposal, round: Round, directory: Directory, overdue: bool, why: str) -> ReviewReferred:
    return ReviewReferred(proposal.id, _approvers(proposal, directory), overdue, why, round.tally())


def _approvers(proposal: Proposal, directory: Directory) -> tuple[str, ...]:
    opened = proposal.opened
    return tuple(name for name in directory.council(opened.rule.council).approvers if name != opened.proposer)
