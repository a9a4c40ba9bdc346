"""`member`. A seed is made where it will be kept, and only public keys travel."""

import base64
import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from ayenay.client.client import Client
from ayenay.client.credentials import Credentials
from ayenay.client.home import Home, locate
from ayenay.client.tls import read_ca
from ayenay.core.names import check_name
from ayenay.wire.errors import Code, Error
from ayenay.wire.roster import Enrolment
from ayenay.wire.words import Keys, Kind, Member, Role
from ayenay_services.cli.invocation import Invocation, command, wait_for_a_vote
from ayenay_services.cli.terminal import print_table, say
from ayenay_services.local.enrolment import finish_own_rotation, pending_file, register_new_keys, write_credentials

_FILE = click.Path(dir_okay=False, path_type=Path)
_ROLES = click.Choice([role.value for role in Role])
_out = click.option("--out", type=_FILE, help="Where to write the credentials. Default: the local stack's folder.")
_public_key = click.option("--public-key", help="Keys made elsewhere with `member keygen`. No secret is made here.")


def _broker_url(text: str) -> str:
    if not all(re.fullmatch(r"(nats|tls|wss?)://[^\s@]+", url) for url in text.split(",")):
        raise ValueError("must be the broker's URL, such as tls://ayenay.example:4222")
    return text


_url = click.option("--url", type=_broker_url, metavar="URL", help="The broker as the member reaches it, for its file.")


@click.group()
def member() -> None:
    """Enrol, list, change and revoke members."""


@command(member)
@click.argument("name")
@click.option("--kind", type=click.Choice([kind.value for kind in Kind]), default="agent", show_default=True)
@click.option("--council", "councils", multiple=True, help="A council to vote in. With none, it only proposes.")
@click.option("--role", "roles", multiple=True, type=_ROLES)
@click.option("--family", help="The family of the model behind it.")
@click.option("--department")
@click.option("--territory", "territories", multiple=True, help="Something that it can see, such as a cluster.")
@click.option("--shadow", is_flag=True, help="On trial: its votes are recorded, and bind nothing.")
@wait_for_a_vote
@_out
@_url
@_public_key
async def add(
    invocation: Invocation, name: str, out: Path | None, url: str | None, public_key: str | None, **traits: Any
) -> None:
    """Enrol NAME, and write its credentials file.

    Unless the deployment is a stack on loopback, the file of --out also holds the broker's URL and its CA.
    """
    check_name("member", name)
    async with invocation.connect() as me:
        path = out or Home().creds_file(name)
        if not public_key and path.exists() and name not in {each.name for each in await me.members()}:
            raise Error(Code.CONFLICT, f"{path} exists, and will not be overwritten; name another file with --out")
        url = url or (_public_url(me) if out else None)
        await _issue(
            invocation, me, name, out, url, public_key, lambda keys: me.enrol(name, keys, **traits), "Enrolled"
        )


@command(member)
@click.argument("name")
@wait_for_a_vote
@_out
@_url
@_public_key
async def rotate(
    invocation: Invocation, name: str, out: Path | None, url: str | None, public_key: str | None, wait: float
) -> None:
    """Give NAME new keys. The old ones stop working; the votes that they signed stand."""
    broker, mine = locate(None, None, invocation.member)
    own = name == mine.name and not public_key
    if own and not (out or invocation.member) and (in_use := os.environ.get("AYENAY_CREDS")):
        out = Path(in_use).expanduser()
    did = "Rotated the keys of"
    try:
        async with invocation.connect() as me:
            url = url or (_public_url(me) if out and not out.exists() else None)
            await _issue(invocation, me, name, out, url, public_key, lambda keys: me.rotate(name, keys, wait=wait), did)
    except Error as error:
        path = out or Home().creds_file(name)
        if not (own and error.code == Code.REVOKED and pending_file(path).exists()):
            raise
        secrets = Path(os.environ.get("AYENAY_SECRETS") or Home().secrets)
        _tell(invocation, await finish_own_rotation(broker, mine, path, secrets), path, did)


@command(member)
@click.argument("name")
@click.option("--council", "councils", multiple=True, help="Its councils from now on; '' for none.")
@click.option("--role", "roles", multiple=True, help="Its roles from now on (admin, auditor); '' for none.")
@click.option("--family", help="'' for none.")
@click.option("--department", help="'' for none.")
@click.option("--territory", "territories", multiple=True, help="Its territories from now on; '' for none.")
@click.option("--shadow/--no-shadow", default=None, help="Whether it is on trial.")
@wait_for_a_vote
async def update(invocation: Invocation, name: str, shadow: bool | None, wait: float, **traits: Any) -> None:
    """Change NAME's councils, roles, family, department or territories. Open proposals keep their roster."""
    changes: dict[str, Any] = {
        trait: [each for each in value if each] if isinstance(value, tuple) else value or None
        for trait, value in traits.items()
        if value not in (None, ())
    }
    changes |= {} if shadow is None else {"shadow": shadow}
    async with invocation.connect() as me:
        invocation.emit(await me.update_member(name, wait=wait, **changes), lambda changed: _print_members([changed]))


