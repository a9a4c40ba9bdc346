"""Runs uvicorn as one task among others, which leaves signals and logging to its host."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import uvicorn

from ayenay.wire.errors import Code, Error
from ayenay_services.platform.settings import Settings

# Long polls and event streams never end by themselves. Their clients ask again.
_DRAIN_S = 2
# Longer than clients and proxies keep an idle connection, so that none is closed under a request.
_KEEP_ALIVE_S = 130


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


@asynccontextmanager
async def serving(app: Any, settings: Settings) -> AsyncIterator[None]:
    """Replicas on one machine share the port."""
    url = str(settings.http)
    address, secure = urlsplit(url), _certificate(settings)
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
        **secure,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running


def _certificate(settings: Settings) -> dict[str, Any]:
    """It is tried here, since uvicorn would fail in the background."""
    if not str(settings.http).startswith("https://"):
        return {}
    cert, key = settings.tls_cert, settings.tls_key
    if not (cert and key):
        raise Error(Code.BAD_SETTINGS, f"to serve {settings.http}, set AYENAY_TLS_CERT and AYENAY_TLS_KEY")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except OSError as error:
        raise Error(Code.BAD_SETTINGS, f"{cert} and {key} are not a PEM certificate and its key: {error}") from None
    return {"ssl_certfile": cert, "ssl_keyfile": key}
