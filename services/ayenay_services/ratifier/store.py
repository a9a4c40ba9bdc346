"""The ratifier's table, and the views that it reads beside it."""

from datetime import datetime

from ayenay_services.platform.database import Connection
from ayenay_services.ratifier.rules import Unsettled

_UNSETTLED = """
SELECT id, council, proposer, claim_seq, waits_for, undo, window_s, ruled_at, coalesce(quorum_is_up, false),
       left_s, ticked_at
FROM quorum.unsettled LEFT JOIN health.reach USING (council) LEFT JOIN ratifier.windows USING (id)
"""
_SAVE = """
WITH ended AS (DELETE FROM ratifier.windows WHERE id <> ALL($1))
INSERT INTO ratifier.windows SELECT *, $3 FROM unnest($1::text[], $2::float8[])
ON CONFLICT (id) DO UPDATE SET (left_s, ticked_at) = (excluded.left_s, excluded.ticked_at)
"""


async def has_work(db: Connection) -> bool:
    query = """
    SELECT EXISTS (SELECT FROM quorum.unsettled WHERE waits_for IN ('council', 'silence', 'undo'))
        OR EXISTS (SELECT FROM ratifier.windows)
    """
    return bool(await db.fetchval(query))


async def lock_and_read(db: Connection) -> tuple[list[Unsettled], datetime]:
    """Inside a transaction, so that replicas count no time twice."""
    await db.execute("LOCK ratifier.windows IN EXCLUSIVE MODE")
    return [Unsettled(*row) for row in await db.fetch(_UNSETTLED)], await db.fetchval("SELECT clock_timestamp()")


async def save_windows(db: Connection, left_s: dict[str, float], now: datetime) -> None:
    await db.execute(_SAVE, list(left_s), list(left_s.values()), now)
