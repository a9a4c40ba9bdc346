"""Where a client finds its deployment: its arguments, the environment, or else the local stack."""

import os
from pathlib import Path

import msgspec

from ayenay.client.credentials import Credentials
from ayenay.client.tls import read_ca
from ayenay.core.names import check_name
from ayenay.wire.errors import Code, Error

Creds = Credentials | str | os.PathLike[str]


class Endpoints(msgspec.Struct, frozen=True):
    """`endpoints.json`. `admin` is the member who acts when none is named."""

    nats: str
    postgres: str
    redis: str
    admin: str
    http: str | None = None
    # Set while the stack is open to other machines: the URLs by which they reach it.
    public_nats: str | None = None
    public_http: str | None = None


class Home:
    """The folder of a local stack."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        path = path or os.environ.get("AYENAY_HOME")
        if not path:
            from platformdirs import user_data_path

            path = user_data_path("ayenay")
        self.path = Path(path).expanduser().absolute()
        self.endpoints_file = self.path / "endpoints.json"
        self.members = self.path / "members"
        self.secrets = self.path / "secrets"
        self.logs = self.path / "logs"
        self.tls = self.path / "tls"

    def endpoints(self) -> Endpoints:
        try:
            return msgspec.json.decode(self.endpoints_file.read_bytes(), type=Endpoints)
        except FileNotFoundError:
            raise Error(
                Code.UNAVAILABLE,
                f"there is no local stack in {self.path}: run `ayenay up`, or set AYENAY_URL and AYENAY_CREDS",
            ) from None
        except (OSError, msgspec.DecodeError) as error:
            raise Error(Code.BAD_SETTINGS, f"cannot read {self.endpoints_file}: {error}") from None

    def ca_file(self) -> Path | None:
        """A stack has one once it has been opened to other machines."""
        return file if (file := self.tls / "ca.pem").exists() else None

    def vouched(self, credentials: Credentials) -> Credentials:
        """The same credentials, trusting this stack's broker."""
        file = self.ca_file()
        return credentials.reaching(credentials.url, read_ca(file)) if file else credentials

    def creds_file(self, member: str) -> Path:
        check_name("member", member)
        return self.members / f"{member}.creds"

    def credentials(self, member: str) -> Credentials:
        if not self.creds_file(member).exists():
            raise Error(Code.UNKNOWN_MEMBER, f"{self.members} holds no credentials for a member named {member}")
        return self.vouched(Credentials.read(self.creds_file(member)))


def locate(url: str | None, creds: Creds | None, member: str | None) -> tuple[str, Credentials]:
    url = url or os.environ.get("AYENAY_URL")
    if creds is None and member is None:
        creds = os.environ.get("AYENAY_CREDS") or None
        if creds is None and url:
            # The local admin is not assumed: a half-configured agent must not act as a person.
            raise Error(Code.BAD_CREDENTIALS, "a URL is set but no credentials are; set AYENAY_CREDS too")
    if creds is None:
        home = Home()
        return url or home.endpoints().nats, home.credentials(home.endpoints().admin if member is None else member)
    credentials = creds if isinstance(creds, Credentials) else Credentials.read(creds)
    if url := url or credentials.url:
        return url, credentials
    return Home().endpoints().nats, Home().vouched(credentials)
