"""Connections to Postgres. Losing it is reported as `unavailable`, which callers retry."""

from types import TracebackType
from typing import TYPE_CHECKING, TypeAlias

import asyncpg

from ayenay.wire.errors import Code, Error

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Connection = asyncpg.Connection

_CONNECT_S = 3
_STATEMENT_S = 15
_OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidTransactionStateError,
)


class Database:
    """A bounded pool. `async with database.connection() as db` borrows from it."""

    def __init__(self, url: str, user: str, password: str, size: int) -> None:
        self._pool = asyncpg.create_pool(
            url,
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
