"""Which of a proposal's events people must hear of at once."""

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import APPEALS
from ayenay.wire import entries
from ayenay.wire.entries import AlertRaised, AnyEvent
from ayenay.wire.words import AppealResult, Class, Purpose

_CALLS = {
    Purpose.VOTE: "waits for a person's vote",
    Purpose.OVERRIDE: "failed its vote, and is escalated to the approvers",
    Purpose.RATIFICATION: "went ahead without its votes, and its review waits for a person's",
    **dict.fromkeys(APPEALS, "is under appeal, and waits for a person's vote"),
}


def alert_for(event: AnyEvent, proposal: Proposal) -> AlertRaised | None:
    opened, id = proposal.opened, proposal.id[:8]
    what, council = _what(proposal), opened.rule.council
    match event:
        case entries.ProvisionalGranted() if opened.rule.class_ is Class.EMERGENCY:
            text = f"Emergency: {what} goes ahead without council {council}, which is degraded."
            return AlertRaised("emergency", council, text, proposal.id)
        case entries.GlassBroken():
            text = f"{event.by} broke the glass: {what} goes ahead without its votes."
            return AlertRaised("emergency", council, text, proposal.id)
        case entries.ReviewReferred():
            text = f"{what} is not ratified: {event.why}. An approver decides with `ayenay ratify {id}`."
            return AlertRaised("needs_a_person", council, text, proposal.id)
        case entries.AppealDecided(result=AppealResult.OVERTURNED, binding=False):
            text = f"{what} was overturned on appeal, after it had been claimed. Nothing has been undone."
            return AlertRaised("needs_a_person", council, text, proposal.id)
        case entries.UndoEnded() if proposal.undo_needs_a_person:
            cause = f": {event.why}" if event.why else ""
            text = f"{what} was rejected, and its undo is {event.result}{cause}. Put it right, then `ayenay undo {id}`."
            return AlertRaised("needs_a_person", council, text, proposal.id)
    return None


def call_for_a_person(proposal: Proposal) -> AlertRaised | None:
    """For a round that has just opened, if agents alone cannot carry it."""
    round = proposal.open_round
    if round is None or not proposal.contest(len(proposal.rounds)).waits_on_a_person:
        return None
    if round.purpose not in _CALLS or round.step > 1:
        return None
    text = f"{_what(proposal)} {_CALLS[round.purpose]}. See `ayenay show {proposal.id[:8]}`, then `ayenay vote`."
    return AlertRaised("needs_a_person", proposal.opened.rule.council, text, proposal.id)


def _what(proposal: Proposal) -> str:
    return f"{proposal.opened.proposer}'s {proposal.opened.action} ({proposal.id[:8]})"
