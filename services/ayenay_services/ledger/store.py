"""The ledger service's SQL."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ayenay.core.merkle import Span
from ayenay.wire.entries import GATEWAY_TOPIC, POLICY_TOPIC, budget_topic, member_topic, mode_topic
from ayenay.wire.words import Attachment
from ayenay_services.ledger.tiles import Tiles, places
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import columns

_ENTRIES = "SELECT seq, kind, topic, sealed, body FROM journal.entries"
_SIZE = "SELECT coalesce(max(seq) + 1, 0) FROM journal.entries"
_TILES = """
SELECT level, index, hashes FROM unnest($1::integer[], $2::bigint[]) AS wanted (level, index)
JOIN ledger.tiles USING (level, index)
"""
_SAVE_TREE = """
WITH saved AS (
    INSERT INTO ledger.tiles SELECT * FROM unnest($3::integer[], $4::bigint[], $5::bytea[])
    ON CONFLICT (level, index) DO UPDATE SET hashes = excluded.hashes
)
UPDATE ledger.checkpoint SET note = $1, handovers = $2
"""
_PAGE_END = """
SELECT coalesce(min(seq), $2) FROM (
    SELECT seq, sum(size) OVER (ORDER BY seq) AS total FROM (
        SELECT seq, octet_length(body) AS size FROM journal.entries WHERE seq >= $1 AND seq < $2
        UNION ALL
        SELECT seq, octet_length(body) FROM journal.attachments WHERE $4 AND seq >= $1 AND seq < $2
    ) AS sizes
) AS totals WHERE total > $3
"""
_SEALED = """
SELECT seq FROM ledger.open_rounds JOIN journal.entries ON topic = id
WHERE sealed AND seq > round_seq AND seq < $1 ORDER BY seq
"""
_ERASED_SINCE = """
SELECT true FROM journal.entries WHERE kind = 'attachment_erased' AND seq >= $1 AND topic = coalesce($2, topic)
"""
# The founding, all entries of some members, and of some other topics the latest entry before each of some moments.
_CONTEXT = f"""
{_ENTRIES} WHERE seq + 0 >= $5 AND seq IN (
    SELECT 0
    UNION SELECT seq FROM journal.entries WHERE topic = ANY($1) AND seq < $2
    UNION SELECT max(seq) FROM unnest($3::bigint[]) AS moment, journal.entries
          WHERE topic = ANY($4) AND seq + 0 < moment GROUP BY moment, topic
)
"""


async def size(db: Connection) -> int:
    """How many entries are committed."""
    return int(await db.fetchval(_SIZE))


async def checkpoint(db: Connection) -> tuple[str | None, list[str], int]:
    """Its note and handovers, and the `size` by now."""
    [(note, handovers, committed)] = await db.fetch(f"SELECT note, handovers, ({_SIZE}) FROM ledger.checkpoint")
    return note, handovers, committed


async def tiles(db: Connection, spans: Iterable[Span]) -> Tiles:
    """A tile only grows, so one that is read later still serves an earlier checkpoint."""
    wanted = columns(places(spans))
    rows = await db.fetch(_TILES, *wanted) if wanted else []
    return Tiles({(level, index): hashes for level, index, hashes in rows})


async def save_tree(db: Connection, tree: Tiles, note: str, handovers: list[str]) -> None:
    await db.execute(_SAVE_TREE, note, handovers, *columns((*place, tree.tiles[place]) for place in tree.changed))


async def page(db: Connection, start: int, end: int, most_bytes: int, with_attachments: bool) -> list[Stored]:
    """Entries from `start` toward `end`: at least one, and then as many as fit."""
    end = min(end, max(start + 1, await db.fetchval(_PAGE_END, start, end, most_bytes, with_attachments)))
    return [Stored(*row) for row in await db.fetch(f"{_ENTRIES} WHERE seq >= $1 AND seq < $2 ORDER BY seq", start, end)]


async def context(db: Connection, members: Iterable[str], council: str, moments: list[int], start: int) -> list[Stored]:
    """What was in force at these moments, as far as it bears on these members and this council, from `start` on."""
    topics = [POLICY_TOPIC, GATEWAY_TOPIC, mode_topic(council), budget_topic(council)]
    rows = await db.fetch(_CONTEXT, list(map(member_topic, members)), max(moments), moments, topics, start)
    return [Stored(*row) for row in rows]


async def attachments(db: Connection, entries: Sequence[Stored]) -> dict[int, tuple[Attachment, ...]]:
    found: dict[int, tuple[Attachment, ...]] = defaultdict(tuple)
    seqs = [entry.seq for entry in entries]
    for seq, salt, body in await db.fetch("SELECT seq, salt, body FROM journal.attachments WHERE seq = ANY($1)", seqs):
        found[seq] += (Attachment(salt, body.decode()),)
    return found


async def still_sealed(db: Connection, entries: Sequence[Stored]) -> set[int]:
    """Which of these entries nobody may read yet. Every way out of this service asks this."""
    topics = list({entry.topic for entry in entries if entry.sealed})
    rows = await db.fetch("SELECT id, round_seq FROM ledger.open_rounds WHERE id = ANY($1)", topics) if topics else []
    began = {row["id"]: row["round_seq"] for row in rows}
    return {entry.seq for entry in entries if entry.sealed and entry.seq > began.get(entry.topic, entry.seq)}


async def all_sealed(db: Connection, before: int) -> list[int]:
    return [row[0] for row in await db.fetch(_SEALED, before)]


async def erased_since(db: Connection, seq: int, id: str | None = None) -> bool:
    return bool(await db.fetchval(_ERASED_SINCE, seq, id))
