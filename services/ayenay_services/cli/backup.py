"""`backup`, `restore` and `recover`. They work on the database itself, as its owner."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import msgspec

from ayenay.client.home import Home
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.stack import stoppable
from ayenay_services.cli.terminal import print_fields, say
from ayenay_services.local import backups, recovery, stack
from ayenay_services.local.provision import Root, read_root
from ayenay_services.quorum.recovery import Closed

_FILE = click.Path(dir_okay=False, path_type=Path)
_KEPT = ("secrets", "members", "tls")
_IDS_SHOWN = 20
_postgres = click.option(
    "--postgres", metavar="URL", envvar="AYENAY_POSTGRES", help="The owner's URL. Default: the local stack."
)
_secrets = click.option(
    "--secrets",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="AYENAY_SECRETS",
    help="With --postgres: the folder of root.json.",
)


@command(acts=False)
@click.argument("file", type=_FILE)
@_postgres
@_secrets
def backup(invocation: Invocation, file: Path, postgres: str | None, secrets: Path | None) -> None:
    """Write the database and the secrets to FILE, and verify the ledger in it. Services may run meanwhile."""
    if file.exists():
        raise Error(Code.CONFLICT, f"{file} exists, and will not be overwritten")
    if not file.parent.is_dir():
        raise Error(Code.NOT_FOUND, f"there is no folder {file.parent}")
    with _deployment(postgres, secrets) as (url, root):
        folders = {"secrets": secrets} if secrets else {name: Home().path / name for name in _KEPT}
        label = asyncio.run(backups.back_up(url, root, folders, file))
    said = f"Backed up and verified {label.entries:,} entries. {file} holds every secret, unencrypted."
    invocation.emit({"file": file, **msgspec.to_builtins(label)}, lambda _: say(said))


@command(acts=False)
@click.argument("file", type=_FILE)
@_postgres
@_secrets
@click.option("--replace", is_flag=True, help="Set a stopped local stack's data aside, and restore in its place.")
def restore(invocation: Invocation, file: Path, postgres: str | None, secrets: Path | None, replace: bool) -> None:
    """Restore FILE into a new local stack or an empty database, verify it, and do what `recover` does."""
    _check_pair(postgres, secrets)
    source = backups.Backup(file)
    if postgres and secrets:
        if replace:
            raise click.UsageError("--replace is for the local stack; with --postgres, name an empty database")
        closed = _restore_to(source, postgres, secrets)
    else:
        closed = _restore_locally(invocation, source, replace)
    said = f"Restored and verified {source.label.entries:,} entries, as of {source.label.at:%Y-%m-%d %H:%M:%S} UTC."
    _tell(invocation, said, closed, msgspec.to_builtins(source.label))


@command(acts=False)
@_postgres
@_secrets
@click.option("--yes", is_flag=True, help="Confirm that the database was restored.")
def recover(invocation: Invocation, postgres: str | None, secrets: Path | None, yes: bool) -> None:
    """Make a database safe that was restored by other means. Run it before any service starts.

    It expires open proposals and marks unspent grants unknown, since they may have run. Then it verifies the ledger.
    """
    if not yes:
        raise click.UsageError("this expires every open proposal and spends every grant; confirm with --yes")

    async def steps(url: str, root: Root) -> tuple[Closed, int]:
        async with backups.owning(url) as db:
            await backups.check_deployment(db, root)
            closed = await recovery.recover(url, db, root)
            async with db.transaction(isolation="repeatable_read", readonly=True):
                return closed, (await recovery.verify_ledger(db, root)).size

    with _deployment(postgres, secrets) as deployment:
        closed, size = asyncio.run(steps(*deployment))
    _tell(invocation, f"Recovered, and verified {size:,} entries.", closed, {"entries": size})


def _check_pair(postgres: str | None, secrets: Path | None) -> None:
    if bool(postgres) != bool(secrets):
        raise click.UsageError("give both --postgres and --secrets, or neither for the local stack")


@contextmanager
def _deployment(postgres: str | None, secrets: Path | None) -> Iterator[tuple[str, Root]]:
    """The owner's URL and the secrets. Of a stopped local stack only the servers are started, and stopped again."""
    _check_pair(postgres, secrets)
    home = Home()
    if postgres and secrets:
        yield postgres, _root(secrets)
    elif home.endpoints() and stack.is_running(home):
        yield home.endpoints().postgres, _root(home.secrets)
    else:
        with stoppable(), stack.Stack(home, services=()) as servers:
            yield servers.endpoints.postgres, servers.root


def _root(secrets: Path) -> Root:
    try:
        return read_root(secrets)
    except (OSError, msgspec.DecodeError) as error:
        raise Error(Code.BAD_SETTINGS, f"cannot read root.json in {secrets}: {error}") from None


def _restore_to(source: backups.Backup, postgres: str, secrets: Path) -> Closed:
    """Secrets of the same deployment are left as they are, since they may be newer."""
    present = secrets.exists() and any(secrets.iterdir())
    if present and _root(secrets).deployment != source.label.deployment:
        raise Error(Code.CONFLICT, f"{secrets} holds the secrets of another deployment; name an empty folder")
    asyncio.run(source.check_target(postgres))
    if not present:
        source.unpack("secrets", secrets)
    source.root = _root(secrets)
    return asyncio.run(source.load(postgres))


def _restore_locally(invocation: Invocation, source: backups.Backup, replace: bool) -> Closed:
    home = Home()
    if stack.is_running(home):
        raise Error(Code.CONFLICT, f"the stack in {home.path} is running; stop it, or restore to another AYENAY_HOME")
    if present := [path for name in (*_KEPT, "postgres", "nats") if (path := home.path / name).exists()]:
        if not replace:
            raise Error(Code.CONFLICT, f"{home.path} holds a deployment; --replace sets it aside and takes its place")
        # A supervisor that crashed leaves its servers running.
        stack.stop(home)
        aside = home.path / f"replaced-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
        aside.mkdir(mode=0o700)
        for path in present:
            path.rename(aside / path.name)
        invocation.note(f"What was there is kept in {aside}.")
    stack.make_home(home)
    for name in _KEPT:
        source.unpack(name, home.path / name)
    with stoppable(), stack.Stack(home, services=(), migrating=False) as servers:
        return asyncio.run(source.load(servers.endpoints.postgres))


def _tell(invocation: Invocation, said: str, closed: Closed, facts: dict[str, object]) -> None:
    def listed(ids: list[str]) -> str:
        more = f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else ""
        return (" ".join(id[:8] for id in ids[:_IDS_SHOWN]) or "none") + more

    def for_people(_: object) -> None:
        say(said, fg="green")
        print_fields([(name.replace("_", " "), listed(ids)) for name, ids in msgspec.structs.asdict(closed).items()])
        say("Any of these may have run. Settle each unknown one with `ayenay outcome`, once the services are up.")
        say("Later revocations, rotations, freezes and policies are lost: repeat them. Witnesses will raise an alarm.")

    invocation.emit(facts | msgspec.to_builtins(closed), for_people)
