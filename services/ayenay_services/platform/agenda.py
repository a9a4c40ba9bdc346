"""A table of records that a service carries forward by itself, step by step.

Its columns include `id`, `seq`, `asker`, `parties`, `record`, and `due_at`, which is when the service next looks at
the record, and is null once that has ended.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Generic, TypeVar

import msgspec

from ayenay_services.platform import ids
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece

# A replica that works on a record holds it for this long at a time.
LEASE = timedelta(seconds=4)
PAGE_ROWS = 20
DUE_ROWS = 64

Record = TypeVar("Record")


class Agenda(Generic[Record]):
    def __init__(self, table: str, noun: str, kind: type[Record]) -> None:
        self._table = table
        self._noun = noun
        self.decode = msgspec.json.Decoder(kind).decode

    def to_load(self, ids: Iterable[str], askers: Iterable[str | None]) -> list[Piece]:
        """These records, and the asker of each open record of these members."""
        return [
            (f"ARRAY(SELECT record FROM {self._table} WHERE id = ANY($1))", [list(ids)]),
            (
                f"ARRAY(SELECT asker FROM {self._table} WHERE due_at IS NOT NULL AND asker = ANY($1))",
                [list(filter(None, askers))],
            ),
        ]

    async def find(self, db: Connection, prefix: str) -> Record:
        return self.decode(await ids.find(db, self._table, self._noun, prefix))

    async def page(self, db: Connection, before: int | None, party: str | None, *others: str) -> list[Record]:
        """The newest first, that have any of these parties. With no `party`, everyone's."""
        has = "&&" if party else "@>"
        query = f"SELECT record FROM {self._table} WHERE seq < $1 AND parties {has} $2 ORDER BY seq DESC LIMIT $3"
        rows = await db.fetch(query, 2**62 if before is None else before, [party, *others] if party else [], PAGE_ROWS)
        return [self.decode(record) for (record,) in rows]

    async def take_due(self, db: Connection) -> list[str]:
        query = f"""
        UPDATE {self._table} SET due_at = now() + $1 WHERE id IN (
            SELECT id FROM {self._table} WHERE due_at <= now() ORDER BY due_at LIMIT {DUE_ROWS} FOR UPDATE SKIP LOCKED
        ) RETURNING id
        """
        return [id for (id,) in await db.fetch(query, LEASE)]

    async def put_off(self, db: Connection, ids: list[str], by: timedelta = LEASE) -> None:
        """A row that a batch is writing gets its time from that. To wait for it could deadlock."""
        query = f"""
        UPDATE {self._table} SET due_at = now() + $1 WHERE id IN (
            SELECT id FROM {self._table} WHERE id = ANY($2) AND due_at IS NOT NULL FOR UPDATE SKIP LOCKED
        )
        """
        await db.execute(query, by, ids)
