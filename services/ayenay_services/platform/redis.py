"""Connections to Redis, which holds only what is cheap to lose."""

import ssl
from typing import Any

from redis.asyncio import Redis, SSLConnection
from redis.exceptions import RedisError

from ayenay.client import tls


def open_redis(url: str, ca: str | None) -> Redis:
    """What the URL itself says of TLS wins."""
    trust: dict[str, Any] = {"ssl_ca_data": ca, "ssl_check_hostname": True} if url.startswith("rediss://") else {}
    return Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1, **trust)


async def check_certificate(redis: Redis) -> None:
    """A service starts without Redis, so a refused certificate would otherwise pass for an outage that never ends."""
    if redis.connection_pool.connection_class is not SSLConnection:
        return
    try:
        await redis.ping()
    except RedisError as error:
        cause: BaseException | None = error
        while cause := cause and cause.__context__:
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise tls.distrust("Redis", cause) from None
