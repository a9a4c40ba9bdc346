"""A member's standard NATS `.creds` file, and the ballot key that is derived from it."""

import base64
import copy
import os
import re
import secrets
import tempfile
from pathlib import Path
from typing import Self

import msgspec
import nkeys

from ayenay.client.tls import certificates
from ayenay.core.signing import ballot_key
from ayenay.core.texts import to_text
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Keys

_SEED = re.compile(r"^[^\S\n]*(SU[A-Z2-7]{56})\s*$", re.MULTILINE)
_JWT = re.compile(r"^[^\S\n]*(eyJ[\w-]+\.[\w-]+\.[\w-]+)\s*$", re.MULTILINE)
_URL = re.compile(r"BEGIN AYENAY URL-+\s+(\S+)")


class _Claims(msgspec.Struct):
    name: str
    sub: str
    iss: str


class Credentials:
    """A secret seed and, once an admin has enrolled its public keys, the JWT that names the member.

    For a member on another machine, further blocks hold the broker's URL and its CA. NATS clients ignore them.
    """

    def __init__(self, seed: str, jwt: str | None = None, url: str | None = None, ca: str | None = None) -> None:
        self.url = url
        self.ca = ca
        self.seed = seed
        self.jwt = jwt
        self.attests_for: str | None = None
        try:
            self.ballot_key = ballot_key(nkeys.decode_seed(seed.encode())[1])
        except nkeys.NkeysError:
            raise Error(Code.BAD_CREDENTIALS, "the seed is damaged") from None
        broker_key = nkeys.from_seed(seed.encode()).public_key.decode()
        self.keys = Keys(broker_key, bytes(self.ballot_key.verify_key))
        if jwt is not None and self._claims().sub != self.keys.broker:
            raise Error(Code.BAD_CREDENTIALS, "the JWT was issued for other keys than these")

    @classmethod
    def generate(cls) -> Self:
        return cls(nkeys.encode_seed(secrets.token_bytes(32), nkeys.PREFIX_BYTE_USER).decode())

    @classmethod
    def parse(cls, text: str) -> Self:
        seed, jwt, url = _SEED.search(text), _JWT.search(text), _URL.search(text)
        if seed is None:
            raise Error(Code.BAD_CREDENTIALS, "it holds no user seed, so it is not a .creds file")
        return cls(seed[1], jwt[1] if jwt else None, url[1] if url else None, certificates(text))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.parse(to_text(Path(path).expanduser().read_bytes()))
        except (OSError, ValueError, Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise Error(Code.BAD_CREDENTIALS, f"cannot read the credentials in {path}: {cause}") from None

    @property
    def name(self) -> str:
        return self._claims().name

    @property
    def issuer(self) -> str:
        """The key that admitted the member. No two deployments share one."""
        return self._claims().iss

    def with_jwt(self, jwt: str) -> Self:
        return type(self)(self.seed, jwt, self.url, self.ca)

    def reaching(self, url: str | None, ca: str | None) -> Self:
        """The same member, with this way to its broker."""
        twin = copy.copy(self)
        twin.url, twin.ca = url, ca
        return twin

    def attesting(self, member: str) -> Self:
        """The gateway's keys, as they sign a vote that `member` gave it."""
        twin = copy.copy(self)
        twin.attests_for = member
        return twin

    def text(self) -> str:
        blocks = {"NATS USER JWT": self.jwt, "USER NKEY SEED": self.seed, "AYENAY URL": self.url}
        return "\n".join(
            f"-----BEGIN {label}-----\n{value}\n------END {label}------\n" for label, value in blocks.items() if value
        ) + (f"\n{self.ca}" if self.ca else "")

    def write(self, path: str | os.PathLike[str]) -> None:
        write_private(Path(path), self.text().encode())

    def _claims(self) -> _Claims:
        if self.jwt is None:
            raise Error(Code.BAD_CREDENTIALS, "these keys are not enrolled yet; see `ayenay member join --help`")
        try:
            return msgspec.json.decode(base64.urlsafe_b64decode(self.jwt.split(".")[1] + "=="), type=_Claims)
        except (ValueError, IndexError):
            raise Error(Code.BAD_CREDENTIALS, "the JWT is damaged") from None


def write_private(path: Path, data: bytes) -> None:
    """Replace a file as a whole, durably, and readable by its owner alone."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(descriptor)
    Path(temporary).replace(path)
    if os.name == "posix":
        # The new name is durable only once its folder is.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