@command(member)
@click.argument("name")
async def revoke(invocation: Invocation, name: str) -> None:
    """Shut NAME out for good. Unused grants that needed its approval can no longer be claimed."""
    async with invocation.connect() as me:
        invocation.emit(await me.revoke(name), lambda revoked: say(f"Revoked {revoked.name}."))


@command(member, name="list")
async def list_members(invocation: Invocation) -> None:
    """List the members."""
    async with invocation.connect() as me:
        invocation.emit(await me.members(), _print_members)


@command(member, acts=False)
@click.argument("file", type=_FILE)
def keygen(invocation: Invocation, file: Path) -> None:
    """Make a secret seed in FILE, and print its public key for an admin to enrol."""
    if file.exists():
        raise Error(Code.CONFLICT, f"{file} exists, and will not be overwritten")
    credentials = Credentials.generate()
    write_credentials(credentials, file)
    text = f"{credentials.keys.broker}:{base64.b64encode(credentials.keys.ballot).decode()}"
    invocation.emit({"public_key": text, "creds": file}, lambda _: say(text))
    invocation.note("Give this to an admin, for `ayenay member add NAME --public-key KEY`.")


@command(member, acts=False)
@click.argument("file", type=_FILE)
@click.argument("jwt")
@_url
@click.option("--ca", type=_FILE, help="The broker's CA, for the file.")
def join(invocation: Invocation, file: Path, jwt: str, url: str | None, ca: Path | None) -> None:
    """Complete FILE, made by `member keygen`, with the JWT that the admin got by enrolling its key."""
    credentials = Credentials.read(file).with_jwt("".join(jwt.split()))
    credentials = credentials.reaching(url or credentials.url, read_ca(ca) if ca else credentials.ca)
    if Credentials.parse(credentials.text()).jwt is None:
        raise Error(Code.BAD_CREDENTIALS, "the JWT is incomplete; copy all of it")
    write_credentials(credentials, file)
    invocation.emit({"name": credentials.name, "creds": file}, lambda _: say(f"{file} now names {credentials.name}."))


def _public_url(me: Client) -> str | None:
    """The broker as another machine reaches it. A stack on loopback has no such URL."""
    home = Home()
    if home.endpoints_file.exists() and (local := home.endpoints()).nats == me.link.url:
        return local.public_nats
    # AYENAY_URL may be a name that only this container can resolve.
    return "".join((me.link.credentials.url or me.link.url).split())


async def _issue(
    invocation: Invocation,
    me: Client,
    name: str,
    out: Path | None,
    url: str | None,
    public_key: str | None,
    register: Callable[[Keys], Awaitable[Enrolment]],
    did: str,
) -> None:
    if public_key and out:
        raise click.UsageError("--public-key makes no credentials file, so --out cannot apply")
    if public_key:
        _tell(invocation, await register(_parse_keys(public_key)), None, did)
    else:
        path = out or Home().creds_file(name)
        _tell(invocation, await register_new_keys(me, name, path, register, url), path, did)


def _tell(invocation: Invocation, enrolment: Enrolment, path: Path | None, did: str) -> None:
    where = (
        f"Its credentials are in {path}" if path else f"Its owner now runs:\nayenay member join FILE {enrolment.jwt}"
    )
    councils = ", ".join(enrolment.member.councils)
    seats = f"{'on trial' if enrolment.member.shadow else 'voting'} in {councils}" if councils else "on no council"
    result = msgspec.to_builtins(enrolment.member) | {"jwt": enrolment.jwt, "creds": path}
    invocation.emit(result, lambda _: say(f"{did} {enrolment.member.name}, {seats}. {where}"))


def _parse_keys(text: str) -> Keys:
    broker, _, ballot = text.strip().partition(":")
    try:
        return msgspec.convert({"broker": broker, "ballot": ballot}, Keys)
    except msgspec.ValidationError:
        raise Error(Code.MALFORMED, "--public-key: must be the line that `ayenay member keygen` printed") from None


def _print_members(members: list[Member]) -> None:
    print_table(
        ["name", "kind", "roles", "councils", "family", "department", "territories", ""],
        (
            [
                each.name,
                each.kind,
                ", ".join(each.roles),
                ", ".join(each.councils),
                each.family or "",
                each.department or "",
                ", ".join(each.territories),
                "revoked" if each.revoked else "shadow" if each.shadow else "",
            ]
            for each in members
        ),
    )
