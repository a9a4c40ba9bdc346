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

    @staticmethod
    def counts_as(size_bytes: int) -> int:
        """How many requests it is for its member's rate and turn, which are settled before it is read."""
        return 1


class Pong(Struct, frozen=True):
    """A service's release, and the time of the database that it has just reached."""

    version: str
    now: datetime


class Ping(Request[Pong], frozen=True):
    """Every service answers this, under the verb `SERVICE.ping`."""


class ModelCheck(Struct, frozen=True):
    """A call of a few tokens to a service's own model. Until it is `done`, ask again."""

    model: str
    done: bool
    problem: str | None


class Inspection(Struct, frozen=True):
    """What one replica of a service sees of its servers."""

    schema_fault: str | None
    redis: bool
    # Whether Postgres has a commit on disk before it answers.
    durable: bool
    standbys: int
    # Whether a commit waits for a standby.
    synchronous: bool
    # How far the service's clock is ahead of the database's.
    skew_s: float
    # For admins only, and only where the service has a model.
    model: ModelCheck | None


class Inspect(Request[Inspection], frozen=True):
    """Every service answers this, under the verb `SERVICE.inspect`."""
