"""What connects: `ayenay.toml`, overridden by AYENAY_* variables. None of it reaches the ledger."""

import json
import os
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from ayenay.core import limits
from ayenay.core.documents import read_toml
from ayenay.core.durations import Duration
from ayenay.core.names import check_name
from ayenay.core.texts import to_text
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Key, Label

# Each vote carries it.
_STANDARD_BYTES = 16 * limits.KIB
_OUR_PARAMETERS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class Check(Struct, frozen=True):
    """Another way to see that a member is alive. The command is run directly, with no shell."""

    url: str | None = None
    command: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise ValueError("a check has either a url or a command")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("a check's url must start with http:// or https://")


class Audience(StrEnum):
    PEOPLE = "people"
    ENGINEERS = "engineers"


class Channel(Struct, frozen=True):
    """Where messages go: Apprise URLs, written here or in the environment variable that `urls_env` names."""

    urls: tuple[str, ...] = ()
    urls_env: str | None = None
    audience: Audience = Audience.PEOPLE
    # The councils whose notices it gets: by default all, and with an empty list no notice of any kind.
    councils: tuple[str, ...] | None = None

    def hears_of(self, council: str) -> bool:
        """A notice about the whole deployment names no council."""
        if self.councils is None:
            return True
        return council.lower() in map(str.lower, self.councils) if council else bool(self.councils)


class Model(Struct, frozen=True, kw_only=True):
    """A model at an OpenAI-compatible endpoint. No message about it repeats a value, which may be a pasted key."""

    endpoint: str
    model: Key
    # The name of the variable that holds the key. With none, no key is sent.
    key_env: str | None = None
    timeout: Duration = Duration(120)
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 4
    max_tokens: Annotated[int, Meta(ge=1, le=200_000)] = 4096
    check_every: Duration = Duration(300)
    json_schema: bool = False
    # Added to each request, such as `temperature`.
    parameters: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if not _is_plain_url(self.endpoint):
            raise ValueError("endpoint must be an http:// or https:// URL, with no user, password or query")
        _check_variable("key_env", self.key_env)
        if taken := sorted(_OUR_PARAMETERS & self.parameters.keys()):
            raise ValueError(f"parameters may not set {', '.join(taken)}")
        try:
            json.dumps(self.parameters, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("parameters may hold only what JSON can: no date, inf or nan") from None


def _check_variable(setting: str, name: str | None) -> None:
    if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError(f"{setting} must be the name of a variable, in capitals, and not the key itself")


def _is_plain_url(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"https?://[^\s@?#]+", text) and (url := urlsplit(text)).hostname and url.port != 0)
    except ValueError:
        return False


class Agent(Model, frozen=True, kw_only=True):
    """A model that votes. `family`, `councils` and `shadow` are what `ayenay up` enrols it with."""

    standard: str
    family: Label | None = None
    councils: tuple[str, ...] = ("default",)
    shadow: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.standard.strip():
            raise ValueError("standard must say what the model is to judge by")


class Reviewer(Model, frozen=True, kw_only=True):
    """The model that reviews messages to people."""

    concurrency: Annotated[int, Meta(ge=2, le=256)] = 16

    @property
    def kept_for_replies(self) -> int:
        return max(1, self.concurrency // 4)


class Consulting(Struct, frozen=True):
    """How a summa is made: by `model` if there is one, and else by the local models, from `folder` if it is named."""

    model: Model | None = None
    folder: Path | None = None


class Oidc(Struct, frozen=True):
    """Who may sign in to the console by OpenID Connect. `members` gives the member for each value of `claim`."""

    issuer: str
    client_id: Key
    members: dict[str, str]
    # The name of the variable that holds the client's secret. A public client has none.
    client_secret_env: str | None = None
    claim: Literal["email", "sub"] = "email"

    def __post_init__(self) -> None:
        local = _is_plain_url(self.issuer) and urlsplit(self.issuer).hostname in ("localhost", "127.0.0.1", "::1")
        if not (local or (_is_plain_url(self.issuer) and self.issuer.startswith("https:"))):
            raise ValueError("issuer must be an https:// URL, with no user, password or query")
        _check_variable("client_secret_env", self.client_secret_env)
        for name in self.members.values():
            check_name("member", name, "oidc.members: ")


class Settings(Struct, frozen=True):
    """What is left out of the first four is taken from the local stack."""

    url: str | None = None
    postgres: str | None = None
    redis: str | None = None
    # The folder with one file of secrets for each service.
    secrets: Path | None = None
    # Where the gateway listens, such as http://127.0.0.1:8080, and the address by which people reach it.
    http: str | None = None
    public_url: str | None = None
    # PEM files: the CA of the three servers, and the certificate and key of an https:// gateway.
    ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    # How long a closed record keeps its free text. By default, for ever.
    keep_attachments: Duration | None = None
    log_level: LogLevel = LogLevel.INFO
    # Where /livez, /readyz and /metrics are served, as HOST:PORT.
    monitor: str | None = None
    channels: dict[str, Channel] = {}
    # By member.
    checks: dict[str, tuple[Check, ...]] = {}
    agents: dict[str, Agent] = {}
    tone: Reviewer | None = None
    consult: Consulting = Consulting()
    # The model that is asked when an intent has failed.
    arbiter: Model | None = None
    oidc: Oidc | None = None

    @property
    def console(self) -> str | None:
        """The address by which people reach the gateway."""
        return address.rstrip("/") if (address := self.public_url or self.http) else None

    def __post_init__(self) -> None:
        if self.http and not (_is_plain_url(self.http) and urlsplit(self.http).port):
            raise ValueError("http must be a URL with a port, such as http://127.0.0.1:8080")
        if self.public_url and not _is_plain_url(self.public_url):
            raise ValueError("public_url must be an http:// or https:// URL, with no user, password or query")
        for name, agent in self.agents.items():
            check_name("member", name, "agents: ")
            limits.check_text(f"agents.{name}.standard", agent.standard, _STANDARD_BYTES)


_FROM_ENVIRONMENT = (
    "url",
    "postgres",
    "redis",
    "secrets",
    "http",
    "public_url",
    "ca",
    "tls_cert",
    "tls_key",
    "keep_attachments",
    "log_level",
    "monitor",
)


def _variable(name: str) -> str | None:
    """NAME_FILE names a file that holds the value, which keeps a password out of the environment."""
    if os.getenv(name) or not (file := os.getenv(f"{name}_FILE")):
        return os.getenv(name)
    try:
        return to_text(Path(file).read_bytes()).strip()
    except (OSError, ValueError) as error:
        raise Error(Code.BAD_SETTINGS, f"cannot read {name}_FILE, {file}: {error}") from None


def load_settings(path: Path | None) -> Settings:
    overrides = {name: value for name in _FROM_ENVIRONMENT if (value := _variable(f"AYENAY_{name.upper()}"))}
    try:
        # By themselves first, so that a fault in a variable is not laid to the file.
        settings = read_toml("", Settings, Code.BAD_SETTINGS, overrides)
    except Error as error:
        raise Error(Code.BAD_SETTINGS, f"AYENAY_* variables: {error}") from None
    try:
        return read_toml(to_text(path.read_bytes()), Settings, Code.BAD_SETTINGS, overrides) if path else settings
    except (OSError, ValueError, Error) as error:
        raise Error(Code.BAD_SETTINGS, f"{path}: {error}") from None
