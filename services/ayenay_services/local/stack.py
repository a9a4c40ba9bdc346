"""One local stack: starts the servers and the services, restarts what dies, and stops it all."""

import asyncio
import math
import os
import random
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import asyncpg
import filelock
import msgspec

from ayenay.client.credentials import Credentials, write_private
from ayenay.client.home import Endpoints, Home
from ayenay.client.link import Link
from ayenay.client.tls import read_ca
from ayenay.wire.errors import Code, Error, Problem
from ayenay_services.local.agents import admit, may_clear_up, standing
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.lan import Lan, host_port, remember
from ayenay_services.local.processes import SUPERVISOR, Processes
from ayenay_services.local.provision import Root, provision, read_root
from ayenay_services.local.servers import DATABASE_OWNER, HOST, Servers
from ayenay_services.platform.migrations import migrate
from ayenay_services.platform.settings import Agent, load_settings

SERVERS = ("nats", "postgres", "redis")
AYENAY = (sys.executable, "-P", "-m", "ayenay_services.cli")
# Below the range that the system gives to outgoing connections, which could take a port while we restart.
_PORTS = range(20_000, 32_000)
_READY_S = 120
_WATCH_S = 0.25
_ENROL_AGAIN_S = 2.0
# Before its name, an agent cannot be taken for a server.
_AGENT = "agent-"
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 8.0


