"""Runs what docker-compose.yml describes, as plain processes.

Each container gets a loopback address of its own, which stands for its host name, and each volume a folder.
Commands, variables, health checks and the order of starting are the file's.
"""

import asyncio
import itertools
import os
import random
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from ayenay_services.local.programs import as_postgres, find_programs
from tests.deploy.programs import compose, program, run
from tests.support.deployment import eventually

STARTING_S = 300


def loopback_addresses():
    network = f"127.{random.SystemRandom().randrange(1, 255)}.{random.SystemRandom().randrange(255)}"
    return (f"{network}.{number}" for number in range(1, 255))


def hand_over(folder):
    """Postgres and pgbouncer refuse to run as root."""
    if owner := as_postgres():
        for path in (folder, *folder.rglob("*")):
            os.chown(path, owner["user"], owner["group"])


class Container:
    def __init__(self, project, name, address):
        self.project, self.name, self.address, self.spec = project, name, address, project.services[name]
        self.folder = project.folder / f"{name}-{address}"
        self.folder.mkdir(exist_ok=True)
        self.log, self.output = self.folder / "log", self.folder / "output"
        self.serving = False
        self.mounts = {each["target"]: self._source(each) for each in self.spec.get("volumes", ())}
        # A configuration file names paths and addresses too, so it is mapped in a copy of its volume.
        for target, source in self.mounts.items():
            if source.is_dir() and any(source.glob("*.conf")) and name != "init":
                self.mounts[target] = shutil.copytree(source, self.folder / source.name, dirs_exist_ok=True)
                for file in self.mounts[target].glob("*.conf"):
                    file.write_text(self.mapped(file.read_text()))
        image = {"PATH": project.path, "HOME": str(self.folder), "AYENAY_CACHE": self.mapped("/var/cache/ayenay")}
        self.environment = image | {key: self.mapped(value) for key, value in self.spec.get("environment", {}).items()}

    def _source(self, mount):
        if mount["type"] == "bind":
            return Path(mount["source"])
        return self.project.volume(mount["source"])

    def mapped(self, text):
        places = {target: str(source) for target, source in self.mounts.items()}
        places |= {"0.0.0.0": self.address, "//127.0.0.1": f"//{self.address}", '"127.0.0.1': f'"{self.address}'}
        places["nats:4222"] = f"{self.project.addresses['nats']}:4222"
        return re.sub("|".join(map(re.escape, sorted(places, key=len, reverse=True))), lambda m: places[m[0]], text)

    def words(self, given):
        """`--nats nats` names a host, and so does a bare 127.0.0.1."""
        hosts = {(f"--{name}", name): address for name, address in self.project.addresses.items()}
        pairs = itertools.pairwise(["", *given])
        return [self.address if pair[1] == "127.0.0.1" else hosts.get(pair) or self.mapped(pair[1]) for pair in pairs]

    def start(self, command=None):
        words, options = self.words(command or self.spec["command"]), {}
        if self.spec["image"] == "ayenay":
            words = ["ayenay", *words]
        if self.name == "init":
            words[2] = str(self.project.secrets())
        if self.name == "postgres":
            words, options = words + self._make_database(), as_postgres()
        self.spawn(words, cwd=self.mounts.get("/data", self.folder), **options)
        return self

    def spawn(self, words, **options):
        with self.log.open("wb") as log, self.output.open("wb") as output:
            self.process = subprocess.Popen(words, env=self.environment, stdout=output, stderr=log, **options)
        self.project.containers.append(self)

    def _make_database(self):
        """What the image's entry point does with its variables."""
        data, given = self.mounts["/var/lib/postgresql"] / "data", self.environment
        for folder in self.mounts.values():
            hand_over(folder)
        if not data.exists():
            options = {"env": given, "cwd": "/", **as_postgres()}
            owner = ["--username", given["POSTGRES_USER"], "--pwfile", given["POSTGRES_PASSWORD_FILE"]]
            run("initdb", data, "--encoding", "UTF8", *owner, given["POSTGRES_INITDB_ARGS"], **options)
            making = f"CREATE DATABASE {given['POSTGRES_USER']}"
            run("postgres", "--single", "-D", data, "postgres", input=making, **options)
        return ["-D", str(data), "-c", "unix_socket_directories="]

    async def ended(self):
        status = await asyncio.to_thread(self.process.wait, STARTING_S)
        assert status == 0, f"{self.name} ended with {status}:\n{self.log.read_text()}{self.output.read_text()}"
        return self.output.read_text()

    async def healthy(self):
        async def passes():
            assert self.process.poll() is None, f"{self.name} ended:\n{self.log.read_text()}"
            await asyncio.sleep(0.5)
            if monitor := self.environment.get("AYENAY_MONITOR"):
                # Starting Python for each look would take the cores from the service that is starting.
                try:
                    (await asyncio.open_connection(*monitor.split(":")))[1].close()
                except OSError:
                    return False
                await asyncio.sleep(0.5)
            words = self.words(self.spec["healthcheck"]["test"][1:])
            done = await asyncio.to_thread(subprocess.run, words, env=self.environment, capture_output=True)
            return done.returncode == 0

        await eventually(passes, STARTING_S)
        self.serving = True
        return self

    async def stop(self):
        self.serving = False
        self.process.terminate()
        await self.ended()


