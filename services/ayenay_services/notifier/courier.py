"""Delivers each destination's letters in order, under a lease. A part is recorded only after it was sent."""

import asyncio
import secrets
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import structlog

from ayenay.client import tracing
from ayenay.wire.errors import Error
from ayenay_services.notifier import rules, store
from ayenay_services.notifier.destinations import Destination
from ayenay_services.notifier.rules import Failure
from ayenay_services.notifier.store import Address, Due, Lease
from ayenay_services.platform.database import Database
from ayenay_services.platform.wall import find_whole_secrets

log = structlog.get_logger()

LEASE_S = 15.0
DRAIN_S = 5.0


class Courier:
    def __init__(self, database: Database, destinations: Mapping[Address, Destination]) -> None:
        self.wake = asyncio.Event()
        self._database = database
        self._destinations = destinations
        # A thread for each, so that a destination that stalls holds up no other.
        self._threads = ThreadPoolExecutor(len(destinations) or 1, "courier")
        self._rounds: dict[Address, asyncio.Task[None]] = {}
        self._stopping = False

    async def dispatch(self) -> None:
        if idle := self._destinations.keys() - self._rounds.keys():
            async with self._database.connection() as db:
                for lease in await store.take(db, idle, secrets.token_hex(8), LEASE_S):
                    self._rounds[lease.channel, lease.destination] = asyncio.create_task(self._round(lease))

    async def stop(self) -> None:
        """The parts in hand may finish, so that an orderly restart sends nothing twice."""
        self._stopping = True
        if self._rounds:
            _, unfinished = await asyncio.wait(self._rounds.values(), timeout=DRAIN_S)
            for task in unfinished:
                task.cancel()
        self._threads.shutdown(wait=False)

    async def _round(self, lease: Lease) -> None:
        renewal = asyncio.create_task(self._keep(lease))
        try:
            pause_s = None
            while pause_s is None:
                pause_s = await self._step(lease)
            async with self._database.connection() as db:
                await store.release(db, lease, pause_s)
            asyncio.get_running_loop().call_later(pause_s, self.wake.set)
        except Exception as error:
            # The lease lapses, and whoever takes it next starts at the last part on record.
            log.warning("a delivery was cut short", error=str(error), exc_info=not isinstance(error, Error))
        finally:
            renewal.cancel()
            del self._rounds[lease.channel, lease.destination]

    async def _keep(self, lease: Lease) -> None:
        while True:
            await asyncio.sleep(LEASE_S / 3)
            with suppress(Error):
                async with self._database.connection() as db:
                    await store.renew(db, lease, LEASE_S)

    async def _step(self, lease: Lease) -> float | None:
        """Send one part. Gives None to go on, or else for how long to leave the destination alone."""
        async with self._database.connection() as db:
            due = await store.head(db, lease)
            trace = await store.trace_of(db, due.message if due else None)
        if due is None or self._stopping:
            return 0
        destination = self._destinations[lease.channel, lease.destination]
        where = {"channel": lease.channel, "destination": lease.destination}
        with tracing.span_within(trace, "deliver", "CLIENT", {f"ayenay.{key}": name for key, name in where.items()}):
            result = await asyncio.get_running_loop().run_in_executor(self._threads, _send, destination, due)
            if isinstance(result, Failure):
                tracing.fail("undelivered")
        async with self._database.connection() as db:
            if not isinstance(result, Failure):
                return None if await store.record(db, lease, due.id, *result) else 0
            failures = rules.count(result, due.failures)
            pause_s = rules.retry_in_s(result, failures, due.age)
            state = "dead" if pause_s is None else "waiting"
            await store.record(db, lease, due.id, state, due.sent_chars, failures, result.why)
        log.warning("a letter was not delivered", letter=due.id, state=state, error=result.why, **where)
        return pause_s or 0


def _send(destination: Destination, due: Due) -> tuple[str, int] | Failure:
    """Gives the letter's new state, and how much of it has gone."""
    if due.text is None:
        return Failure("its text was erased", final=True)
    text = _without_secrets(due.text.decode()) if due.is_notice else due.text.decode()
    sent = destination.send_part(due.title, text[due.sent_chars :])
    if isinstance(sent, Failure):
        return sent
    return "waiting" if due.sent_chars + sent < len(text) else "delivered", due.sent_chars + sent


def _without_secrets(notice: str) -> str:
    """Nobody could reword a notice that was held, so it goes without the credential."""
    pieces, start = [], 0
    for secret in find_whole_secrets(notice):
        pieces += [notice[start : secret.start], "[credential removed]"]
        start = secret.end
    return "".join(pieces) + notice[start:]