class Stack:
    def __init__(
        self,
        home: Home,
        config: Path | None = None,
        services: Sequence[str] = tuple(SERVICES),
        *,
        lan: Lan | None = None,
        migrating: bool = True,
    ) -> None:
        """With no services it is up for upkeep: it stays on loopback, and what the home says of the LAN is kept."""
        self._services = services
        self._lan = lan
        self._migrating = migrating
        self.home = home
        self.processes = Processes(home)
        self._config = config
        self._lock = _lock(home)
        self._agents: dict[str, Agent] = {}
        self._waiting: dict[str, Agent] = {}

    def __enter__(self) -> Self:
        """Returns once the stack answers."""
        make_home(self.home)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise Error(Code.CONFLICT, f"the stack in {self.home.path} is already running") from None
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.processes.stop_all()
        finally:
            self._lock.release()

    def start_agents(self, agents: Mapping[str, Agent]) -> dict[str, Problem | None]:
        """Enrol those that are new, and start all that can run. Gives why each of the others cannot."""
        self._agents |= agents
        problems = asyncio.run(admit(self.home, agents)) if agents else {}
        self._waiting = {name: agents[name] for name, problem in problems.items() if problem and may_clear_up(problem)}
        for name, problem in problems.items():
            if problem is None:
                self.launch(_AGENT + name)
        return problems

    def supervise(self, report: Callable[[str], None]) -> None:
        """Start again whatever dies, until interrupted. What keeps dying is given ever longer pauses."""
        pause_s: dict[str, float] = {}
        due_at: dict[str, float] = {}
        restarted_at: dict[str, float] = {}
        enrol_at = 0.0
        while True:
            time.sleep(_WATCH_S)
            if self._waiting and time.monotonic() >= enrol_at:
                for name, problem in self.start_agents(self._waiting).items():
                    if name not in self._waiting:
                        report(f"agent {name}: {standing(problem)}")
                enrol_at = time.monotonic() + _ENROL_AGAIN_S
            now = time.monotonic()
            for name, child in list(self.processes.children.items()):
                if child.poll() is None:
                    continue
                if name not in due_at:
                    again = now - restarted_at.get(name, -math.inf) < _LONGEST_PAUSE_S
                    pause_s[name] = min(2 * pause_s[name], _LONGEST_PAUSE_S) if again else _FIRST_PAUSE_S
                    due_at[name] = now + pause_s[name]
                    report(f"{name} ended with status {child.returncode}, and starts again in {pause_s[name]:g} s")
                elif now >= due_at[name]:
                    restarted_at[name] = due_at.pop(name)
                    self._restart(name, report)

    def _restart(self, name: str, report: Callable[[str], None]) -> None:
        if name.startswith(_AGENT):
            member = name.removeprefix(_AGENT)
            [problem] = asyncio.run(admit(self.home, {member: self._agents[member]})).values()
            if problem and problem.code == Code.REVOKED:
                self.processes.forget(name)
                report(f"agent {member}: {standing(problem)}")
                return
        self.launch(name)

    def launch(self, name: str) -> None:
        if name in SERVERS:
            self._servers.start(name, self._ports[name])
            return
        options = ["--config", str(self._config)] if self._config else []
        if name.startswith(_AGENT):
            member = name.removeprefix(_AGENT)
            own = {"AYENAY_URL": self.endpoints.nats, "AYENAY_CREDS": str(self.home.creds_file(member))}
            own |= {"AYENAY_CA": str(self.home.ca_file())} if self._lan else {}
            self.processes.start(name, [*AYENAY, "agent", member, *options], env=os.environ | own)
            return
        self.processes.start(
            name, [*AYENAY, "serve", *self._services, *options], env=os.environ | self.service_environment()
        )

    def service_environment(self) -> dict[str, str]:
        """The database's URL has no password: each service brings its own."""
        environment = {
            "AYENAY_URL": self.endpoints.nats,
            "AYENAY_POSTGRES": f"postgresql://{HOST}:{self._ports['postgres']}/ayenay",
            "AYENAY_REDIS": self.endpoints.redis,
            "AYENAY_HTTP": str(self.endpoints.http),
            "AYENAY_SECRETS": str(self.home.secrets),
        }
        if self._lan is None:
            return environment
        return environment | {
            "AYENAY_HTTP": f"https://{host_port(self._lan.address, self._lan.http_port)}",
            "AYENAY_PUBLIC_URL": self._public_url,
            "AYENAY_CA": str(self.home.ca_file()),
            "AYENAY_TLS_CERT": str(self.home.tls / "server.pem"),
            "AYENAY_TLS_KEY": str(self.home.tls / "server.key"),
        }

    def _start(self) -> None:
        # We hold the lock, so whatever is still running was left by a crash.
        self.processes.stop_all()
        self.processes.mark(SUPERVISOR, os.getpid())
        self.root = _provision(self.home)
        self._servers = Servers(self.home, self.root, self.processes, self._lan)
        self._ports = _choose_ports(self.home, self._lan)
        self.endpoints = _endpoints(self.root, self._ports)
        if self._lan:
            self._open_to(self._lan)
        if self._services:
            remember(self.home, self._lan)
        write_private(self.home.endpoints_file, msgspec.json.format(msgspec.json.encode(self.endpoints)))
        for name in SERVERS:
            self.launch(name)
        self._wait_for(self._prepare_database)
        self._wait_for(self._knock)
        if self._services:
            self.launch("services")
            self._wait_for(lambda: ping(self.endpoints.nats, self.root, self._services, ca=self.home.ca_file()))

    def _open_to(self, lan: Lan) -> None:
        """Only the broker and the gateway leave loopback, and only with TLS."""
        from ayenay_services.local.certificates import issue

        lan.check_ports()
        issue(self.home.tls, [lan.host, lan.from_here, "localhost", HOST])
        self._public_url = load_settings(self._config).public_url or f"https://{host_port(lan.host, lan.http_port)}"
        self.endpoints = msgspec.structs.replace(
            self.endpoints,
            nats=f"tls://{host_port(lan.from_here, lan.nats_port)}",
            http=f"https://{host_port(lan.from_here, lan.http_port)}",
            public_nats=f"tls://{host_port(lan.host, lan.nats_port)}",
            public_http=self._public_url,
        )

    async def _prepare_database(self) -> None:
        db = await asyncpg.connect(self.endpoints.postgres, database="postgres")
        try:
            if not await db.fetchval("SELECT true FROM pg_database WHERE datname = 'ayenay'"):
                await db.execute("CREATE DATABASE ayenay")
        finally:
            await db.close()
        if self._migrating:
            await migrate(self.endpoints.postgres, self.root.database_passwords())

    async def _knock(self) -> None:
        for name, host in (("nats", self._lan.from_here if self._lan else HOST), ("redis", HOST)):
            socket.create_connection((host, self._ports[name]), timeout=1).close()

    def _wait_for(self, step: Callable[[], Awaitable[None]]) -> None:
        async def keep_trying() -> None:
            give_up_at = time.monotonic() + _READY_S
            while True:
                for name, child in self.processes.children.items():
                    if child.poll() is not None:
                        raise Error(Code.STACK_FAILED, f"{name} did not start:\n{self.processes.last_words(name)}")
                try:
                    return await step()
                except asyncpg.InvalidPasswordError:
                    raise Error(
                        Code.STACK_FAILED, f"Postgres refuses the password in {self.home.secrets / 'root.json'}"
                    ) from None
                except (OSError, asyncpg.CannotConnectNowError, asyncpg.PostgresConnectionError, Error) as error:
                    if isinstance(error, Error) and not error.passing:
                        raise
                    if time.monotonic() > give_up_at:
                        raise Error(
                            Code.STACK_FAILED, f"the stack did not answer ({error}); see {self.home.logs}"
                        ) from None
                await asyncio.sleep(0.02)

        asyncio.run(keep_trying())


