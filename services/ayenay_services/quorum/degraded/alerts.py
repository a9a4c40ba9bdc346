"""Which of a proposal's events people must hear of at once."""

from ayenay.core.procedures.proposal import Proposal
from ayenay.wire import entries
from ayenay.wire.entries import AlertRaised, AnyEvent
from ayenay.wire.words import AppealResult, Class


def alert_for(event: AnyEvent, proposal: Proposal) -> AlertRaised | None:
    opened, id = proposal.opened, proposal.id[:8]
    what, council = f"{opened.proposer}'s {opened.action} ({id})", opened.rule.council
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
