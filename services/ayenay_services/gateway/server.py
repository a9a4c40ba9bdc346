"""Runs uvicorn as one task among others, which leaves signals and logging to its host."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import uvicorn

from ayenay.client.serving import set_within
from ayenay.wire.errors import Code, Error
from ayenay_services.gateway import problems
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.settings import Settings

# Long polls and event streams never end by themselves. Their clients ask again.
_DRAIN_S = 2
# Longer than clients and proxies keep an idle connection, so that none is closed under a request.
_KEEP_ALIVE_S = 130


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stop = asyncio.Event()

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second to see whether to stop. A tick renews the Date header."""
        await self.on_tick(0)
        while not await set_within(self.stop, 1):
            await self.on_tick(0)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class _Draining:
    """Ends what outlasts a drain so that its client asks again. uvicorn would answer 500, and log a crash."""

    def __init__(self, app: Any) -> None:
        self._app = app
        self._running: set[asyncio.Timeout] = set()

    def cut(self) -> None:
        for running in self._running:
            running.reschedule(0)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        begun = False

        async def watched(message: Any) -> None:
            nonlocal begun
            begun = True
            await send(message)

        self._running.add(running := asyncio.timeout(None))
        try:
            async with running:
                await self._app(scope, receive, watched)
        except TimeoutError:
            if not running.expired():
                raise
            # A reply that has begun is broken off, so that half an export cannot pass for a whole one.
            if not begun:
                problem = problems.details(Error(Code.UNAVAILABLE, "this replica is stopping; ask again"))
                headers = [(b"content-type", problems.MEDIA_TYPE.encode()), (b"retry-after", b"1")]
                await send({"type": "http.response.start", "status": problem.status, "headers": headers})
                await send({"type": "http.response.body", "body": encode(problem)})
        finally:
            self._running.discard(running)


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
        draining := _Draining(app),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_DRAIN_S + 1,
        **secure,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.stop.set()
        asyncio.get_running_loop().call_later(_DRAIN_S, draining.cut)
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
