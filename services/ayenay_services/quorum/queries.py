"""Quorum's tables, as they are read outside the journal."""

from collections.abc import Iterable, Sequence

from asyncpg import Record

from ayenay.core import limits
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import ReadLog, Workload
from ayenay_services.platform import ids
from ayenay_services.platform.database import Connection
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded.store import UNWATCHED
from ayenay_services.quorum.store import decode_case

_LIKE = str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": "\\\\"})

_INBOX = """
SELECT record FROM quorum.proposals WHERE round_seq IS NOT NULL AND seq > $1 AND $2 = ANY(awaited)
ORDER BY seq LIMIT $3
"""
_LOG = """
SELECT record FROM quorum.proposals
WHERE seq < $1
  AND ($2::text IS NULL OR state = $2) AND ($3::text IS NULL OR execution = $3)
  AND ($4::text IS NULL OR action LIKE $4) AND ($5::text IS NULL OR proposer = $5)
  AND ($6::text IS NULL OR council = $6) AND ($7::timestamptz IS NULL OR opened_at >= $7)
  AND ($8::text IS NULL
       OR $8 = coalesce((SELECT audit FROM quorum.exceptions WHERE exceptions.id = proposals.id), 'proceeded'))
  AND (NOT ($9::text IS NOT NULL OR $10 OR $11) OR EXISTS (
      SELECT FROM quorum.dissent WHERE dissent.seq = proposals.seq AND (to_revisit OR NOT $10) AND (shadow OR NOT $11)
      AND ($9 IS NULL OR EXISTS (SELECT FROM unnest(dissenters) AS name WHERE name LIKE $9))
  ))
ORDER BY seq DESC LIMIT $12
"""
_OVERDUE = f"""
SELECT ARRAY(SELECT id FROM quorum.proposals WHERE due_at <= now() ORDER BY due_at LIMIT $1), (seq, {UNWATCHED})
FROM journal.revision
"""
_HANGING = """
SELECT id, seq FROM quorum.proposals WHERE round_seq IS NOT NULL AND council = ANY($1)
UNION SELECT id, seq FROM quorum.exceptions JOIN quorum.proposals USING (id) WHERE open
ORDER BY seq
"""
_WORKLOAD = """
SELECT count(*) FILTER (WHERE state = 'pending'),
       count(*) FILTER (WHERE state = 'escalated'),
       count(*) FILTER (WHERE state = 'deferred'),
       count(*) FILTER (WHERE state IN ('approved', 'provisional') AND execution = 'unclaimed'),
       count(*) FILTER (WHERE execution = 'claimed'),
       count(*) FILTER (WHERE execution = 'unknown')
FROM quorum.proposals WHERE identity IS NOT NULL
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


async def inbox(db: Connection, member: str, after: int) -> Page:
    return _page(await db.fetch(_INBOX, after, member, limits.PAGE_ROWS), limits.PAGE_ROWS)


async def log(db: Connection, query: ReadLog) -> Page:
    most = min(query.limit, limits.PAGE_ROWS)
    before = 2**62 if query.before is None else query.before
    action = query.action and query.action.translate(_LIKE)
    filters = (query.state, query.execution, action, query.proposer, query.council, query.since, query.audit)
    dissent = (query.dissenter and query.dissenter.translate(_LIKE), query.to_revisit, query.shadow)
    return _page(await db.fetch(_LOG, before, *filters, *dissent, most), most)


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


def _page(rows: Sequence[Record], most: int) -> Page:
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
