"""Counts each member's requests in the current second, over all replicas and services.

A process counts by itself and settles up with Redis in the background, so no request waits for Redis.
Without Redis each process still holds its own share to the limit.
"""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from redis import RedisError
from redis.asyncio import Redis

from ayenay.core import limits
from ayenay.wire.errors import Code, Error

_SHARE_AFTER_S = 0.1


class Rates:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._second = 0
        self._shared: Counter[str] = Counter()
        self._unshared: Counter[str] = Counter()
        self._counted = asyncio.Event()

    def admit(self, member: str, count: int = 1) -> None:
        if (second := int(time.time())) != self._second:
            self._second, self._shared, self._unshared = second, Counter(), Counter()
        if self._shared[member] + self._unshared[member] + count > limits.REQUESTS_PER_S:
            raise Error(Code.BUSY, f"{member} is over the limit of {limits.REQUESTS_PER_S:,} requests a second")
        self._unshared[member] += count
        self._counted.set()

    async def until_due(self) -> None:
        """With no requests there is nothing to share."""
        await self._counted.wait()
        await asyncio.sleep(_SHARE_AFTER_S)
        self._counted.clear()

    async def share(self) -> None:
        counts, totals, self._unshared = self._unshared, self._shared, Counter()
        if not counts:
            return
        totals.update(counts)
        pipeline = self._redis.pipeline(transaction=False)
        for member, count in counts.items():
            key = f"ayenay:rate:{member}:{self._second}"
            pipeline.incrby(key, count)
            pipeline.expire(key, 5)
        with suppress(RedisError, OSError):
            for member, total in zip(counts, (await pipeline.execute())[::2], strict=True):
                totals[member] = max(totals[member], total)
