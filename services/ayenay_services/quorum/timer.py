"""Moves on the proposals that no member touches. Every replica looks, and the journal lets only one act."""

import asyncio
from functools import partial

from ayenay_services.platform.turns import LONG_TURN, then_rest
from ayenay_services.quorum import queries
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket

_EVERY_S = 0.25
_AT_ONCE = 256


class Timer:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        # A replica that starts has looked at nothing, which also covers one that died halfway through.
        self._looked_at: object = None
        desk.runtime.poll(_EVERY_S, self.tick)

    async def tick(self) -> bool:
        async with self._desk.runtime.reads.connection() as db:
            overdue, revision = await queries.overdue(db, _AT_ONCE)
        await self._catch_up(overdue)
        if revision != self._looked_at:
            async with self._desk.runtime.reading() as (db, directory):
                ids = await queries.hanging_on_the_directory(db, list(filter(directory.degraded, directory.modes)))
            await self._catch_up(ids)
            self._looked_at = revision
        return len(overdue) == _AT_ONCE

    async def _catch_up(self, ids: list[str]) -> None:
        """Many at once are a backlog like any other, and give way to a member that waits."""
        while ids:
            crowded = len(ids) > LONG_TURN and self._desk.runtime.bus.company.anyone_quiet()
            size = LONG_TURN if crowded else _AT_ONCE
            turn, ids = self._submit(ids[:size]), ids[size:]
            await (then_rest(turn) if crowded else turn)

    async def _submit(self, ids: list[str]) -> None:
        await asyncio.gather(*(self._desk.journal.submit(id, partial(Docket.case, id=id)) for id in ids))
