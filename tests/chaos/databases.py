"""Postgres: a primary and, where links can be cut, a synchronous standby."""

import asyncio
import shutil
import signal
import socket
from contextlib import suppress

import asyncpg
import psutil

from ayenay_services.local.programs import as_postgres
from ayenay_services.platform.migrations import migrate
from tests.chaos.network import LAN
from tests.chaos.proxy import Proxy
from tests.deploy.containers import hand_over
from tests.support.deployment import eventually

PORT, PROXY_PORT = 15432, 15433
_SETTINGS = {
    "port": PORT,
    "unix_socket_directories": "",
    "shared_buffers": "256MB",
    "max_connections": 300,
    # By default a standby waits 5 s before it looks for its primary again, and no commit ends meanwhile.
    "wal_retrieve_retry_interval": "200ms",
    # A crash replays all since the last checkpoint.
    "checkpoint_timeout": "30s",
    # By default it first syncs each of some thousand files by itself.
    "recovery_init_sync_method": "syncfs",
    "wal_keep_size": "512MB",
}
_ACCESS = "host all all all scram-sha-256\nhost replication all all scram-sha-256\n"
_CAUGHT_UP = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= $1"


class Databases:
    def __init__(self, cluster):
        self._cluster = cluster
        self._folder = cluster.folder / "postgres"
        self._password = cluster.root.postgres_password
        names = ["pg-a", "pg-b"] if cluster.network.can_cut else ["pg-a"]
        self.addresses = {name: cluster.network.add_host(name)[LAN] for name in names}
        self.primary, self.standby = [*names, None][:2]
        self.proxy = Proxy()

    def url(self, proxied):
        """For services, which are told of both servers and must find the primary themselves."""
        hosts = ",".join(f"{address}:{PROXY_PORT if proxied else PORT}" for address in self.addresses.values())
        return f"postgresql://{hosts}/ayenay?sslmode=disable"

    def owner_url(self, database="ayenay"):
        return f"postgresql://ayenay:{self._password}@{self.addresses[self.primary]}:{PORT}/{database}?sslmode=disable"

    async def sql(self, query, *args, database="ayenay"):
        db = await asyncpg.connect(self.owner_url(database))
        try:
            return await db.fetch(query, *args)
        finally:
            await db.close()

    async def start(self):
        self._folder.mkdir(mode=0o700)
        (password := self._folder / "password").write_text(self._password)
        hand_over(self._folder)
        data = self._folder / self.primary
        await self._run("initdb", "-D", data, "-U", "ayenay", "--pwfile", password, "-E", "UTF8", "--no-locale", "-N")
        (data / "pg_hba.conf").write_text(_ACCESS)
        self.launch(self.primary)
        await self.answers()
        await self.sql("CREATE DATABASE ayenay", database="postgres")
        await migrate(self.owner_url(), self._cluster.root.database_passwords())
        await self.sql("CHECKPOINT")
        for name, address in self.addresses.items():
            # It listens on the server's own host, so that a cut link silences it too.
            with self._cluster.network.on(name):
                listener = socket.create_server((address, PROXY_PORT))
            self._cluster.exits.callback((await self.proxy.listen(listener, (address, PORT))).close)
        if self.standby:
            await self.make_standby()

    def launch(self, name):
        settings = {**_SETTINGS, "listen_addresses": self.addresses[name]}
        words = [self._cluster.programs.postgres / "postgres", "-D", self._folder / name]
        words += [f"--{setting}={value}" for setting, value in settings.items()]
        self._cluster.launch(name, words, host=name, cwd="/", **as_postgres())

    async def answers(self):
        async def probe():
            with suppress(OSError, asyncpg.CannotConnectNowError):
                return await self.sql("SELECT", database="postgres")

        await eventually(probe)

    async def crash(self):
        """SIGKILL for the primary and all its children at once. Tells whether it was running."""
        server = psutil.Process(self._cluster.pid(self.primary))
        server.suspend()
        children = server.children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        killed = await self._cluster.kill(self.primary)
        await eventually(lambda: asyncio.sleep(0, not any(map(_runs, children))))
        return killed

    async def promote(self):
        """As a failover manager does, once the old primary is dead. It commits alone until it has a standby."""
        self.primary, self.standby = self.standby, self.primary
        await self._wait_for_standbys("")
        [(promoted,)] = await self.sql("SELECT pg_promote()")
        return promoted

    async def make_standby(self):
        """Returns once it holds all that was ever acknowledged, and each commit waits for it."""
        data = self._folder / self.standby
        await asyncio.to_thread(shutil.rmtree, data, ignore_errors=True)
        await self._run("pg_basebackup", "-D", data, "-d", self.owner_url(), "-R", "-N", "--checkpoint=fast")
        self.launch(self.standby)
        await eventually(lambda: self.sql("SELECT FROM pg_stat_replication WHERE state = 'streaming'"))
        await self._wait_for_standbys("*")
        await self.in_step()

    async def in_step(self):
        if self.standby:
            await eventually(lambda: self.sql(_CAUGHT_UP, 0))
            [(written,)] = await self.sql("SELECT pg_current_wal_flush_lsn()")
            await eventually(lambda: self.sql(_CAUGHT_UP, written))

    def stop(self):
        """SIGKILL would leave shared memory behind."""
        for name in self.addresses:
            if mark := self._cluster.processes.marks().get(name):
                mark.stop(signal.SIGQUIT)

    async def _wait_for_standbys(self, names):
        await self.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        await self.sql("SELECT pg_reload_conf()")

    async def _run(self, program, *words):
        processes = self._cluster.processes
        child = processes.start(program, [self._cluster.programs.postgres / program, *words], cwd="/", **as_postgres())
        if await asyncio.to_thread(child.wait):
            raise RuntimeError(f"{program} failed:\n{processes.last_words(program)}")
        processes.forget(program)


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
