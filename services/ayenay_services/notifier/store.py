"""The outbox, and the leases on its destinations."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from msgspec import Struct

from ayenay.client import tracing
from ayenay.core import limits
from ayenay.wire.errors import Code, Error
from ayenay.wire.notifier import Letter, Outbox, Suppression
from ayenay_services.platform.database import Connection

# A channel and one of its destinations.
Address = tuple[str, str]

# The destination of a letter whose channel had none.
NOWHERE = ""


class Content(Struct, frozen=True):
    """A member's message, by reference to its attachment, or a notice."""

    kind: str
    title: str
    message: str | None = None
    text_seq: int | None = None
    text_digest: str | None = None
    notice: bytes | None = None


class Lease(Struct, frozen=True):
    channel: str
    destination: str
    holder: str


class Due(Struct, frozen=True):
    """The letter at the head of a queue. Its `text` is None if that was erased."""

    id: int
    title: str
    text: bytes | None
    is_notice: bool
    sent_chars: int
    failures: int
    age: timedelta
    message: str | None


_LETTER = "id, channel, destination, kind, title, message, state, error, failures, queued_at"
_CONTENT = "kind, title, message, text_seq, text_digest, notice"
_ADDRESSES = "(SELECT * FROM unnest($1::text[], $2::text[]))"
_HELD = "(channel, destination, holder) = ($1, $2, $3)"

_REGISTER = """
INSERT INTO notifier.channels
SELECT unnest($1::text[]), (SELECT coalesce(max(seq) + 1, 0) FROM journal.entries) ORDER BY 1 ON CONFLICT DO NOTHING
"""
_ENQUEUE = f"""
INSERT INTO notifier.outbox (channel, destination, state, error, {_CONTENT})
SELECT $1, unnest($2::text[]), $3, $4, $5, $6, $7, $8, $9, $10
"""
_TAKE = f"""
UPDATE notifier.leases SET holder = $3, free_at = now() + $4
WHERE (channel, destination) IN (
    SELECT channel, destination FROM notifier.leases AS lease
    WHERE (channel, destination) IN {_ADDRESSES} AND free_at <= now() AND EXISTS (
        SELECT FROM notifier.outbox
        WHERE state = 'waiting' AND (channel, destination) = (lease.channel, lease.destination)
    )
    FOR UPDATE SKIP LOCKED
)
RETURNING channel, destination, holder
"""
_HEAD = """
SELECT id, title, coalesce(notice, body), notice IS NOT NULL, sent_chars, failures, now() - queued_at, message
FROM notifier.outbox LEFT JOIN journal.attachments ON (seq, digest) = (text_seq, text_digest)
WHERE state = 'waiting' AND channel = $1 AND destination = $2 ORDER BY place LIMIT 1
"""
_RECORD = f"""
WITH held AS (SELECT FROM notifier.leases WHERE {_HELD} FOR UPDATE)
UPDATE notifier.outbox SET (state, sent_chars, failures, error) = ($5, $6, $7, $8) FROM held WHERE id = $4
RETURNING true
"""
_STRAND = f"""
UPDATE notifier.outbox SET state = 'dead', error = 'its destination is no longer in the settings'
WHERE state = 'waiting' AND queued_at < now() - interval '10 min' AND (channel, destination) NOT IN {_ADDRESSES}
"""
_FORGET = """
DELETE FROM notifier.outbox WHERE state IN ('delivered', 'dropped') AND queued_at < now() - interval '7 days'
"""
_REVIVE = """
UPDATE notifier.outbox
SET destination = $2, state = 'waiting', error = NULL, failures = 0, queued_at = now(), place = DEFAULT WHERE id = $1
"""
_COPY = f"""
INSERT INTO notifier.outbox (channel, destination, state, {_CONTENT})
SELECT channel, unnest($2::text[]), 'waiting', {_CONTENT} FROM notifier.outbox WHERE id = $1
"""


def _columns(addresses: Collection[Address]) -> tuple[list[str], list[str]]:
    return [channel for channel, _ in addresses], [destination for _, destination in addresses]


async def register_channels(db: Connection, names: Collection[str]) -> dict[str, int]:
    """Gives the first entry that each channel may hear of."""
    await db.execute(_REGISTER, list(names))
    return {row[0]: row[1] for row in await db.fetch("SELECT name, first_seq FROM notifier.channels")}


