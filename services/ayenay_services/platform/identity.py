"""One service's secrets. Each service has a file of its own, and is given no other."""

from pathlib import Path
from typing import Self

import msgspec

from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Keys
from ayenay_services.platform.authority import Authority


class Founder(msgspec.Struct, frozen=True):
    """The human admin with whom an empty ledger begins."""

    name: str
    keys: Keys


class Identity(msgspec.Struct, frozen=True, omit_defaults=True):
    deployment: str
    creds: str
    database_password: str
    # The roster's alone.
    authority: Authority | None = None
    founder: Founder | None = None
    # The ledger's alone: the seeds of its signing keys, oldest first.
    log_seeds: tuple[bytes, ...] = ()
    # Of those that store members' text: the key of the digests that stand in for credentials.
    wall_key: bytes = b""

    @classmethod
    def read(cls, folder: Path, service: str) -> Self:
        try:
            return msgspec.json.decode((folder / f"{service}.json").read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError) as error:
            raise Error(Code.BAD_SETTINGS, f"cannot read the secrets of {service} in {folder}: {error}") from None


def broker_name(service: str) -> str:
    """No member's name starts with an underscore, so a service can never be taken for a voter."""
    return f"_{service}"


def database_role(service: str) -> str:
    return f"ayenay_{service}"
