"""All that one running service is given, and its life from start to drain."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from ayenay import __version__
from ayenay.client import tracing
from ayenay.client.credentials import Credentials
from ayenay.client.link import Link
from ayenay.client.serving import set_within
from ayenay.client.tls import read_ca
from ayenay.core.directory import Directory
from ayenay.wire import subjects
from ayenay.wire.entries import Event
from ayenay.wire.request import Inspect, Inspection, Ping, Pong
from ayenay.wire.words import Role
from ayenay_services.platform import rates
from ayenay_services.platform.bus import Bus
from ayenay_services.platform.chores import Activity, Chore, repeat, until_the_beat
from ayenay_services.platform.database import Connection, Database
from ayenay_services.platform.directories import Directories
from ayenay_services.platform.discovery import Discovery
from ayenay_services.platform.follower import Follower, React
from ayenay_services.platform.foresight import Memory
from ayenay_services.platform.identity import Identity, database_role
from ayenay_services.platform.inspection import Inspector
from ayenay_services.platform.journal import Journal, Result, State, Store, Want
from ayenay_services.platform.metrics import Gauge, Metrics, Reading
from ayenay_services.platform.migrations import applied_schema, check_deployment, check_schema
from ayenay_services.platform.redis import check_certificate, open_redis
from ayenay_services.platform.settings import Settings
from ayenay_services.platform.turns import Company

_READ_CONNECTIONS = 4
_WATCH_SCHEMA_S = 2
# With a lease of 4 s, an idle replica takes over within 5.
_IDLE_POLL_S = 1
_GAUGE_EVERY_S = 5
_BATCH = {"db.system.name": "postgresql", "db.collection.name": "journal.entries", "db.query.summary": "journal batch"}


class Runtime:
    def __init__(
        self,
        service: str,
        settings: Settings,
        exits: AsyncExitStack,
        metrics: Metrics | None = None,
        company: Company | None = None,
        activity: Activity | None = None,
    ) -> None:
        self._service = service
        self.activity = activity or Activity()
        self.metrics = metrics
        self.settings = settings
        self.exits = exits
        self.identity = self.read_identity()
        self._ca = read_ca(settings.ca)
        self.redis = open_redis(str(settings.redis), self._ca)
        self._rates = rates.Rates(self.redis)
        self.bus = Bus(self.link(self.identity.creds), service, self._rates, company or Company(), metrics)
        self._login = (str(settings.postgres), database_role(service), self.identity.database_password)
        self._directories = Directories()
        # The number of the last migration, as `watch_schema` lately saw it.
        self.schema = 0

    async def start(self, wire_up: Callable[["Runtime"], Awaitable[None]]) -> None:
        """`wire_up` adds the service's routes and timers. Closing `exits` drains and stops it."""
        self.exits.push_async_callback(self.redis.aclose)
        await check_certificate(self.redis)
        # Reads have a pool of their own, so that they cannot hold up a commit.
        self.reads, self._writes = await self._database(_READ_CONNECTIONS), await self._database(1)
        async with self.reads.connection() as db:
            await check_schema(db)
            await check_deployment(db, self.identity.deployment)
        self.exits.push_async_callback((await self.bus.link.open()).close)
        self._repeat(self._rates.share, self._rates.until_due)
        self.bus.route(Ping, self._ping, f"{self._service}.ping")
        self._be_observable()
        await wire_up(self)
        await Discovery(self.bus, self._service, self.identity.deployment).listen()
        await self.bus.listen()
        self.exits.push_async_callback(self.bus.drain)

    def link(self, creds: str) -> Link:
        return Link(str(self.settings.url), Credentials.parse(creds).reaching(None, self._ca))

    def read_identity(self) -> Identity:
        return Identity.read(Path(self.settings.secrets or ""), self._service)

    def journal(
        self,
        store: Store[Want, State],
        committed: Callable[[State], None] | None = None,
        memory: Memory[Want, State] | None = None,
    ) -> Journal[Want, State]:
        def stir(state: State) -> None:
            self.activity.stir()
            if committed:
                committed(state)

        return (_TracedJournal if tracing.enabled() else Journal)(self._writes, self._directories, store, stir, memory)

    @asynccontextmanager
    async def reading(self, member: str | None = None) -> AsyncIterator[tuple[Connection, Directory]]:
        """A connection for queries, with today's directory. `member` must be in good standing."""
        async with self.reads.connection() as db:
            directory = await self._directories.current(db)
            if member is not None:
                directory.member(member)
            yield db, directory

    async def follow(self, react: React, *kinds: type[Event], poll_s: float = 2) -> Follower:
        """React to the entries of these kinds, each in order and none lost."""
        follower = await self.follower(react, *kinds)
        self.every(poll_s, follower.advance, await self.hint_at(*kinds))
        return follower

    async def follower(self, react: React, *kinds: type[Event]) -> Follower:
        """One that the caller advances. With no kinds named, it takes in all."""
        follower = Follower(await self._database(1), self._service, react, [kind.kind_name() for kind in kinds])

        async def lag(db: Connection, _: Directory) -> list[Reading]:
            return [(Gauge.FOLLOWER_LAG, await follower.lag_s(db), {"ayenay.service": self._service})]

        self.gauge(lag)
        return follower

    def gauge(self, read: Callable[[Connection, Directory], Awaitable[list[Reading]]]) -> None:
        """With metrics on, read gauges now and then. What cannot be read is withdrawn, and never left to go stale."""

        async def refresh(metrics: Metrics) -> None:
            readings = []
            try:
                async with self.reading() as (db, directory):
                    readings = await read(db, directory)
            finally:
                metrics.readings[read] = readings

        if self.metrics:
            self.every(_GAUGE_EVERY_S, partial(refresh, self.metrics))

    async def hint_at(self, *kinds: type[Event]) -> asyncio.Event:
        """Set whenever an entry of these kinds is announced. An announcement may be lost."""
        hint = asyncio.Event()
        for kind in kinds:
            await self.bus.link.nats.listen(subjects.event(kind.kind_name()), lambda *_: hint.set())
        return hint

    def every(self, seconds: float, chore: Chore, hint: asyncio.Event | None = None) -> None:
        """Run a chore again and again. It runs at once on a hint, or if it returned True to say that it has more."""
        hint = hint or asyncio.Event()

        async def pause() -> None:
            await set_within(hint, until_the_beat(seconds))
            hint.clear()

        self._repeat(chore, pause)

    def poll(self, seconds: float, chore: Chore, idle_s: float = _IDLE_POLL_S) -> None:
        """The same, but only every `idle_s` while the process is idle. A commit or `activity.stir()` ends that."""
        self._repeat(chore, partial(self.activity.pause, seconds, idle_s))

    def watch_schema(self) -> None:
        async def look() -> None:
            async with self.reads.connection() as db:
                self.schema = await applied_schema(db)

        self.every(_WATCH_SCHEMA_S, look)

    def _repeat(self, chore: Chore, pause: Chore) -> None:
        self.exits.callback(asyncio.create_task(repeat(chore, pause)).cancel)

    async def _database(self, size: int) -> Database:
        database = await Database(*self._login, size, self._ca).open()
        self.exits.callback(database.close)
        return database

    def _be_observable(self) -> None:
        settings = self.settings
        model = {"tone": settings.tone, "consult": settings.consult.model, "intent": settings.arbiter}
        self.inspector = Inspector(self.reads, self.redis, model.get(self._service))
        self.exits.callback(self.inspector.stop)
        self.bus.route(Inspect, self._inspect, f"{self._service}.inspect")
        if self.metrics:
            self.every(_GAUGE_EVERY_S, partial(self._gauge_servers, self.metrics))

    async def _gauge_servers(self, metrics: Metrics) -> None:
        fault, redis = await asyncio.gather(self.inspector.database_fault(), self.inspector.redis_answers())
        reached = {"broker": self.bus.link.nats.is_connected, "postgres": not fault, "redis": redis}
        metrics.readings[self] = [
            (Gauge.SERVER_UP, int(up), {"ayenay.service": self._service, "server": server})
            for server, up in reached.items()
        ]

    async def _inspect(self, sender: str, _: Inspect) -> Inspection:
        """A call to a model costs money, so only an admin's request makes one."""
        async with self.reading(sender) as (_db, directory):
            is_admin = Role.ADMIN in directory.member(sender).roles
        return await self.inspector.inspect(with_model=is_admin)

    async def _ping(self, _sender: str, _: Ping) -> Pong:
        async with self.reads.connection() as db:
            return Pong(__version__, await db.fetchval("SELECT now()"))


class _TracedJournal(Journal[Want, State]):
    """Gives each command a span in its own trace, from the queue to the commit of the batch that it shares."""

    def submit(self, want: Want, step: Callable[[State], Result]) -> asyncio.Future[Result]:
        parent, started_ns = tracing.sampled_parent(), time.time_ns()

        def ended(_: object) -> None:
            with tracing.span("journal batch", "CLIENT", parent, _BATCH, started_ns):
                pass

        answer = super().submit(want, step)
        if parent:
            answer.add_done_callback(ended)
        return answer
