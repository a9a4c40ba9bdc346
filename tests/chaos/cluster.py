"""A deployment of real processes, with two replicas of each service. Nothing here restarts by itself."""

import asyncio
import signal
from contextlib import AsyncExitStack

import msgspec
from redis.asyncio import Redis

from ayenay.client.home import Endpoints, Home
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.processes import Processes
from ayenay_services.local.programs import find_programs
from ayenay_services.local.provision import provision
from ayenay_services.local.stack import AYENAY, make_home
from tests.chaos.brokers import Brokers
from tests.chaos.databases import Databases
from tests.support.deployment import clean_environment, eventually

CHANNEL = "team"
_REDIS_PORT, _HTTP_PORT = 16379, 18080
# The second of each pair reaches Postgres through the proxy.
_REPLICAS = ("1", "2")


class Cluster:
    """With `packed`, all services of a replica share one process, which starts much sooner."""

    def __init__(self, folder, network, packed):
        self.folder, self.network = folder, network
        self.home = Home(folder / "home")
        make_home(self.home)
        self.root = provision(self.home.secrets, self.home.members, "admin")
        self.programs = find_programs()
        self.processes = Processes(self.home)
        self.exits = AsyncExitStack()
        self.brokers, self.databases = Brokers(self), Databases(self)
        self.services = {"services": list(SERVICES)} if packed else {name: [name] for name in SERVICES}
        self.http = f"http://{network.here}:{_HTTP_PORT}"
        self._redis_url = f"redis://:{self.root.redis_password}@{network.here}:{_REDIS_PORT}"
        self._commands = {}
        self._log_starts = {}

    async def __aenter__(self):
        async with self.exits as exits:
            exits.callback(self._stop)
            await self._start()
            self.exits = exits.pop_all()
        return self

    async def __aexit__(self, *_):
        await self.exits.aclose()

    def replicas(self, service):
        return [f"{service}-{replica}" for replica in _REPLICAS]

    def redis(self):
        return Redis.from_url(self._redis_url)

    def launch(self, name, words, host=None, **options):
        self._commands[name] = words, host, options
        self.start_again(name)

    def start_again(self, name):
        words, host, options = self._commands[name]
        log = self.processes.log(name)
        self._log_starts[name] = log.stat().st_size if log.exists() else 0
        with self.network.on(host or "hub"):
            self.processes.start(name, words, **options)

    def pid(self, name):
        return self.processes.children[name].pid

    async def kill(self, *names):
        """Tells whether it was SIGKILL that ended each."""
        children = [self.processes.children[name] for name in names]
        for child in children:
            child.kill()
        return {await asyncio.to_thread(child.wait) for child in children} == {-signal.SIGKILL}

    async def says(self, name, words, times=1):
        """Wait until it has logged these words since it last started."""

        async def probe():
            self.check_all_run()
            return self.processes.log(name).read_bytes()[self._log_starts[name] :].count(words) >= times

        await eventually(probe, 180)

    async def serving(self, service):
        for name in self.replicas(service):
            await self.says(name, b'"serving"', len(self.services[service]))

    def check_all_run(self):
        for name in self._commands:
            if self.processes.children[name].poll() is not None:
                raise RuntimeError(f"{name} ended by itself:\n{self.processes.last_words(name)}")

    async def _start(self):
        config = f'bind {self.network.here}\nport {_REDIS_PORT}\nrequirepass {self.root.redis_password}\nsave ""\n'
        (file := self.home.secrets / "redis.conf").write_text(config)
        self.launch("redis", [self.programs.redis, file], cwd=self.folder)
        await self.brokers.start()
        await self.databases.start()
        endpoints = Endpoints(self.brokers.url, self.databases.owner_url(), self._redis_url, "admin", self.http)
        self.home.endpoints_file.write_bytes(msgspec.json.encode(endpoints))
        (settings := self.folder / "ayenay.toml").write_text(f"[channels.{CHANNEL}]\n")
        for service, names in self.services.items():
            for name, proxied in zip(self.replicas(service), (False, True), strict=True):
                environment = clean_environment(
                    AYENAY_HOME=self.home.path,
                    AYENAY_URL=self.brokers.url,
                    AYENAY_POSTGRES=self.databases.url(proxied),
                    AYENAY_REDIS=self._redis_url,
                    AYENAY_SECRETS=self.home.secrets,
                    AYENAY_HTTP=self.http,
                )
                self.launch(name, [*AYENAY, "serve", *names, "--config", settings], env=environment)
        for service in self.services:
            await self.serving(service)

    def _stop(self):
        self.databases.stop()
        for child in self.processes.children.values():
            child.kill()
        self.processes.stop_all()
