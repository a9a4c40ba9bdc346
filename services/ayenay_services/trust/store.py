"""The trust service's tables."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import msgspec

from ayenay.core.directory import Directory
from ayenay_services.platform.batch import Batch, Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, columns, write
from ayenay_services.trust.rules import Account, Books, Moved, Result

_PAGE_ENTRIES = 200

_encode = msgspec.json.Encoder().encode
_decode_account = msgspec.json.Decoder(Account).decode
_decode_result = msgspec.json.Decoder(Result).decode
_decode_moves = msgspec.json.Decoder(list[Moved]).decode

_THREADS = "SELECT (seq, kind, topic, sealed, body) FROM journal.entries WHERE topic = ANY($1)"
_AFFINITIES = """
SELECT action, member, weight FROM unnest($1::text[], $2::text[]) AS wanted (action, member)
JOIN trust.affinities USING (action, member)
"""
_SAVE_ACCOUNTS = """
INSERT INTO trust.accounts
SELECT * FROM unnest($1::text[], $2::float8[], $3::float8[], $4::float8[], $5::float8[], $6::integer[], $7::integer[],
                     $8::bytea[])
ON CONFLICT (member) DO UPDATE SET (alpha, beta, day, weight, record)
    = (excluded.alpha, excluded.beta, excluded.day, excluded.weight, excluded.record)
"""
_SAVE_RESULTS = """
INSERT INTO trust.results SELECT * FROM unnest($1::text[], $2::bytea[])
ON CONFLICT (proposal) DO UPDATE SET record = excluded.record
"""
_SAVE_AFFINITIES = """
INSERT INTO trust.affinities SELECT * FROM unnest($1::text[], $2::text[], $3::float8[])
ON CONFLICT (action, member) DO UPDATE SET weight = excluded.weight
"""
_SAVE_CHANGES = "INSERT INTO trust.changes SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[])"
_SAVE_BREAKER = "UPDATE trust.position SET breaker_until = $1"
_CHANGES = "SELECT seq, record FROM trust.changes WHERE member = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3"
_STATUS = """
SELECT now, CASE WHEN breaker_until > now THEN breaker_until END, next_seq, EXISTS (SELECT FROM trust.rebuild)
FROM trust.position, trust.clock
"""
_FORGET = """
UPDATE trust.position SET next_seq = 0, breaker_until = NULL;
DELETE FROM trust.accounts; DELETE FROM trust.results; DELETE FROM trust.changes; DELETE FROM trust.affinities;
"""

Threads = dict[str, list[Stored]]


class HindsightStore:
    """The journal's store. Hindsight is an entry alone, judged on its proposal's entries."""

    def to_load(self, wants: list[str], directory: Directory) -> list[Piece]:
        return [(f"ARRAY({_THREADS})", [wants])]

    def state(self, batch: Batch, loaded: Sequence[Any]) -> tuple[Batch, Threads]:
        return batch, _by_topic(loaded[0])

    def to_save(self, state: tuple[Batch, Threads]) -> list[Piece]:
        return []


async def threads(db: Connection, ids: Collection[str]) -> Threads:
    return _by_topic(await db.fetchval(f"SELECT ARRAY({_THREADS})", list(ids)))


def _by_topic(rows: Sequence[Any]) -> Threads:
    found: Threads = defaultdict(list)
    for row in sorted(rows):
        found[row[2]].append(Stored(*row))
    return found


async def accounts(db: Connection) -> dict[str, Account]:
    rows = await db.fetch("SELECT member, record FROM trust.accounts")
    return {member: _decode_account(record) for member, record in rows}


async def load(db: Connection, proposals: Collection[str], pairs: Collection[tuple[str, str]]) -> Books:
    """`pairs` are of an action and a member."""
    results = await db.fetch("SELECT proposal, record FROM trust.results WHERE proposal = ANY($1)", list(proposals))
    weights = await db.fetch(_AFFINITIES, *columns(pairs)) if pairs else []
    return Books(
        await accounts(db),
        await db.fetchval("SELECT breaker_until FROM trust.position"),
        {proposal: _decode_result(record) for proposal, record in results},
        {(action, member): weight for action, member, weight in weights},
    )


async def save(db: Connection, books: Books) -> None:
    touched = ((name, books.accounts[name]) for name in books.touched)
    rows = (
        (name, *each.trust.prior, each.trust.alpha, each.trust.beta, each.trust.day, each.record.weight, _encode(each))
        for name, each in touched
    )
    pieces: list[Piece] = [
        (_SAVE_BREAKER, [books.breaker_until]),
        (_SAVE_ACCOUNTS, columns(rows)),
        (_SAVE_RESULTS, columns((id, _encode(result)) for id, result in books.results.items())),
        (_SAVE_AFFINITIES, columns((*pair, weight) for pair, weight in books.affinities.items())),
        (_SAVE_CHANGES, columns((*place, _encode(moves)) for place, moves in books.moves.items())),
    ]
    sql, values = write(pieces, "SELECT")
    await db.execute(sql, *values)


async def status(db: Connection) -> tuple[datetime, datetime | None, int, bool]:
    """The ledger's time, the end of the breaker if it is open, the position, and whether a rebuild is due."""
    [(now, breaker_until, next_seq, rebuilding)] = await db.fetch(_STATUS)
    return now, breaker_until, next_seq, rebuilding


async def affinities(db: Connection) -> dict[str, dict[str, float]]:
    by_member: dict[str, dict[str, float]] = defaultdict(dict)
    for action, member, weight in await db.fetch("SELECT action, member, weight FROM trust.affinities ORDER BY 1"):
        by_member[member][action] = weight
    return by_member


async def changes(db: Connection, member: str, before: int) -> tuple[list[Moved], int | None]:
    """A page from old to new, and its first entry if there are older ones."""
    rows = await db.fetch(_CHANGES, member, before, _PAGE_ENTRIES + 1)
    page = rows[:_PAGE_ENTRIES][::-1]
    moves = [move for _, record in page for move in _decode_moves(record)]
    return moves, page[0]["seq"] if len(rows) > _PAGE_ENTRIES else None


async def want_rebuild(db: Connection) -> None:
    await db.execute("INSERT INTO trust.rebuild VALUES (true) ON CONFLICT DO NOTHING")


async def begin_rebuild(db: Connection) -> bool:
    """If one is wanted and no replica is at it, empty the books, and hold off the followers until the commit."""
    if not await db.fetchval("SELECT wanted FROM trust.rebuild FOR UPDATE SKIP LOCKED"):
        return False
    await db.execute(_FORGET)
    return True


async def end_rebuild(db: Connection) -> None:
    await db.execute("DELETE FROM trust.rebuild")
