"""Runs uvicorn as one task among others, which leaves signals and logging to its host."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import uvicorn

from ayenay.wire.errors import Code, Error

# Long polls and event streams never end by themselves. Their clients ask again.
_DRAIN_S = 2
# Longer than clients and proxies keep an idle connection, so that none is closed under a request.
_KEEP_ALIVE_S = 130


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


@asynccontextmanager
async def serving(app: Any, url: str) -> AsyncIterator[None]:
    """Replicas on one machine share the port."""
    address = urlsplit(url)
    family = socket.AF_INET6 if ":" in str(address.hostname) else socket.AF_INET
    try:
        listener = socket.create_server((address.hostname, address.port), family=family, reuse_port=True, backlog=2048)
    except OSError as error:
        raise Error(Code.BAD_SETTINGS, f"the gateway cannot listen on {url}: {error.strerror}") from None
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_DRAIN_S,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running
