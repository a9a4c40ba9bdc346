"""Notes each reply, push and event that reaches a member, for the checker."""

import json

from ayenay import Error
from ayenay.wire import degraded, quorum
from tests.promises.checker.seen import Acknowledged, Claimed, Proposed, Reported, Voted


def note_message(seen, member, message):
    match message:
        case quorum.Decision():
            seen.decision(member, message)
        case quorum.Standing():
            seen.standing(member, message)
        case quorum.Verdict():
            seen.verdict(member, message)
        case quorum.BallotPaper():
            seen.ballot(member, message)


def note_reply(seen, reached, call, reply):
    if isinstance(reply, Error):
        reached[f"refusal: {reply.code}"] += 1
        return
    note_message(seen, call.sender, reply)
    if record := _acknowledged(*call, reply):
        seen.add(record)


def _acknowledged(member, request, reply):
    match request:
        case quorum.Propose():
            return Proposed(member, reply.id, request.action, json.loads(bytes(request.args)), request.key)
        case quorum.CastVote():
            return Voted(member, request.id, request.vote, request.round, request.reason and request.reason.text)
        case quorum.Claim() | degraded.ClaimUndo():
            return Claimed(member, request.id, request.key, isinstance(request, degraded.ClaimUndo))
        case quorum.ReportOutcome():
            return Reported(member, request.id, request.outcome)
        case quorum.Withdraw():
            return Acknowledged(member, request.id, "proposal_withdrawn", {})
        case quorum.Appeal():
            return Acknowledged(member, request.id, "appeal_filed", {"by": member})
        case degraded.BreakGlass():
            return Acknowledged(member, request.id, "glass_broken", {"by": member})
        case degraded.ReportUndo():
            return Acknowledged(member, request.id, "undo_ended", {"by": member, "result": request.result})
    return None
