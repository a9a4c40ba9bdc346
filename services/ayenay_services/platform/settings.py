"""What connects: `ayenay.toml`, overridden by AYENAY_* variables. None of it reaches the ledger."""

import os
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from ayenay.core.documents import read_toml
from ayenay.wire.errors import Code, Error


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


class Settings(Struct, frozen=True):
    """What is left out of the first four is taken from the local stack."""

    url: str | None = None
    postgres: str | None = None
    redis: str | None = None
    # The folder with one file of secrets for each service.
    secrets: Path | None = None
    log_level: LogLevel = LogLevel.INFO
    channels: dict[str, Channel] = {}
    # By member.
    checks: dict[str, tuple[Check, ...]] = {}


_FROM_ENVIRONMENT = ("url", "postgres", "redis", "secrets", "log_level")


def load_settings(path: Path | None) -> Settings:
    overrides = {name: value for name in _FROM_ENVIRONMENT if (value := os.getenv(f"AYENAY_{name.upper()}"))}
    try:
        return read_toml(path.read_text("utf-8-sig") if path else "", Settings, Code.BAD_SETTINGS, overrides)
    except (OSError, UnicodeError, Error) as error:
        raise Error(Code.BAD_SETTINGS, f"{path or 'AYENAY_* variables'}: {error}") from None
