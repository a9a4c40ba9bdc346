"""Makes a member's keys where they will be kept."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import ayenay
from ayenay.client.client import Client
from ayenay.client.credentials import Credentials
from ayenay.client.tls import is_secure
from ayenay.wire.errors import Code, Error
from ayenay.wire.roster import Enrolment
from ayenay.wire.words import Keys
from ayenay_services.platform.authority import public_key
from ayenay_services.platform.identity import Identity


async def register_new_keys(
    me: Client, name: str, path: Path, register: Callable[[Keys], Awaitable[Enrolment]], url: str | None = None
) -> Enrolment:
    """The seed is on disk before it is enrolled, so a run that loses its reply can be finished.

    With `url`, the file says how to reach the broker. Without it, the file goes on saying what it did.
    """
    if path.exists():
        held = Credentials.read(path)
        if held.name != name:
            raise Error(Code.CONFLICT, f"{path} holds another member's credentials, and will not be overwritten")
        if held.issuer != me.link.credentials.issuer:
            raise Error(Code.CONFLICT, f"{path} belongs to another deployment, and will not be overwritten")
    pending = pending_file(path)
    credentials = Credentials.read(pending) if pending.exists() else Credentials.generate()
    write_credentials(credentials, pending)
    try:
        enrolment = await register(credentials.keys)
    except Error as error:
        if not (error.passing or error.code in (Code.REVOKED, Code.INTERNAL, Code.UNDECIDED)):
            pending.unlink()
        raise
    _keep(credentials.with_jwt(enrolment.jwt).reaching(url, me.link.ca() if url and is_secure(url) else None), path)
    return enrolment


async def finish_own_rotation(url: str, old: Credentials, path: Path, secrets: Path) -> Enrolment:
    """For a member whose old keys were shut out before it got the JWT for its new ones.

    Only the roster's secrets can make that JWT again. It is kept only if the roster has these very keys, since nothing
    could revoke one for any others.
    """
    new = Credentials.read(pending_file(path))
    refusal = Error(
        Code.REVOKED,
        f"the broker refuses the old keys of {old.name}, and its new ones in {pending_file(path)} cannot be shown to be"
        " enrolled; run this again with AYENAY_SECRETS set to the deployment's secrets, or have an admin rotate it",
    )
    try:
        authority = Identity.read(secrets, "roster").authority
    except Error:
        raise refusal from None
    if authority is None or public_key(authority.member_signer) != old.issuer:
        raise refusal
    jwt = authority.member_jwt(old.name, new.keys.broker)
    async with ayenay.connect(url, new.with_jwt(jwt).reaching(None, old.ca)) as me:
        member = next((each for each in await me.members() if (each.name, each.keys) == (old.name, new.keys)), None)
    if member is None:
        raise refusal
    _keep(new.with_jwt(jwt), path)
    return Enrolment(member, jwt)


def pending_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.pending")


def _keep(credentials: Credentials, path: Path) -> None:
    if credentials.url is None and path.exists():
        held = Credentials.read(path)
        credentials = credentials.reaching(held.url, held.ca)
    write_credentials(credentials, path)
    pending_file(path).unlink()


def write_credentials(credentials: Credentials, path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        credentials.write(path)
    except OSError as error:
        raise Error(Code.BAD_CREDENTIALS, f"cannot write {path}: {error.strerror}") from None
