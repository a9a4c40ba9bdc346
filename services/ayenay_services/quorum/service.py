"""Puts quorum's features together, and runs its timer."""

import asyncio
from functools import partial

from ayenay_services.platform.runtime import Runtime
from ayenay_services.quorum import queries
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.grants.service import Grants
from ayenay_services.quorum.proposals.service import Proposals
from ayenay_services.quorum.records import Records
from ayenay_services.quorum.voting.service import Voting

_TIMER_S = 0.25
_TIMER_BATCH = 256


async def wire_up(runtime: Runtime) -> None:
    desk = Desk(runtime)
    Proposals(desk)
    Voting(desk)
    Grants(desk)
    Records(runtime)

    async def settle_overdue() -> bool:
        """Deadlines are rows. Every replica looks at them, and the journal lets only one act."""
        async with runtime.reads.connection() as db:
            ids = await queries.overdue(db, _TIMER_BATCH)
        await asyncio.gather(*(desk.journal.submit(id, partial(Docket.case, id=id)) for id in ids))
        return len(ids) == _TIMER_BATCH

    runtime.every(_TIMER_S, settle_overdue)
