"""What every request has: a verb, and the type of its reply."""

from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar, get_args

from msgspec import Struct

Reply = TypeVar("Reply")


class Request(Struct, Generic[Reply], frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A command or query. An unknown field is refused, so that a typo cannot change its meaning."""

    verb: ClassVar[str]

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Pong(Struct, frozen=True):
    """A service's release, and the time of the database that it has just reached."""

    version: str
    now: datetime


class Ping(Request[Pong], frozen=True):
    """Every service answers this, under the verb `SERVICE.ping`."""
