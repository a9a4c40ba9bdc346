"""Sign-in links and sessions. Redis holds them under a digest, and sealed, so access to it signs nobody in."""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Literal

import msgspec
from redis.exceptions import RedisError

from ayenay.core import signing
from ayenay.wire.console import LoginLink, MakeLoginLink
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Kind, Member
from ayenay_services.platform.batch import VIA
from ayenay_services.platform.runtime import Runtime

LINK_LIFE = timedelta(minutes=10)

Use = Literal["link", "session"]


class _Holder(msgspec.Struct, frozen=True):
    """`key` is the member's at the time, so a rotation ends whatever the old key began."""

    member: str
    key: str
    seal: str = ""


class Sessions:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def listen(self) -> None:
        self._runtime.bus.route(MakeLoginLink, self._make_link)

    async def person(self, name: str) -> Member:
        async with self._runtime.reading() as (_, directory):
            member = directory.member(name)
        if member.kind is not Kind.HUMAN:
            raise Error(Code.FORBIDDEN, f"only people sign in to the console, and {name} is an agent")
        return member

    async def issue(self, use: Use, person: Member, life: timedelta) -> str:
        token = secrets.token_urlsafe(32)
        holder = self._sealed(use, token, person.name, person.keys.broker)
        with _redis():
            await self._runtime.redis.set(self._key(use, token), msgspec.json.encode(holder), ex=life)
        return token

    async def holder(self, use: Use, token: str, *, spend: bool = False) -> Member | None:
        """None unless the token is live, and its member still serves with the same keys."""
        redis = self._runtime.redis
        with _redis():
            stored = await (redis.getdel if spend else redis.get)(self._key(use, token))
        if stored is None:
            return None
        holder = msgspec.json.decode(stored, type=_Holder)
        if not hmac.compare_digest(
            holder.seal.encode(), self._sealed(use, token, holder.member, holder.key).seal.encode()
        ):
            return None
        async with self._runtime.reading() as (_, directory):
            member = directory.members.get(holder.member)
        return member if member and not member.revoked and member.keys.broker == holder.key else None

    async def _make_link(self, sender: str, request: MakeLoginLink) -> LoginLink:
        if VIA.get():
            # The session would outlive the token that had asked for it.
            raise Error(Code.FORBIDDEN, "a sign-in link takes the member's own credentials; run `ayenay login`")
        person, address = await self.person(sender), self._runtime.settings.console
        # The broker shuts retired keys out only some time after a rotation.
        if not signing.is_signed(person.keys.ballot, signing.LOGIN_STATEMENT, request.signature):
            raise Error(Code.BAD_SIGNATURE, f"a sign-in link takes {sender}'s own current ballot key")
        if address is None:
            raise Error(Code.UNAVAILABLE, "the gateway serves no console, since the setting `http` is not set")
        token = await self.issue("link", person, LINK_LIFE)
        return LoginLink(sender, f"{address}/login?token={token}", datetime.now(UTC) + LINK_LIFE)

    def _sealed(self, use: Use, token: str, member: str, key: str) -> _Holder:
        """Every service can write to Redis, but only the gateway has this seed."""
        seed = self._runtime.bus.link.credentials.seed.encode()
        return _Holder(
            member, key, hmac.digest(seed, f"{self._key(use, token)} {member} {key}".encode(), "sha256").hex()
        )

    def _key(self, use: Use, token: str) -> str:
        return f"console:{self._runtime.identity.deployment}:{use}:{sha256(token.encode()).hexdigest()}"


@contextmanager
def _redis() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError):
        raise Error(Code.UNAVAILABLE, "Redis, which holds sign-ins, is unavailable; the command line works") from None
