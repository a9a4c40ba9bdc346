"""What people may do about an outage, and the steps of an undo."""

from datetime import datetime, timedelta
from typing import Literal

from ayenay.core.directory import Directory
from ayenay.core.names import ACTION
from ayenay.core.policy.document import check_pattern
from ayenay.core.procedures import admission, lazy
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.states import UNDER_REVIEW, UNDO_UNDER_WAY
from ayenay.wire.degraded import BreakGlass, ExtendBudget, Freeze, ReportUndo
from ayenay.wire.entries import BudgetExtended, FreezeSet, GlassBroken, UndoClaimed, UndoEnded, UndoOffered
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Purpose, Ratification, UndoState

WaitsFor = Literal["restoration", "council", "person", "undo", "outcome", "silence"]


def break_glass(
    proposal: Proposal, directory: Directory, by: str, request: BreakGlass, reason: str
) -> GlassBroken | None:
    if request.proposal != proposal.digest:
        raise Error(Code.BAD_SIGNATURE, f"it signs another proposal than {proposal.id}")
    event = GlassBroken(proposal.id, by, request.round, reason, request.key, request.signature, request.attested)
    if event == proposal.exception:
        return None
    admission.check_break_glass(proposal, event, directory)
    return event


def freeze(directory: Directory, now: datetime, by: str, request: Freeze) -> FreezeSet:
    try:
        check_pattern("the pattern", request.pattern, ACTION, "action name")
    except ValueError as error:
        raise Error(Code.BAD_NAME, str(error)) from None
    event = FreezeSet(
        request.pattern, now + timedelta(seconds=request.for_s) if request.for_s else None, by, request.note
    )
    directory.check_change(event)
    if not request.for_s and request.pattern not in directory.freezes:
        raise Error(Code.NOT_FOUND, f"there is no freeze of exactly {request.pattern}; `ayenay status` lists them")
    return event


def extend(directory: Directory, by: str, request: ExtendBudget) -> BudgetExtended:
    episode = directory.degraded(request.council)
    if episode is None or episode.episode != request.episode:
        raise Error(Code.WRONG_STATE, f"council {request.council} is not in that episode of degraded mode")
    decisions, time_s = directory.extension(episode)
    decisions, time_s = max(decisions, request.decisions), max(time_s, request.time_s)
    directory.check_change(
        event := BudgetExtended(request.council, request.episode, decisions, time_s, by, request.note)
    )
    return event


def offer_undo(proposal: Proposal) -> UndoOffered | None:
    return UndoOffered(proposal.id) if proposal.allows(UndoOffered) else None


def claim_undo(proposal: Proposal, directory: Directory, now: datetime, member: str, key: str) -> UndoClaimed | None:
    admission.require_proposer(proposal, member, "undo it")
    if proposal.undo is UndoState.CLAIMED and proposal.undo_claim == key:
        return None
    admission.check_undo_claim(proposal, event := UndoClaimed(proposal.id, member, key), directory, now)
    return event


def report_undo(
    proposal: Proposal, directory: Directory, by: str, request: ReportUndo, detail: str | None
) -> UndoEnded | None:
    event, last = UndoEnded(proposal.id, UndoState(request.result), by, "", detail, request.settles), proposal.undo_end
    if last and (last.result, last.by, last.settles) == (event.result, by, event.settles):
        return None
    admission.check_undo_report(proposal, event, directory)
    return event


def waits_for(proposal: Proposal) -> WaitsFor | None:
    """What stands between a decision that goes ahead without its votes, and its being settled."""
    round = proposal.open_round
    if round and round.purpose is Purpose.LAZY:
        return None if lazy.undelivered(proposal, round) else "silence"
    if proposal.ratification in UNDER_REVIEW:
        return "restoration" if round is None else "council" if round.purpose is Purpose.RATIFICATION else "person"
    if proposal.undo in UNDO_UNDER_WAY:
        return "undo"
    if proposal.undo_needs_a_person:
        return "person"
    return "outcome" if proposal.ratification is Ratification.REJECTED and proposal.live else None
