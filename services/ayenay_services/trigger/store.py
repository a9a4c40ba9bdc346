"""The trigger service's tables."""

from datetime import timedelta

from ayenay_services.platform.database import Connection
from ayenay_services.trigger.rules import Occasion

_NOTE_FAILURE = """
WITH old AS (DELETE FROM trigger.failures WHERE source = $2 AND at <= $3::timestamptz - $4::interval)
INSERT INTO trigger.failures VALUES ($1, $2, $3) ON CONFLICT DO NOTHING
"""
_COUNT_FAILURES = "SELECT count(*) FROM (SELECT FROM trigger.failures WHERE source = $1 AND at > $2 LIMIT $3) AS recent"
_LOCK = """
INSERT INTO trigger.raised VALUES ($1, $2, '-infinity')
ON CONFLICT (trigger, subject) DO UPDATE SET subject = excluded.subject
RETURNING CASE WHEN at > $3 THEN proposal END
"""


async def count_failure(db: Connection, occasion: Occasion, within_s: float, most: int) -> int:
    """How many failures the source has had lately, this one included."""
    within = timedelta(seconds=within_s)
    await db.execute(_NOTE_FAILURE, occasion.cause, occasion.subject, occasion.at, within)
    return int(await db.fetchval(_COUNT_FAILURES, occasion.subject, occasion.at - within, most))


async def lock(db: Connection, occasion: Occasion, window_s: float) -> str | None:
    """Holds this trigger and subject to the transaction's end. Gives the proposal that covers them, if any."""
    since = occasion.at - timedelta(seconds=window_s)
    proposal: str | None = await db.fetchval(_LOCK, occasion.trigger, occasion.subject, since)
    return proposal


async def note_raised(db: Connection, occasion: Occasion, proposal: str) -> None:
    query = "UPDATE trigger.raised SET (at, proposal) = ($3, $4) WHERE trigger = $1 AND subject = $2"
    await db.execute(query, occasion.trigger, occasion.subject, occasion.at, proposal)
