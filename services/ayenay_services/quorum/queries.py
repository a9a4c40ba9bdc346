"""Quorum's tables, as they are read outside the journal."""

from collections.abc import Iterable, Sequence

from asyncpg import Record

from ayenay.core import limits
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import ReadInbox, Workload
from ayenay_services.platform import ids
from ayenay_services.platform.database import Connection
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded.store import UNWATCHED
from ayenay_services.quorum.store import decode_case

_INBOX = """
SELECT record FROM quorum.proposals WHERE round_seq IS NOT NULL AND seq > $1 AND $2 = ANY(awaited)
AND proposer = coalesce($4, proposer) AND proposer <> ALL($5)
ORDER BY seq LIMIT $3
"""
# Each proposer's first, then each one's second, and so on. It looks past all that one member can have open.
# Its inner limit is hidden from the planner, as that of LIVE is.
_OVERDUE = f"""
SELECT ARRAY(
    SELECT id FROM (
        SELECT id, proposer, due_at FROM quorum.proposals WHERE due_at <= now()
        ORDER BY due_at LIMIT (SELECT {2 * limits.OPEN_PROPOSALS})
    ) AS due
    ORDER BY row_number() OVER (PARTITION BY proposer ORDER BY due_at), due_at LIMIT $1
), (seq, {UNWATCHED})
FROM journal.revision
"""
_HANGING = """
SELECT id, seq FROM quorum.proposals WHERE round_seq IS NOT NULL AND council = ANY($1)
UNION SELECT id, seq FROM quorum.exceptions JOIN quorum.proposals USING (id) WHERE open
ORDER BY seq
"""
# A limit that the planner cannot see makes it walk the index in order, which marks the entries of closed proposals as
# dead. A bitmap scan would fetch their rows again each time, until a vacuum, and a large table is seldom vacuumed.
LIVE = """(
    SELECT id, seq, council, state, execution, opened_at FROM quorum.proposals WHERE identity IS NOT NULL
    ORDER BY identity LIMIT (SELECT NULL::bigint)
) AS live"""
_WORKLOAD = f"""
SELECT count(*) FILTER (WHERE state = 'pending'),
       count(*) FILTER (WHERE state = 'escalated'),
       count(*) FILTER (WHERE state = 'deferred'),
       count(*) FILTER (WHERE state IN ('approved', 'provisional') AND execution = 'unclaimed'),
       count(*) FILTER (WHERE execution = 'claimed'),
       count(*) FILTER (WHERE execution = 'unknown')
FROM {LIVE}
"""

# The cases of one page, and where the next page starts, if there is one.
Page = tuple[list[Case], int | None]


async def find(db: Connection, prefix: str) -> Case:
    """The one case whose id starts with `prefix`."""
    return decode_case(await ids.find(db, "quorum.proposals", "decision", prefix))


async def cases(db: Connection, ids: Iterable[str]) -> list[Case]:
    return [
        decode_case(row[0])
        for row in await db.fetch("SELECT record FROM quorum.proposals WHERE id = ANY($1)", list(ids))
    ]


async def inbox(db: Connection, member: str, query: ReadInbox) -> Page:
    rows = await db.fetch(_INBOX, query.after, member, limits.PAGE_ROWS, query.proposer, query.without)
    return page(rows, limits.PAGE_ROWS)


async def overdue(db: Connection, most: int) -> tuple[list[str], object]:
    """Some proposals whose time is up, and a value that changes when the directory does, or probing stops or starts."""
    [(ids, revision)] = await db.fetch(_OVERDUE, most)
    return ids, revision


async def hanging_on_the_directory(db: Connection, degraded: list[str]) -> list[str]:
    """The proposals that a change of mode, budget or members may move on, oldest first."""
    return [row[0] for row in await db.fetch(_HANGING, degraded)]


async def workload(db: Connection) -> Workload:
    [row] = await db.fetch(_WORKLOAD)
    return Workload(*row)


def page(rows: Sequence[Record], most: int) -> Page:
    cases: list[Case] = []
    size = 0
    for row in rows:
        cases.append(case := decode_case(row[0]))
        size += case.text_size + len(row[0])
        if size >= limits.PAGE_BYTES or len(cases) == most:
            return cases, case.proposal.seq
    return cases, None


async def summa(db: Connection, prefix: str, proposer: str) -> tuple[str, str]:
    """The id of a consultation and the digest of its summa. Citing shows it to the voters, so only a party may."""
    id, digest, parties = await ids.find(db, "consult.summas", "finished consultation", prefix, "(id, summa, parties)")
    if proposer not in parties:
        raise Error(Code.FORBIDDEN, f"{proposer} had no part in the consultation {id}, and cannot cite it")
    return id, digest