async def ping(
    url: str, root: Root, services: Sequence[str] = tuple(SERVICES), timeout_s: float = 0.3, ca: Path | None = None
) -> None:
    """Raises unless every service answers. It asks as a service, since any member may have been revoked."""
    credentials = Credentials.parse(root.identity("roster").creds).reaching(None, read_ca(ca) if ca else None)
    link = await Link(url, credentials, timeout_s).open()
    try:
        for service in services:
            await link.ping(service)
    finally:
        await link.close()


def make_home(home: Home) -> None:
    for folder in (home.path, home.logs):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def is_running(home: Home) -> bool:
    supervisor = Processes(home).marks().get(SUPERVISOR)
    return supervisor is not None and supervisor.alive()


async def wait_until_up(home: Home) -> None:
    """For a stack that another process has started, or is still starting."""
    give_up_at = time.monotonic() + _READY_S
    while is_running(home) and time.monotonic() < give_up_at:
        if "services" in Processes(home).marks():
            with suppress(Error):
                return await ping(home.endpoints().nats, read_root(home.secrets), ca=home.ca_file())
        await asyncio.sleep(_WATCH_S)
    raise Error(Code.STACK_FAILED, f"the stack does not answer; see {home.logs}")


def stop(home: Home) -> bool:
    """Stop a stack from outside, also one whose supervisor has crashed. Tells whether anything was running."""
    processes, running = Processes(home), is_running(home)
    if not (marks := processes.marks()):
        return False
    marks[SUPERVISOR].stop(signal.SIGTERM, patience_s=60)
    # If the lock is taken, a new supervisor has cleared up, and what runs now is its own.
    with suppress(filelock.Timeout), _lock(home):
        return bool(processes.stop_all()) or running
    return running


def _lock(home: Home) -> filelock.BaseFileLock:
    """The supervisor holds it for as long as it lives."""
    return filelock.FileLock(home.path / "up.lock", blocking=False, mode=0o600, thread_local=False)


def _provision(home: Home) -> Root:
    file = home.secrets / "root.json"
    remedy = f"Restore it from a backup, or remove {home.path} to start afresh."
    if (home.path / "postgres" / "data").exists() and not file.exists():
        raise Error(Code.STACK_FAILED, f"{file} is missing, and the data cannot be opened without it. {remedy}")
    try:
        return provision(home.secrets, home.members)
    except msgspec.DecodeError as error:
        raise Error(Code.STACK_FAILED, f"{file} is damaged ({error}). {remedy}") from None


def _endpoints(root: Root, ports: dict[str, int]) -> Endpoints:
    return Endpoints(
        nats=f"nats://{HOST}:{ports['nats']}",
        postgres=f"postgresql://{DATABASE_OWNER}:{root.postgres_password}@{HOST}:{ports['postgres']}/ayenay",
        redis=f"redis://:{root.redis_password}@{HOST}:{ports['redis']}",
        admin=root.founder.name,
        http=f"http://{HOST}:{ports['http']}",
    )


def _choose_ports(home: Home, lan: Lan | None) -> dict[str, int]:
    """The same as last time if they are free, so that running agents find the stack again."""
    last = home.endpoints() if home.endpoints_file.exists() else None
    ports = {"nats": lan.nats_port, "http": lan.http_port} if lan else {}
    for name in [name for name in (*SERVERS, "http") if name not in ports]:
        port = urlsplit(getattr(last, name) or "").port if last else None
        while port is None or port in ports.values() or not _is_free(port):
            port = random.SystemRandom().choice(_PORTS)
        ports[name] = port
    return ports


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
