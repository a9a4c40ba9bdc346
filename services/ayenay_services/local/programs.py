"""Find servers that will do: on PATH, else in the cache, else by installing them there."""

import os
import pwd
import re
import subprocess
from pathlib import Path
from typing import Any

import msgspec

from ayenay.wire.errors import Code, Error
from ayenay_services.local.install import Package, install
from ayenay_services.platform.cache import cache_folder

OLDEST = {"nats-server": "2.9.10", "postgres": "15", "redis-server": "7"}
FRESH_POSTGRES_MAJOR = 18
VERSION_TIMEOUT_S = 30  # macOS scans a new program on its first run.


class Programs(msgspec.Struct, frozen=True):
    nats: Path
    postgres: Path  # The folder that holds postgres, initdb and pg_dump.
    redis: Path


def postgres_user() -> pwd.struct_passwd | None:
    """The unprivileged user that Postgres runs as when we are root, which it refuses to be."""
    if os.geteuid() != 0:
        return None
    for name in ("postgres", "nobody"):
        try:
            return pwd.getpwnam(name)
        except KeyError:
            continue
    raise Error(
        Code.STACK_FAILED,
        "Postgres refuses to run as root, and there is no user named postgres or nobody. "
        "Create one, or run ayenay as an ordinary user.",
    )


def as_postgres() -> dict[str, Any]:
    """Keyword arguments for `subprocess` that run a program as `postgres_user()`."""
    user = postgres_user()
    return {} if user is None else {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def find_programs(postgres_major: int | None = None) -> Programs:
    """Return servers that were just seen to run, installing any that are missing.

    Give `postgres_major` for an existing data folder: it opens only under the major that made it.
    """
    if postgres_major is not None and (postgres_major,) < _version(OLDEST["postgres"]):
        raise Error(
            Code.STACK_FAILED,
            f"The data folder is from Postgres {postgres_major}, and ayenay needs {OLDEST['postgres']} "
            "or newer. Upgrade it with pg_upgrade.",
        )
    cache = cache_folder()
    major = postgres_major or FRESH_POSTGRES_MAJOR
    packages = {
        "nats-server": Package("nats-server", f">={OLDEST['nats-server']}", str(cache / "nats")),
        "postgres": Package("postgresql", f"{major}.*", str(cache / f"postgres-{major}")),
        "redis-server": Package("redis-server", f">={OLDEST['redis-server']}", str(cache / "redis")),
    }
    on_path = {name: _on_path(name, postgres_major) for name in packages}
    missing = [package for name, package in packages.items() if not (on_path[name] or package.installed())]
    if missing:
        install(missing, cache)
    found = {name: on_path[name] or _in_cache(name, packages[name], postgres_major) for name in packages}
    return Programs(nats=found["nats-server"], postgres=found["postgres"].parent, redis=found["redis-server"])


def _on_path(name: str, postgres_major: int | None) -> Path | None:
    for folder in os.get_exec_path():
        program = Path(folder, name).absolute()
        if not os.access(program, os.X_OK):
            continue
        # Only Postgres is resolved: Debian's redis-server is a link, and acts on the name it is run by.
        if name == "postgres":
            program = program.resolve()
        if _fault(name, program, postgres_major) is None:
            return program
    return None


def _in_cache(name: str, package: Package, postgres_major: int | None) -> Path:
    program = Path(package.folder, "bin", name)
    if fault := _fault(name, program, postgres_major):
        remedy = f"Remove {package.folder} to install it again, or put {name} {package.versions} on PATH."
        if name == "postgres" and (user := postgres_user()):
            remedy += f" The user {user.pw_name} must be able to reach it; AYENAY_CACHE chooses the folder."
        raise Error(Code.STACK_FAILED, f"{program} {fault}. {remedy}")
    return program


def _fault(name: str, program: Path, postgres_major: int | None) -> str | None:
    """Why this program will not do, or None if it will."""
    try:
        run = subprocess.run(
            [str(program), "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            cwd="/",
            timeout=VERSION_TIMEOUT_S,
            **(as_postgres() if name == "postgres" else {}),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"does not run: {error}"
    if run.returncode != 0:
        return f"does not run: {run.stderr.strip() or f'exit status {run.returncode}'}"
    version = _version(run.stdout)
    if version < _version(OLDEST[name]):
        return f"reports {run.stdout.strip()!r}, and {OLDEST[name]} or newer is needed"
    if name == "postgres":
        if postgres_major not in (None, version[0]):
            return f"is Postgres {version[0]}, and the data folder needs {postgres_major}"
        for tool in ("initdb", "pg_dump"):
            if not os.access(program.with_name(tool), os.X_OK):
                return f"has no {tool} beside it"
    return None


def _version(text: str) -> tuple[int, ...]:
    match = re.search(r"\d+(\.\d+)*", text)
    return tuple(map(int, match[0].split("."))) if match else ()
