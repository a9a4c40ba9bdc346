"""Follows the ledger from Postgres. An announcement on the bus only tells it to look sooner.

A service's position is the one row of its `position` table, and commits with what it writes in reaction.
So those writes happen exactly once. Anything else that it does, such as a request, happens at least once.
"""

from collections.abc import Awaitable, Callable

from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection, Database

_SPAN = 4096

React = Callable[[Connection, list[Stored]], Awaitable[None]]

_ENTRIES = """
SELECT seq, kind, topic, sealed, body FROM journal.entries
WHERE seq >= $1 AND seq < $2 AND (cardinality($3::text[]) = 0 OR kind = ANY($3)) ORDER BY seq
"""


# A sealed entry is left out, so that the lag does not tell when a vote was cast.
_AGE = """
SELECT greatest(extract(epoch FROM now() - (
    SELECT at FROM journal.entries WHERE seq >= next_seq AND NOT sealed ORDER BY seq LIMIT 1
)), 0)::float8 FROM {schema}.position
"""


class Follower:
    def __init__(self, database: Database, schema: str, react: React, kinds: list[str]) -> None:
        self._database = database
        self._react = react
        self._kinds = kinds
        self._lag = f"SELECT next_seq, (SELECT coalesce(max(seq) + 1, 0) FROM journal.entries) FROM {schema}.position"
        self._age = _AGE.format(schema=schema)
        self._move = f"UPDATE {schema}.position SET next_seq = $1"

    async def advance(self) -> bool:
        """Take one step, and tell whether there is more. Of several replicas, one takes each step."""
        async with self._database.connection() as db:
            [(start, head)] = await db.fetch(self._lag)
            if start == head:
                return False
            async with db.transaction():
                return await self.step(db)

    async def lag_s(self, db: Connection) -> float:
        """The age of the oldest entry that it has yet to take in."""
        return float(await db.fetchval(self._age))

    async def step(self, db: Connection) -> bool:
        """The same, in a transaction of the caller's."""
        turn = await db.fetchrow(f"{self._lag} FOR UPDATE SKIP LOCKED")
        if turn is None:
            return False
        start, head = turn
        end = max(start, min(head, start + _SPAN))
        if entries := await db.fetch(_ENTRIES, start, end, self._kinds):
            await self._react(db, [Stored(*entry) for entry in entries])
        await db.execute(self._move, end)
        return bool(end < head)
