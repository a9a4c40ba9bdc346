"""After a restore: closes all that may have gone on in the part of history that was lost."""

import asyncio
from functools import partial

from msgspec import Struct

from ayenay.wire.entries import AlertRaised, RestoreRecorded
from ayenay.wire.words import Execution
from ayenay_services.platform.database import Database
from ayenay_services.platform.directories import Directories
from ayenay_services.platform.journal import Journal
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.store import QuorumStore

_OPEN = "SELECT DISTINCT id FROM quorum.open_proposals"


class Closed(Struct):
    """Proposals by what became of them. `in_review` went ahead without their votes, and may have been undone."""

    expired: list[str] = []
    unknown: list[str] = []
    in_review: list[str] = []


async def close_open_work(database: Database) -> Closed:
    """Safe to repeat."""
    journal, closed = Journal(database, Directories(), QuorumStore()), Closed()
    async with database.connection() as db:
        ids = sorted(row[0] for row in await db.fetch(_OPEN))
        size = await db.fetchval("SELECT coalesce(max(seq) + 1, 0) FROM journal.entries")
    fates = await asyncio.gather(*(journal.submit(id, partial(_close, id=id)) for id in ids))
    for id, fate in zip(ids, fates, strict=True):
        if fate:
            getattr(closed, fate).append(id)
    text = (
        f"The database was restored to its first {size:,} entries, and what came later is lost."
        f" Proposals expired: {len(closed.expired):,}. Grants that may have run: {len(closed.unknown):,}."
        " Repeat any later revocation, freeze or change of policy."
    )
    if size:
        await journal.submit(None, lambda docket: docket.batch.append(AlertRaised("needs_a_person", "", text)))
    return closed


def _close(docket: Docket, id: str) -> str | None:
    # A grant whose time has run out since the backup may have been claimed before it did.
    case = docket.as_stored(id)
    proposal = case.proposal
    if not proposal.at_risk_in_a_restore:
        return None
    was_unclaimed = proposal.execution is Execution.UNCLAIMED
    docket.record(case, RestoreRecorded(id))
    if not was_unclaimed:
        return "in_review"
    return "unknown" if proposal.execution is Execution.UNKNOWN else "expired"