async def register_destinations(db: Connection, addresses: Collection[Address]) -> None:
    query = f"INSERT INTO notifier.leases (channel, destination) {_ADDRESSES} ON CONFLICT DO NOTHING"
    await db.execute(query, *_columns(sorted(addresses)))


async def enqueue(db: Connection, channel: str, destinations: Collection[str], content: Content) -> None:
    state, error = ("waiting", None) if destinations else ("dead", "its channel has no destination")
    fields = content.kind, content.title, content.message, content.text_seq, content.text_digest, content.notice
    await db.execute(_ENQUEUE, channel, list(destinations) or [NOWHERE], state, error, *fields)


async def hold_back_leases(db: Connection) -> None:
    """Until this transaction ends, so that a courier that is woken during it sees its letters."""
    await db.execute("LOCK notifier.leases IN SHARE MODE")


async def take(db: Connection, addresses: Collection[Address], holder: str, lease_s: float) -> list[Lease]:
    """Lease those of these destinations that are free and have letters."""
    return [Lease(*row) for row in await db.fetch(_TAKE, *_columns(addresses), holder, timedelta(seconds=lease_s))]


async def renew(db: Connection, lease: Lease, lease_s: float) -> None:
    query = f"UPDATE notifier.leases SET free_at = now() + $4 WHERE {_HELD}"
    await db.execute(query, lease.channel, lease.destination, lease.holder, timedelta(seconds=lease_s))


async def release(db: Connection, lease: Lease, pause_s: float) -> None:
    query = f"UPDATE notifier.leases SET holder = NULL, free_at = now() + $4 WHERE {_HELD}"
    await db.execute(query, lease.channel, lease.destination, lease.holder, timedelta(seconds=pause_s))


async def head(db: Connection, lease: Lease) -> Due | None:
    row = await db.fetchrow(_HEAD, lease.channel, lease.destination)
    return Due(*row) if row else None


async def trace_of(db: Connection, message: str | None) -> str | None:
    """The trace in which a member sent the message. With tracing off, nothing is asked."""
    if message is None or not tracing.enabled():
        return None
    trace: str | None = await db.fetchval("SELECT trace FROM tone.traces WHERE id = $1", message)
    return trace


async def record(
    db: Connection, lease: Lease, id: int, state: str, sent_chars: int, failures: int = 0, error: str | None = None
) -> bool:
    """False if another has the lease by now, and nothing was written."""
    held = lease.channel, lease.destination, lease.holder
    return bool(await db.fetchval(_RECORD, *held, id, state, sent_chars, failures, error))


async def sweep(db: Connection, addresses: Collection[Address]) -> None:
    """A letter for an unknown destination is left for a while, since another replica may know it."""
    await db.execute(_STRAND, *_columns(addresses))
    await db.execute(_FORGET)


async def lock_letter(db: Connection, id: int) -> Letter:
    row = await db.fetchrow(f"SELECT {_LETTER} FROM notifier.outbox WHERE id = $1 FOR UPDATE", id)
    if row is None:
        raise Error(Code.NOT_FOUND, f"there is no letter {id}")
    return Letter(*row)


async def revive(db: Connection, id: int, destinations: Sequence[str]) -> None:
    await db.execute(_REVIVE, id, destinations[0])
    await db.execute(_COPY, id, destinations[1:])


async def drop(db: Connection, id: int) -> None:
    await db.execute("UPDATE notifier.outbox SET state = 'dropped' WHERE id = $1", id)


async def overview(db: Connection, channels: dict[str, list[str]]) -> Outbox:
    letters = f"SELECT {_LETTER} FROM notifier.outbox WHERE state = $1 ORDER BY queued_at, id LIMIT {limits.PAGE_ROWS}"
    suppressed = f"SELECT * FROM notifier.suppressions ORDER BY seq DESC LIMIT {limits.PAGE_ROWS}"
    return Outbox(
        channels,
        {row[0]: row[1] for row in await db.fetch("SELECT state, count(*) FROM notifier.outbox GROUP BY 1")},
        [Letter(*row) for row in await db.fetch(letters, "waiting")],
        [Letter(*row) for row in await db.fetch(letters, "dead")],
        [Suppression(*row) for row in await db.fetch(suppressed)],
    )
