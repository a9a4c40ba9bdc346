"""One decision, and what a person can do about it."""

import asyncio
from datetime import UTC, datetime
from typing import Literal

import msgspec
from litestar import Response

from ayenay.client.ballots import Ballot, Vote, send_signed
from ayenay.core.describing import short
from ayenay.core.procedures.rounds import APPEALS
from ayenay.verify.story import moments
from ayenay.wire.entries import decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import ReadHistory
from ayenay.wire.quorum import Decision, ShowBallot
from ayenay.wire.words import Choice, Purpose, Ratification
from ayenay_services.gateway.console.visits import Context, Page, Visit, if_available, unless_refused
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.threads import fold_decoded

_REVIEWS = (Purpose.RATIFICATION, Purpose.SETTLEMENT)
_NOT_THEIRS = (Code.NOT_ON_COUNCIL, Code.FORBIDDEN, Code.WRONG_STATE)


async def read(visit: Visit) -> Context:
    me = visit.me
    decision = await me.decision(visit.id)
    ballot, glass, timeline, oversight = await asyncio.gather(
        unless_refused(me.ballot(decision.id), *_NOT_THEIRS),
        unless_refused(_as_approver(visit), *_NOT_THEIRS) if decision.undecided else asyncio.sleep(0),
        asyncio.sleep(0) if decision.withheld else if_available(_timeline(visit, decision)),
        me.oversight() if decision.undo_state else asyncio.sleep(0),
    )
    own = ballot and next((v for v in decision.votes if (v.member, v.round) == (me.name, ballot.round)), None)
    left_to_people = [each.id for each in oversight.unsettled if each.waits_for == "person"] if oversight else []
    return {
        "decision": decision,
        # What is shown comes from the very bytes whose digest the form carries.
        "asked": ballot or glass or decision,
        "ballot": ballot if ballot and not own and _is_open(ballot, decision) else None,
        "objections": ballot.objections if ballot else [],
        "reviewing": bool(ballot and ballot.purpose in _REVIEWS),
        "own": own,
        "glass": None if decision.automatic else glass,
        "undo_is_open": decision.id in left_to_people,
        "timeline": timeline,
    }


def _is_open(ballot: Ballot, decision: Decision) -> bool:
    """Whether to offer the form. Quorum judges the vote itself."""
    if ballot.round != decision.round:
        return False
    if ballot.purpose in _REVIEWS:
        return decision.ratification in (Ratification.PENDING, Ratification.OVERDUE)
    if ballot.purpose in APPEALS:
        return decision.forum is not None
    if ballot.purpose in (Purpose.SHADOW, Purpose.SCORE, Purpose.REVISIT):
        unsealed = any(vote.round == ballot.round for vote in decision.votes)
        return not unsealed and (ballot.deadline is None or ballot.deadline > datetime.now(UTC))
    return decision.undecided


async def _as_approver(visit: Visit) -> Ballot:
    return Ballot.read(await visit.me.link.call(ShowBallot(visit.id, as_approver=True)))


async def _timeline(visit: Visit, decision: Decision) -> list[tuple[datetime, str]]:
    """As it is on record, with nothing verified. The texts are left out, since the page quotes them apart."""
    bodies = await visit.me.link.call(ReadHistory(decision.id))
    history = [decode_entry(bytes(body)) for body in bodies]
    thread = [entry for entry in history if entry.event.topic == decision.id]
    return moments(fold_decoded(thread, bytes(bodies[0]), decision.id), history, lambda _lead, _digest: "")


def _as_shown(visit: Visit, ballot: Ballot) -> Ballot:
    if (visit.field("digest", str), visit.field("round", int)) != (ballot.digest, ballot.round):
        raise Error(Code.WRONG_STATE, f"{short(ballot.id)} has moved on since that page was shown; read it again")
    return ballot


async def vote(visit: Visit) -> None:
    ballot = _as_shown(visit, await visit.me.ballot(visit.id))
    replies = {point: text for point in ballot.points if (text := visit.text(f"reply-{point}"))}
    choice, confidence = visit.field("vote", Choice), visit.field("confidence", float | None)
    await visit.me.cast(ballot, Vote(choice, visit.text("reason"), confidence, visit.text("position"), None, replies))


async def break_glass(visit: Visit) -> None:
    ballot, reason, link = _as_shown(visit, await _as_approver(visit)), visit.field("why", str), visit.me.link
    await send_signed(link, lambda redacted: ballot.break_glass(redacted.get("reason", reason), link.credentials))


async def outcome(visit: Visit) -> None:
    await visit.me.outcome(
        visit.id, visit.field("outcome", Literal["succeeded", "failed"]), detail=visit.text("detail")
    )


async def undo(visit: Visit) -> None:
    result = visit.field("result", Literal["done", "failed", "impossible"])
    await visit.me.settle_undo(visit.id, result, detail=visit.text("detail"))


async def receipt(visit: Visit) -> Response[bytes]:
    made = await visit.me.receipt(visit.id)
    saved_as = {"content-disposition": f'attachment; filename="receipt-{short(made.decision["id"])}.json"'}
    return Response(msgspec.json.format(encode(made)), media_type="application/json", headers=saved_as)


PAGES = [
    Page(
        "/decisions/{id:str}",
        "decision",
        read,
        {"vote": vote, "break-glass": break_glass, "outcome": outcome, "undo": undo},
    ),
    Page("/decisions/{id:str}/receipt", "", receipt, live=False),
]
