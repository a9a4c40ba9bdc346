"""All that one running service is given, and its life from start to drain."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import structlog

from ayenay import __version__
from ayenay.client.credentials import Credentials
from ayenay.client.link import Link
from ayenay.client.serving import set_within
from ayenay.client.tls import read_ca
from ayenay.core.directory import Directory
from ayenay.wire import subjects
from ayenay.wire.entries import DeploymentFounded, Event, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.request import Ping, Pong
from ayenay_services.platform import rates
from ayenay_services.platform.batch import read_entries
from ayenay_services.platform.bus import Bus
from ayenay_services.platform.database import Connection, Database
from ayenay_services.platform.directories import Directories
from ayenay_services.platform.follower import Follower, React
from ayenay_services.platform.identity import Identity, database_role
from ayenay_services.platform.journal import Journal, State, Store, Want
from ayenay_services.platform.migrations import check_schema
from ayenay_services.platform.redis import check_certificate, open_redis
from ayenay_services.platform.settings import Settings

log = structlog.get_logger()

_READ_CONNECTIONS = 4

Chore = Callable[[], Awaitable[object]]


class Runtime:
    def __init__(self, service: str, settings: Settings, exits: AsyncExitStack) -> None:
        self._service = service
        self.settings = settings
        self.exits = exits
        self.identity = self.read_identity()
        self._ca = read_ca(settings.ca)
        self.redis = open_redis(str(settings.redis), self._ca)
        self._rates = rates.Rates(self.redis)
        self.bus = Bus(self.link(self.identity.creds), service, self._rates)
        self._login = (str(settings.postgres), database_role(service), self.identity.database_password)
        self._directories = Directories()

    async def start(self, wire_up: Callable[["Runtime"], Awaitable[None]]) -> None:
        """`wire_up` adds the service's routes and timers. Closing `exits` drains and stops it."""
        self.exits.push_async_callback(self.redis.aclose)
        await check_certificate(self.redis)
        # Reads have a pool of their own, so that they cannot hold up a commit.
        self.reads, self._writes = await self._database(_READ_CONNECTIONS), await self._database(1)
        async with self.reads.connection() as db:
            await check_schema(db)
            await self._check_deployment(db)
        self.exits.push_async_callback((await self.bus.link.open()).close)
        self.every(rates.SHARE_EVERY_S, self._rates.share)
        self.bus.route(Ping, self._ping, f"{self._service}.ping")
        await wire_up(self)
        await self.bus.listen()
        self.exits.push_async_callback(self.bus.drain)

    def link(self, creds: str) -> Link:
        return Link(str(self.settings.url), Credentials.parse(creds).reaching(None, self._ca))

    def read_identity(self) -> Identity:
        return Identity.read(Path(self.settings.secrets or ""), self._service)

    def journal(
        self, store: Store[Want, State], committed: Callable[[State], None] | None = None
    ) -> Journal[Want, State]:
        return Journal(self._writes, self._directories, store, committed)

    @asynccontextmanager
    async def reading(self, member: str | None = None) -> AsyncIterator[tuple[Connection, Directory]]:
        """A connection for queries, with today's directory. `member` must be in good standing."""
        async with self.reads.connection() as db:
            directory = await self._directories.current(db)
            if member is not None:
                directory.member(member)
            yield db, directory

    async def follow(self, react: React, *kinds: type[Event], poll_s: float = 2) -> Follower:
        """React to the entries of these kinds, or with none named to all, each in order and none lost."""
        names = [kind.kind_name() for kind in kinds]
        follower = Follower(await self._database(1), self._service, react, names)
        self.every(poll_s, follower.advance, await self.hint_at(*kinds))
        return follower

    async def hint_at(self, *kinds: type[Event]) -> asyncio.Event:
        """Set whenever an entry of these kinds is announced. An announcement may be lost."""
        hint = asyncio.Event()
        for kind in kinds:
            await self.bus.link.nats.listen(subjects.event(kind.kind_name()), lambda *_: hint.set())
        return hint

    def every(self, seconds: float, chore: Chore, hint: asyncio.Event | None = None) -> None:
        """Run a chore again and again. It runs at once on a hint, or if it returned True to say that it has more."""
        self.exits.callback(asyncio.create_task(_repeat(seconds, chore, hint or asyncio.Event())).cancel)

    async def _database(self, size: int) -> Database:
        database = await Database(*self._login, size, self._ca).open()
        self.exits.callback(database.close)
        return database

    async def _ping(self, _sender: str, _: Ping) -> Pong:
        async with self.reads.connection() as db:
            return Pong(__version__, await db.fetchval("SELECT now()"))

    async def _check_deployment(self, db: Connection) -> None:
        first = (await read_entries(db, [0])).get(0)
        if first and decode_entry(first).event != DeploymentFounded(self.identity.deployment):
            raise Error(Code.BAD_SETTINGS, "the database belongs to another deployment than these secrets do")


async def _repeat(seconds: float, chore: Chore, hint: asyncio.Event) -> None:
    failing = False
    while True:
        more = None
        hint.clear()
        try:
            more, failing = await chore(), False
        except Exception as error:
            if not failing:
                known = isinstance(error, Error)
                log.warning("a chore is failing", error=str(error), exc_info=not known)
            failing = True
        await set_within(hint, 0 if more is True else seconds)
