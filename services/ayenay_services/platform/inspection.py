"""What a service can see of its servers and its model: for readiness, for metrics, and for a doctor far away."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime

import asyncpg
from redis import RedisError
from redis.asyncio import Redis

from ayenay.wire.errors import Error
from ayenay.wire.request import Inspection, ModelCheck
from ayenay_services.platform.database import Database
from ayenay_services.platform.migrations import check_schema
from ayenay_services.platform.settings import Model

_PATIENCE_S = 2
# A client sends its request again after 2 s.
_LINGER_S = 1.0
# A check of a model costs a few tokens.
_CHECK_KEPT_S = 10

# A role with no privilege sees that a standby streams, and not how. The settings say that.
_POSTGRES = """
SELECT now(), current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off',
       (SELECT count(*) FROM pg_stat_replication),
       current_setting('synchronous_standby_names') <> ''
           AND current_setting('synchronous_commit') NOT IN ('off', 'local')
"""


class Inspector:
    def __init__(self, database: Database, redis: Redis, model: Model | None) -> None:
        self._database = database
        self._redis = redis
        self._model = model
        self._check: asyncio.Task[str | None] | None = None
        self._checked_at = 0.0

    async def database_fault(self) -> str | None:
        try:
            async with asyncio.timeout(_PATIENCE_S), self._database.connection() as db:
                await check_schema(db)
        except Error as error:
            return error.message
        except (TimeoutError, asyncpg.PostgresError) as error:
            return f"Postgres is unavailable ({type(error).__name__})"
        return None

    async def redis_answers(self) -> bool:
        with suppress(RedisError, OSError):
            async with asyncio.timeout(_LINGER_S):
                return bool(await self._redis.ping())
        return False

    async def inspect(self, with_model: bool) -> Inspection:
        redis, model = await asyncio.gather(self.redis_answers(), self._model_check(with_model))
        schema = await self.database_fault()
        async with self._database.connection() as db:
            [(now, durable, standbys, synchronous)] = await db.fetch(_POSTGRES)
            skew_s = (datetime.now(UTC) - now).total_seconds()
        return Inspection(schema, redis, durable, standbys, synchronous, skew_s, model)

    def stop(self) -> None:
        if self._check:
            self._check.cancel()

    async def _model_check(self, wanted: bool) -> ModelCheck | None:
        if self._model is None or not wanted:
            return None
        if self._check is None or (self._check.done() and time.monotonic() > self._checked_at + _CHECK_KEPT_S):
            self._check = asyncio.create_task(self._try(self._model))
        done, _ = await asyncio.wait([check := self._check], timeout=_LINGER_S)
        return ModelCheck(self._model.model, bool(done), check.result() if done else None)

    async def _try(self, model: Model) -> str | None:
        from ayenay_services.platform.models.client import ModelClient

        try:
            async with ModelClient(model) as client:
                await client.check()
        except Error as error:
            return error.message
        finally:
            self._checked_at = time.monotonic()
        return client.problem
