"""Connections to Postgres. Losing it is reported as `unavailable`, which callers retry."""

import asyncio
import os
import ssl
from functools import lru_cache, partial
from ipaddress import ip_address
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import parse_qs, unquote, urlsplit

import asyncpg

from ayenay.client import tls
from ayenay.client.sockets import drop_when_silent
from ayenay.wire.errors import Code, Error

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    Session: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Connection = Session = asyncpg.Connection

_NO_TLS = "Postgres offers no TLS, which its URL demands; to do without, add ?sslmode=disable"
_CONNECT_S = 3
_ASK_AGAIN_S = 0.25
_STATEMENT_S = 15
_PRIMARY = {"target_session_attrs": "primary"}
_OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidTransactionStateError,
)


async def connect(url: str, ca: str | None = None, **options: Any) -> Session:
    """One connection, straight to Postgres or through a pooler. `ca` is by default that of AYENAY_CA.

    Of a URL with several hosts, it is to the one that is the primary.
    """
    url = with_sslmode(url)
    if context := _verifying(url, ca):
        options["ssl"] = context
    urls = _for_each_host(url)
    return await (_connect_to(url, options) if len(urls) == 1 else _find_primary(urls, options | _PRIMARY))


async def _find_primary(urls: list[str], options: dict[str, Any]) -> Session:
    """All are asked at once. asyncpg would ask in turn, and spend its whole time-out on a host that is silent."""
    found: asyncio.Future[Session] = asyncio.Future()
    faults: dict[int, Exception] = {}

    async def ask(host: int) -> None:
        # A standby may be promoted while we wait for the silent one.
        while not found.done():
            try:
                db = await _connect_to(urls[host], options)
            except Exception as error:
                faults[host] = error
                if len(faults) == len(urls) and not found.done():
                    found.set_exception(min(faults.values(), key=lambda fault: isinstance(fault, _OUTAGES)))
                await asyncio.sleep(_ASK_AGAIN_S)
            else:
                if found.done():
                    db.terminate()
                else:
                    found.set_result(db)

    asking = [asyncio.create_task(ask(host)) for host in range(len(urls))]
    try:
        return await found
    finally:
        for task in asking:
            task.cancel()


def _for_each_host(url: str) -> list[str]:
    login, at, hosts = (netloc := urlsplit(url).netloc).rpartition("@")
    return [url.replace(netloc, login + at + host, 1) for host in hosts.split(",")]


async def _connect_to(url: str, options: dict[str, Any]) -> Session:
    try:
        db = await _open(url, **options)
        try:
            # A pooler makes up the process id that it gives its client. With no parameter, nothing is prepared.
            direct = await db.execute(f"SELECT WHERE pg_backend_pid() = {db.get_server_pid()}") == "SELECT 1"
        except BaseException:
            db.terminate()
            raise
        if not direct:
            # The next transaction may get another server, which would not know a statement by its name.
            await db.close()
            db = await _open(url, statement_cache_size=0, **options)
    except ssl.SSLCertVerificationError as error:
        raise tls.distrust("Postgres", error) from None
    except ConnectionError as error:
        if "rejected SSL upgrade" in str(error):
            raise Error(Code.BAD_SETTINGS, _NO_TLS) from None
        raise
    return db


async def _open(url: str, **options: Any) -> Session:
    db: Session = await asyncpg.connect(url, **options)
    drop_when_silent(db._transport.get_extra_info("socket"))  # type: ignore[attr-defined]
    return db


def with_sslmode(url: str) -> str:
    """A server on another machine must show a certificate, unless the URL says otherwise."""
    parts = urlsplit(url)
    query = parse_qs(parts.query)
    otherwise = query.get("host", [os.getenv("PGHOST", "")])[-1]
    hosts = ",".join(urlsplit(each).hostname or otherwise for each in _for_each_host(url))
    all_here = all(map(_is_here, unquote(hosts).split(",")))
    if "sslmode" in query or os.getenv("PGSSLMODE") or all_here:
        return url
    return f"{url.partition('?')[0]}?{parts.query}{'&' if parts.query else ''}sslmode=verify-full"


def _is_here(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host in ("", "localhost") or host.startswith("/")


def _verifying(url: str, ca: str | None) -> ssl.SSLContext | None:
    """For a URL that demands TLS and names no certificate of its own. Any other is left to asyncpg."""
    query = parse_qs(urlsplit(url).query)
    mode = query.get("sslmode", [os.getenv("PGSSLMODE")])[-1]
    if mode not in ("require", "verify-ca", "verify-full") or "sslrootcert" in query or os.getenv("PGSSLROOTCERT"):
        return None
    ca = ca or tls.read_ca()
    if mode != "verify-full" and not ca:
        return None
    return _context(ca, query.get("sslcert", [None])[-1], query.get("sslkey", [None])[-1])


@lru_cache(maxsize=8)
def _context(ca: str | None, cert: str | None, key: str | None) -> ssl.SSLContext:
    """It is kept, since loading the system's CAs holds up the event loop."""
    context = tls.trusting(ca, system_too=True)
    if cert:
        context.load_cert_chain(cert, key)
    return context


class Database:
    """A bounded pool. `async with database.connection() as db` borrows from it."""

    def __init__(self, url: str, user: str | None, password: str | None, size: int, ca: str | None = None) -> None:
        self._pool = asyncpg.create_pool(
            url,
            # A standby may lag, and would answer from before a verdict or a revocation.
            connect=partial(connect, ca=ca, **_PRIMARY),
            user=user,
            password=password,
            min_size=0,
            max_size=size,
            timeout=_CONNECT_S,
            command_timeout=_STATEMENT_S,
            reset=_keep_session,
        )

    async def open(self) -> "Database":
        await self._pool
        return self

    def close(self) -> None:
        self._pool.terminate()

    def connection(self) -> "_Loan":
        return _Loan(self._pool)


class _Loan:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    async def __aenter__(self) -> Connection:
        try:
            self._connection = await self._pool.acquire()
        except asyncpg.InvalidAuthorizationSpecificationError as error:
            raise Error(Code.BAD_SETTINGS, f"Postgres refuses the service's role: {error}") from error
        except asyncpg.ProtocolViolationError as error:
            # This is how pgbouncer says both that it refuses a password and that Postgres is away.
            raise Error(Code.UNAVAILABLE, f"Postgres is unavailable; its pooler says: {error}") from error
        except asyncpg.TargetServerAttributeNotMatched as error:
            raise Error(Code.UNAVAILABLE, "Postgres is unavailable: only a standby answers") from error
        except _OUTAGES as error:
            raise _unavailable(error) from error
        return self._connection

    async def __aexit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, TimeoutError):
            # A server that does not answer would not answer a rollback either.
            self._connection.terminate()
        try:
            await self._pool.release(self._connection, timeout=_CONNECT_S)
        except _OUTAGES as lost:
            error = error or lost
        if isinstance(error, _OUTAGES):
            raise _unavailable(error) from error


def _unavailable(error: BaseException) -> Error:
    return Error(Code.UNAVAILABLE, f"Postgres is unavailable ({type(error).__name__})")


async def _keep_session(_: object) -> None:
    """Nothing sets session state, so asyncpg's round trip to reset it would be wasted."""
