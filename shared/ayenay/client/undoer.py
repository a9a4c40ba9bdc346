"""Runs the undo of a member's provisional decisions that their council has rejected."""

import asyncio
import secrets
from collections.abc import Callable

from ayenay.client.broker import log
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S, as_async, keep_reading
from ayenay.wire.degraded import UNDO_TOPIC, ClaimUndo, ListUndos, ReportUndo, UndoTask
from ayenay.wire.errors import Code, Error

UndoHandler = Callable[[UndoTask], object]


class Impossible(Exception):
    """Raised by an undo handler that has changed nothing, because the action cannot be undone. Say why."""


class Undoer:
    def __init__(self, link: Link, handler: UndoHandler) -> None:
        self._link = link
        self._handler = as_async(handler)

    async def run(self) -> None:
        stale = asyncio.Event()
        await keep_reading(self._link, UNDO_TOPIC, lambda *_: stale.set(), stale, self._reread)

    async def _reread(self) -> None:
        for id in await self._link.call(ListUndos()):
            try:
                task = await self._link.call(ClaimUndo(id, secrets.token_hex(16)))
            except Error as error:
                # Another process of the same member got there first.
                if error.code == Code.ALREADY_CLAIMED:
                    continue
                raise
            await self._link.call(await self._undo(task), DELIVERY_S)

    async def _undo(self, task: UndoTask) -> ReportUndo:
        try:
            await self._handler(task)
        except Impossible as error:
            return ReportUndo(task.id, "impossible", str(error)[:1000] or None)
        except Exception as error:
            log.exception("the undo of %s failed", task.id)
            return ReportUndo(task.id, "failed", f"raised {type(error).__name__}")
        return ReportUndo(task.id, "done")
