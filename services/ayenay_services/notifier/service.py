"""Follows the ledger into the outbox, has the courier empty it, and shows it to members."""

import asyncio

from ayenay.core.directory import Directory
from ayenay.wire.entries import decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.notifier import DropLetter, Letter, Outbox, RetryLetter, ShowOutbox
from ayenay_services.notifier import destinations, gauges, memory, store
from ayenay_services.notifier.courier import Courier
from ayenay_services.notifier.destinations import Destination
from ayenay_services.notifier.intake import FOLLOWED, Intake
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.runtime import Runtime

_POLL_S = 2.0
_SWEEP_S = 60.0


async def wire_up(runtime: Runtime) -> None:
    channels = runtime.settings.channels
    async with runtime.reads.connection() as db:
        first_seqs = await store.register_channels(db, channels)
        loaded = await asyncio.to_thread(destinations.load, channels)
        notifier = Notifier(runtime, loaded, Intake(channels, loaded, first_seqs, runtime.settings.console))
        await store.register_destinations(db, notifier.addresses)
    runtime.exits.push_async_callback(notifier.courier.stop)
    runtime.every(_POLL_S, notifier.courier.dispatch, notifier.courier.wake)
    runtime.every(_SWEEP_S, notifier.sweep)
    await runtime.follow(notifier.react, *FOLLOWED, poll_s=_POLL_S)
    runtime.gauge(gauges.read)
    runtime.bus.route(ShowOutbox, notifier.show)
    runtime.bus.route(RetryLetter, notifier.retry)
    runtime.bus.route(DropLetter, notifier.drop)


class Notifier:
    def __init__(self, runtime: Runtime, channels: dict[str, dict[str, Destination]], intake: Intake) -> None:
        self._runtime = runtime
        self._channels = {channel: list(named) for channel, named in channels.items()}
        self._intake = intake
        self.addresses = {(channel, name): each for channel, named in channels.items() for name, each in named.items()}
        self.courier = Courier(runtime.reads, self.addresses)

    async def react(self, db: Connection, entries: list[Stored]) -> None:
        async with self._runtime.reading() as (_, directory):
            pass
        now = await memory.take_turn(db)
        await self._intake.take(db, [decode_entry(stored.body) for stored in entries], directory, now)
        await self._wake_courier(db)

    async def sweep(self) -> None:
        async with self._runtime.reads.connection() as db:
            await store.sweep(db, self.addresses)
            async with db.transaction():
                await self._intake.summarise(db, await memory.take_turn(db))
                await memory.sweep(db)

    async def show(self, sender: str, _request: ShowOutbox) -> Outbox:
        async with self._runtime.reading(sender) as (db, _):
            return await store.overview(db, self._channels)

    async def retry(self, sender: str, request: RetryLetter) -> Letter:
        async with self._runtime.reading(sender) as (db, directory), db.transaction():
            _check_in_charge(sender, directory)
            letter = await store.lock_letter(db, request.id)
            if letter.state in ("dead", "dropped"):
                known = [name for name in self._channels.get(letter.channel, ()) if _is_for(letter, name)]
                if not known:
                    lacking = f"destination {letter.destination}".strip()
                    raise Error(Code.WRONG_STATE, f"channel {letter.channel} has no {lacking} in the settings")
                await store.revive(db, letter.id, known)
            letter = await store.lock_letter(db, request.id)
        self.courier.wake.set()
        return letter

    async def drop(self, sender: str, request: DropLetter) -> Letter:
        async with self._runtime.reading(sender) as (db, directory), db.transaction():
            _check_in_charge(sender, directory)
            letter = await store.lock_letter(db, request.id)
            if letter.state not in ("dead", "dropped"):
                raise Error(Code.WRONG_STATE, f"letter {letter.id} is {letter.state}; only a dead one can be dropped")
            await store.drop(db, letter.id)
            return await store.lock_letter(db, request.id)

    async def _wake_courier(self, db: Connection) -> None:
        await store.hold_back_leases(db)
        self.courier.wake.set()


def _is_for(letter: Letter, destination: str) -> bool:
    return letter.destination in (destination, store.NOWHERE)


def _check_in_charge(sender: str, directory: Directory) -> None:
    directory.person_in_charge(sender, *directory.rulebook.policy.councils, to="retry or drop a letter")
