"""Rounds that bind nothing: in shadow mode, to score what was done, and on a review date."""

from datetime import datetime

from ayenay.core.procedures.deliberation import Ending, ending
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import ADVISORY
from ayenay.wire.entries import AdviceGiven, DecisionRevisited
from ayenay.wire.words import Procedure, State

_WOULD_BE = {Ending.WON: State.APPROVED, Ending.LOST: State.REJECTED, Ending.TIMED_OUT: State.EXPIRED}


def next_step(proposal: Proposal, now: datetime) -> AdviceGiven | DecisionRevisited | None:
    round = proposal.open_round
    if round is None:
        if proposal.revisit_at is None or now < proposal.revisit_at:
            return None
        due = (member for member, date in proposal.review_dates.items() if date <= now.timestamp())
        return DecisionRevisited(proposal.id, tuple(sorted(due)))
    if round.purpose not in ADVISORY:
        return None
    if proposal.opened.rule.procedure is Procedure.DENY:
        return AdviceGiven(proposal.id, State.REJECTED, {})
    ended = ending(proposal, round, round.deadline is not None and now >= round.deadline)
    return AdviceGiven(proposal.id, _WOULD_BE[ended[0]], round.tally()) if ended else None
