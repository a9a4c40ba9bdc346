"""Lazy consensus: approved after a window in which every member had its ballot, and none objected."""

from datetime import datetime

from ayenay.core.directory import Directory
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import Round
from ayenay.wire.entries import VerdictReached, VoteResumed
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Basis, State


def call_to_vote(proposal: Proposal, round: Round, directory: Directory) -> VoteResumed | None:
    """What ends the presumption of consent, and so turns it into an active vote."""
    if objectors := proposal.objectors():
        cause = f"{', '.join(sorted(objectors))} objected"
    elif proposal.opened.objected_to:
        cause = "an earlier proposal of it failed over an objection"
    elif failed := round.failures():
        cause = f"{', '.join(sorted(failed))} could not judge it"
    elif gone := [member for member in proposal.awaited() - round.delivered.keys() if not directory.serves(member)]:
        cause = f"the ballot can no longer reach {', '.join(sorted(gone))}"
    else:
        return None
    return VoteResumed(proposal.id, f"{cause}, so it takes an active vote", active=True)


def undelivered(proposal: Proposal, round: Round) -> set[str]:
    """A proposer is given no ballot, so one that crashed before it signed its own vote is not waited for."""
    return set(proposal.awaited() - round.delivered.keys()) - {proposal.opened.proposer}


def at_end_of_window(proposal: Proposal, round: Round, directory: Directory, now: datetime) -> VerdictReached:
    """Only the ratifier knows how long quorum was up, but that cannot be longer than the time since delivery."""
    running = not (undelivered(proposal, round) or directory.degraded(proposal.opened.rule.council))
    if not running or round.deadline is None or now < round.deadline:
        raise Error(Code.WRONG_STATE, f"the window of {proposal.id} has not run out, with its ballots delivered")
    return VerdictReached(
        proposal.id, State.APPROVED, Basis.SILENCE, "nobody objected within the window", round.tally()
    )
