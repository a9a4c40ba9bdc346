"""How a deliberation stands: one sealed round, or several in which members answer each other."""

from enum import Enum

from ayenay.core.procedures import proof
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import Round
from ayenay.core.procedures.tally import Result
from ayenay.wire.words import Choice


class Ending(Enum):
    WON = "won"
    LOST = "lost"
    TIMED_OUT = "timed out"
    NO_CONSENSUS = "no consensus"
    ANOTHER_ROUND = "another round"


def ending(proposal: Proposal, round: Round, overdue: bool) -> tuple[Ending, str] | None:
    """How the open round ends, and why. None while it goes on."""
    contest, votes = proposal.contest(len(proposal.rounds)), round.tally()
    stated = proposal.stated(len(proposal.rounds))
    if round.bound is None:
        tally = contest.count(votes, stated)
        # A round with nobody to ask is lost from the start, but nobody has rejected anything in it.
        if tally.result is not Result.PENDING and (votes or not overdue):
            return Ending.WON if tally.result is Result.WON else Ending.LOST, tally.why
        return (Ending.TIMED_OUT, f"the deadline passed, and {tally.why}") if overdue else None
    rule, members = contest.terms, contest.roster.members
    approving = (
        proof.deliberated(proposal, round.approving(), len(proposal.rounds)) if rule.proof else round.approving()
    )
    lacking = contest.shortfall(approving, stated)
    if round.step >= rule.min_rounds:
        if lacking is None:
            return Ending.WON, f"approved in round {round.step} by {', '.join(sorted(approving | contest.consented))}"
        against = sorted(member for member in members if votes.get(member) is Choice.REJECT)
        # Under a low threshold, the rest may yet approve.
        if contest.carries(set(against), stated) and contest.count(votes, stated).result is Result.LOST:
            return Ending.LOST, f"rejected in round {round.step} by {', '.join(against)}"
    # The next round needs every member's reasons, so one that decides nothing waits for them all.
    if proposal.awaited() and not overdue:
        return None
    if round.step < rule.rounds:
        return Ending.ANOTHER_ROUND, ""
    shown = ", each having deliberated" if rule.proof else ""
    return Ending.NO_CONSENSUS, f"{rule.rounds} rounds brought no consensus: it needs {lacking}{shown}"