class Project:
    def __init__(self, folder, wheel, addresses, *, pooled=False, **variables):
        self.folder, self.pooled, self.services = folder, pooled, compose(**variables)
        self._free = addresses
        self.addresses = {name: next(addresses) for name in ("nats", "postgres", "redis")}
        servers = find_programs(int(self.services["postgres"]["image"].partition(":")[2]))
        self.path = ":".join(map(str, (wheel, servers.postgres, servers.nats.parent, servers.redis.parent, os.defpath)))
        self.containers, self._proxies = [], []
        # More at once would starve a small machine, and connections would time out of that alone.
        self._starting = asyncio.Semaphore(4)

    def volume(self, name):
        folder = self.secrets() / name.removesuffix("-secrets") if name.endswith("-secrets") else self.folder / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def secrets(self):
        """As `init` sees its volumes: side by side."""
        return self.folder / "secrets"

    def running(self, name):
        return [each for each in self.containers if each.name == name and each.serving]

    def start(self, name, command=None):
        behind_pooler = self.pooled and name == "postgres"
        address = self.addresses[name] if name in self.addresses and not behind_pooler else next(self._free)
        return Container(self, name, address).start(command)

    async def add_replica(self, name):
        async with self._starting:
            return await self.start(name).healthy()

    async def up(self, replicas=1):
        async def bring_up(name):
            spec = self.services[name]
            await asyncio.gather(*(tasks[other] for other in spec.get("depends_on", ())))
            if spec["restart"] == "no":
                await self.start(name).ended()
                return
            count = replicas if spec["image"] == "ayenay" else 1
            started = await asyncio.gather(*(self.add_replica(name) for _ in range(count)))
            if self.pooled and name == "postgres":
                self._start_pooler(started[0])
            for port in spec.get("ports", ()):
                await self._publish(name, port)

        names = [name for name, spec in self.services.items() if not spec.get("profiles")]
        tasks = {name: asyncio.ensure_future(bring_up(name)) for name in names}
        try:
            await asyncio.gather(*tasks.values())
        finally:
            for task in tasks.values():
                task.cancel()

    async def cli(self, *words):
        return await self.start("cli", list(words)).ended()

    async def _publish(self, name, port):
        """Passes each connection to the next healthy replica."""
        turns = itertools.count()

        async def pour(reader, writer):
            with suppress(OSError):
                while data := await reader.read(65536):
                    writer.write(data)
                    await writer.drain()
            writer.close()

        async def forward(reader, writer):
            if not (replicas := self.running(name)):
                writer.close()
                return
            far = await asyncio.open_connection(replicas[next(turns) % len(replicas)].address, port["target"])
            await asyncio.gather(pour(reader, far[1]), pour(far[0], writer))

        self._proxies.append(await asyncio.start_server(forward, port["host_ip"], int(port["published"])))

    def _start_pooler(self, postgres):
        """It takes the name `postgres`, and that server's certificate."""
        pooler = Container(self, "postgres", self.addresses["postgres"])
        pooler.name, secrets = "pgbouncer", pooler.mounts["/run/ayenay"]
        (secrets / "users").write_text(f'"ayenay" "{(secrets / "password").read_text()}"\n')
        (secrets / "pgbouncer.ini").write_text(
            f"[databases]\nayenay = host={postgres.address} auth_user=ayenay\n"
            f"[pgbouncer]\nlisten_addr = {pooler.address}\nlisten_port = 5432\nunix_socket_dir =\n"
            "pool_mode = transaction\nmax_client_conn = 500\n"
            f"auth_type = scram-sha-256\nauth_file = {secrets}/users\nserver_tls_sslmode = require\n"
            f"client_tls_sslmode = require\nclient_tls_cert_file = {secrets}/server.pem\n"
            f"client_tls_key_file = {secrets}/server.key\n"
        )
        hand_over(secrets)
        pooler.spawn([*program("pgbouncer"), str(secrets / "pgbouncer.ini")], **as_postgres())

    async def down(self):
        """Volumes stay."""
        while self._proxies:
            self._proxies.pop().close()
        for ours in (True, False):
            group = [each for each in self.containers if (each.spec["image"] == "ayenay") == ours]
            for each in group:
                each.serving = False
                each.process.send_signal(signal.SIGINT if each.name == "postgres" else signal.SIGTERM)
            for each in group:
                with suppress(subprocess.TimeoutExpired):
                    await asyncio.to_thread(each.process.wait, 60)
                each.process.kill()
        self.containers.clear()
