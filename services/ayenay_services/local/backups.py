"""A backup is one zip file: a dump of the database, and the secrets without which that is of no use."""

import os
import re
import shutil
import ssl
import subprocess
import tempfile
import zipfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote, urlsplit

import asyncpg
import msgspec

from ayenay.client.credentials import write_private
from ayenay.wire.errors import Code, Error
from ayenay_services.local.programs import find_programs
from ayenay_services.local.provision import Root
from ayenay_services.local.recovery import has_ledger, recover, verify_ledger
from ayenay_services.platform import migrations
from ayenay_services.platform.database import Session, connect, with_sslmode
from ayenay_services.platform.identity import database_role
from ayenay_services.quorum.recovery import Closed

_LABEL, _DUMP, _ROOT = "backup.json", "database.dump", "secrets/root.json"
_TABLES = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema$)'"


class Label(msgspec.Struct, frozen=True):
    deployment: str
    at: datetime
    entries: int
    schema: int


@asynccontextmanager
async def owning(url: str) -> AsyncIterator[Session]:
    try:
        db = await connect(url, timeout=10)
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise Error(Code.UNAVAILABLE, f"cannot connect to Postgres: {error or type(error).__name__}") from None
    try:
        yield db
    except asyncpg.InsufficientPrivilegeError as error:
        raise Error(Code.FORBIDDEN, f"this needs the URL of the database's owner: {error}") from None
    finally:
        db.terminate()


async def check_deployment(db: Session, root: Root) -> None:
    if not await has_ledger(db):
        raise Error(Code.NOT_FOUND, "this database holds no ledger")
    await migrations.check_deployment(db, root.deployment)


async def back_up(url: str, root: Root, folders: Mapping[str, Path], path: Path) -> Label:
    """Services may run meanwhile. The ledger is verified in the very snapshot that is dumped."""
    async with owning(url) as db, db.transaction(isolation="repeatable_read", readonly=True):
        await check_deployment(db, root)
        query = "SELECT pg_export_snapshot(), now(), coalesce(max(seq) + 1, 0) FROM journal.entries"
        [(snapshot, at, entries)] = await db.fetch(query)
        label = Label(root.deployment, at, entries, await migrations.applied_schema(db))
        with _new_zip(path) as archive:
            archive.writestr(_LABEL, msgspec.json.encode(label))
            with tempfile.TemporaryFile(dir=path.parent) as dump, archive.open(_DUMP, "w", force_zip64=True) as kept:
                _run("pg_dump", db, url, ["--format=custom", f"--snapshot={snapshot}"], stdout=dump)
                dump.seek(0)
                shutil.copyfileobj(dump, kept)
            # They are read after the snapshot, so they hold every key that its ledger names.
            for name, folder in folders.items():
                for file in sorted(folder.rglob("*")):
                    if file.is_file() and not file.samefile(str(archive.filename)):
                        archive.writestr(f"{name}/{file.relative_to(folder).as_posix()}", file.read_bytes())
        try:
            await verify_ledger(db, root)
        except Error as error:
            raise Error(error.code, f"{path} was written, but its ledger does not verify: {error}") from None
    return label


class Backup:
    """It is read through before anything is changed."""

    def __init__(self, path: Path) -> None:
        try:
            self._archive = zipfile.ZipFile(path)
            if damaged := self._archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            self._archive.getinfo(_DUMP)
            self.label = msgspec.json.decode(self._archive.read(_LABEL), type=Label)
            self.root = msgspec.json.decode(self._archive.read(_ROOT), type=Root)
        except (OSError, KeyError, zipfile.BadZipFile, msgspec.DecodeError) as error:
            raise Error(Code.MALFORMED, f"{path} is not a whole backup: {error}") from None
        if any(".." in PurePosixPath(name).parts or "//" in name for name in self._archive.namelist()):
            raise Error(Code.MALFORMED, f"{path} names a file outside its folders")
        migrations.refuse_newer(self.label.schema)

    def unpack(self, name: str, folder: Path) -> None:
        for each in self._archive.namelist():
            if each.startswith(f"{name}/") and not each.endswith("/"):
                file = folder / each.removeprefix(f"{name}/")
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_private(file, self._archive.read(each))

    async def check_target(self, url: str) -> None:
        async with owning(url) as db:
            if tables := {row[0] for row in await db.fetch(_TABLES)} - {migrations.RESTORING}:
                raise Error(
                    Code.CONFLICT,
                    f"the database holds {min(tables)}, and a restore overwrites nothing; create an empty one for it",
                )
            role = database_role("roster")
            if not await db.fetchval("SELECT true FROM pg_roles WHERE rolname = $1", role):
                return
        # Roles belong to the whole server, so new passwords would lock another deployment out.
        try:
            await (await connect(url, user=role, password=self.root.database_passwords()["roster"])).close()
        except asyncpg.InvalidPasswordError:
            raise Error(
                Code.CONFLICT, "this Postgres server has the ayenay_* roles of another deployment; use another server"
            ) from None

    async def load(self, url: str) -> Closed:
        """Into an empty database, on which no service starts until this has ended well."""
        async with owning(url) as db:
            await db.execute(f"CREATE TABLE IF NOT EXISTS {migrations.RESTORING} ()")
            await migrations.make_roles(db, self.root.database_passwords())
            with tempfile.TemporaryFile() as dump, self._archive.open(_DUMP) as kept:
                shutil.copyfileobj(kept, dump)
                dump.seek(0)
                _run("pg_restore", db, url, ["--single-transaction", "--no-owner"], stdin=dump)
            await db.execute("ANALYZE")
            await verify_ledger(db, self.root)
            return await recover(url, db, self.root)


@contextmanager
def _new_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Readable by its owner alone, and under its name only once it is whole and on disk."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        try:
            with zipfile.ZipFile(file, "w") as archive:
                yield archive
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def _run(
    name: str,
    db: Session,
    url: str,
    options: list[str],
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes] | None = None,
) -> None:
    """The password goes by the environment, since every user can read a command line."""
    url = with_sslmode(url)
    parts, environment = urlsplit(url), dict(os.environ)
    if parts.password is not None:
        environment["PGPASSWORD"] = unquote(parts.password)
        url = url.replace(f":{parts.password}@", "@", 1)
    if (ca := os.getenv("AYENAY_CA")) and re.search("sslmode=(require|verify)", parts.query):
        environment.setdefault("PGSSLROOTCERT", ca)
    elif "sslmode=verify-full" in parts.query:
        # As our own connection does. libpq would look only in the user's home.
        environment.setdefault("PGSSLROOTCERT", ssl.get_default_verify_paths().cafile or "system")
    command = [_tool(name, db.get_server_version().major), "--no-password", f"--dbname={url}", *options]
    done = subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, env=environment)
    if done.returncode:
        raise Error(Code.STACK_FAILED, f"{name} failed:\n{done.stderr.decode(errors='replace').strip()}")


def _tool(name: str, major: int) -> str:
    """Of the server's own major version: an older one refuses it, and a newer one writes SQL that it does not know."""
    if found := shutil.which(name):
        said = subprocess.run([found, "--version"], capture_output=True, errors="replace").stdout
        if re.search(rf"\) {major}\b", said):
            return found
    return str(find_programs(major).postgres / name)
