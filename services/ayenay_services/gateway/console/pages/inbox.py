"""All that waits for one person."""

import asyncio

from ayenay.client.ballots import Ballot
from ayenay.wire.quorum import ReadInbox
from ayenay.wire.words import Execution, State
from ayenay_services.gateway.console.visits import Context, Page, Visit, if_available

_LOOKED_AT = 100


async def read(visit: Visit) -> Context:
    me = visit.me
    (page, deferred, unknown, oversight), (questions, held, intents) = await asyncio.gather(
        asyncio.gather(
            # Only as many as are shown, since a ballot that is read counts as delivered.
            me.link.call(ReadInbox()),
            me.log(state=State.DEFERRED, limit=_LOOKED_AT),
            me.log(execution=Execution.UNKNOWN, limit=_LOOKED_AT),
            me.oversight(),
        ),
        asyncio.gather(
            if_available(me.questions()),
            if_available(me.held()),
            if_available(me.intents(limit=_LOOKED_AT, waiting=True)),
        ),
    )
    ballots = [Ballot.read(paper) for paper in page.ballots]
    on_a_ballot = {ballot.id for ballot in ballots}
    parts = {"questions": questions, "held messages": held, "intents": intents}
    return {
        "ballots": sorted(ballots, key=lambda ballot: (ballot.deadline is None, ballot.deadline)),
        "more": page.next is not None,
        "questions": questions or [],
        "held": held or [],
        "intents": intents or [],
        "deferred": [each for each in deferred if me.name in each.roster.approvers and each.id not in on_a_ballot],
        "unknown": [each for each in unknown if not each.withheld],
        "undos": [
            each
            for each in oversight.unsettled
            if each.waits_for == "person" and each.undo and each.id not in on_a_ballot
        ],
        "degraded": list(oversight.budgets),
        "freezes": oversight.freezes,
        "missing": [name for name, part in parts.items() if part is None],
    }


PAGES = [Page("/", "inbox", read)]
