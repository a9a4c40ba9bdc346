"""The decisions on record, and the checkpoint that covers them."""

import asyncio
from urllib.parse import urlencode

from ayenay.core.checkpoints import Checkpoint
from ayenay.wire.quorum import ReadLog
from ayenay.wire.words import Key, Seq, State
from ayenay_services.gateway.console.visits import Context, Page, Visit, if_available

_ROWS = 25


async def decisions(visit: Visit) -> Context:
    me, filters = visit.me, {name: visit.query.get(name, "") for name in ("state", "action", "dissent")}
    query = ReadLog(
        state=visit.field("state", State | None),
        action=visit.field("action", Key | None),
        dissenter="*" if filters["dissent"] else None,
        before=visit.field("before", Seq | None),
        limit=_ROWS,
    )
    page, head = await asyncio.gather(me.link.call(query), if_available(me.checkpoint()))
    return {
        "decisions": page.decisions,
        "filters": filters,
        "states": list(State),
        "older": page.next is not None and urlencode({**filters, "before": page.next}),
        "head": head and {"size": Checkpoint.unchecked(head.checkpoint).size, "note": head.checkpoint},
    }


# The ledger grows with each sealed vote, so a live count of its entries would show when one is cast.
PAGES = [Page("/ledger", "ledger", decisions, live=False)]
