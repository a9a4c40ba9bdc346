"""How each of the three servers is configured and started."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from ayenay.client.credentials import write_private
from ayenay.client.home import Home
from ayenay.wire.errors import Code, Error
from ayenay_services.local.lan import Lan, host_port
from ayenay_services.local.processes import Processes
from ayenay_services.local.programs import Programs, as_postgres, find_programs, postgres_user
from ayenay_services.local.provision import Root

HOST = "127.0.0.1"
DATABASE_OWNER = "ayenay"
_POSTGRES_SETTINGS = {"listen_addresses": HOST, "unix_socket_directories": "", "shared_buffers": "256MB"}


def programs_for(home: Home) -> Programs:
    """Servers that can open this home's data. It may take a while, the first time."""
    made_by = home.path / "postgres" / "data" / "PG_VERSION"
    return find_programs(int(made_by.read_text()) if made_by.exists() else None)


class Servers:
    def __init__(self, home: Home, root: Root, processes: Processes, lan: Lan | None) -> None:
        self._lan = lan
        self._home = home
        self._root = root
        self._processes = processes
        self._programs = programs_for(home)

    def start(self, name: str, port: int) -> None:
        folder = self._home.path / name
        folder.mkdir(mode=0o700, exist_ok=True)
        {"nats": self._start_nats, "postgres": self._start_postgres, "redis": self._start_redis}[name](folder, port)

    def _start_nats(self, folder: Path, port: int) -> None:
        listen, tls = f"{HOST}:{port}", None
        if self._lan:
            listen, tls = host_port(self._lan.address, port), (Path("../tls/server.pem"), Path("../tls/server.key"))
        write_private(folder / "nats.conf", self._root.broker_config(listen, Path("accounts"), tls).encode())
        # One thread is ample here, and waking a second for each message costs more than it saves.
        environment = {"GOMAXPROCS": "1", **os.environ}
        self._processes.start(
            "nats", [self._programs.nats, "--config", folder / "nats.conf"], cwd=folder, env=environment
        )

    def _start_redis(self, folder: Path, port: int) -> None:
        # Redis holds only what is cheap to lose, so it saves nothing, and seldom sweeps.
        config = f'bind {HOST}\nport {port}\nrequirepass {self._root.redis_password}\nsave ""\nhz 1\n'
        write_private(folder / "redis.conf", config.encode())
        self._processes.start("redis", [self._programs.redis, folder / "redis.conf"], cwd=folder)

    def _start_postgres(self, folder: Path, port: int) -> None:
        settings = [f"--{name}={value}" for name, value in {**_POSTGRES_SETTINGS, "port": port}.items()]
        with _as_postgres_sees(folder) as (seen, options):
            if not (folder / "data").exists():
                self._make_cluster(folder, seen, options)
            _unlock_after_zombie(folder / "data" / "postmaster.pid")
            self._processes.start(
                "postgres", [self._programs.postgres / "postgres", "-D", seen / "data", *settings], **options
            )

    def _make_cluster(self, folder: Path, seen: Path, options: dict[str, Any]) -> None:
        """Under another name first, so that an interrupted start leaves no half-made cluster."""
        shutil.rmtree(folder / "new", ignore_errors=True)
        write_private(folder / "password", self._root.postgres_password.encode())
        if user := postgres_user():
            for path in (folder, folder / "password"):
                os.chown(path, user.pw_uid, user.pw_gid)
        command: list[str | Path] = [self._programs.postgres / "initdb", "--pgdata", seen / "new"]
        command += ["--username", DATABASE_OWNER, "--pwfile", seen / "password", "--auth", "scram-sha-256"]
        command += ["--encoding", "UTF8", "--no-locale", "--data-checksums"]
        made: subprocess.Popen[bytes] = self._processes.start("postgres", command, **options)
        if made.wait():
            raise Error(Code.STACK_FAILED, f"initdb failed:\n{self._processes.last_words('postgres')}")
        (folder / "password").unlink()
        (folder / "new").rename(folder / "data")


def _unlock_after_zombie(lock: Path) -> None:
    """In a container with no init, a killed Postgres is never reaped, and the next would take it for alive."""
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        if psutil.Process(int(lock.read_text().partition("\n")[0])).status() == psutil.STATUS_ZOMBIE:
            lock.unlink()


@contextmanager
def _as_postgres_sees(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The path by which Postgres reaches its folder, and the options with which to start it.

    Under root it runs as another user, who cannot enter root's home. It is handed the open folder
    instead, so the data stays in the stack's home with the rest.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    options = {"cwd": "/", "env": environment | {"LC_ALL": "C"}, **as_postgres()}
    if postgres_user() is None or not Path("/proc/self/fd").is_dir():
        yield folder, options
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield Path(f"/proc/self/fd/{descriptor}"), options | {"pass_fds": [descriptor]}
    finally:
        os.close(descriptor)
