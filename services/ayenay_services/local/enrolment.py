"""Makes a member's keys where they will be kept."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from ayenay.client.credentials import Credentials
from ayenay.wire.errors import Code, Error
from ayenay.wire.roster import Enrolment
from ayenay.wire.words import Keys


async def register_new_keys(name: str, path: Path, register: Callable[[Keys], Awaitable[Enrolment]]) -> Enrolment:
    """The seed is on disk before it is enrolled, so a run that loses its reply can simply be repeated."""
    if path.exists() and Credentials.read(path).name != name:
        raise Error(Code.CONFLICT, f"{path} holds another member's credentials, and will not be overwritten")
    pending = path.with_name(f"{path.name}.pending")
    credentials = Credentials.read(pending) if pending.exists() else Credentials.generate()
    write_credentials(credentials, pending)
    try:
        enrolment = await register(credentials.keys)
    except Error as error:
        if not (error.passing or error.code in (Code.REVOKED, Code.INTERNAL, Code.UNDECIDED)):
            pending.unlink()
        raise
    write_credentials(credentials.with_jwt(enrolment.jwt), path)
    pending.unlink()
    return enrolment


def write_credentials(credentials: Credentials, path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        credentials.write(path)
    except OSError as error:
        raise Error(Code.BAD_CREDENTIALS, f"cannot write {path}: {error.strerror}") from None
