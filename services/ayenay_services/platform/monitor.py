"""`/livez`, `/readyz` and `/metrics`, for one process. It answers from the services' own event loop."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from ayenay.wire.errors import Code, Error
from ayenay_services.platform.metrics import Metrics
from ayenay_services.platform.runtime import Runtime

_PATIENCE_S = 10
_TEXT = "text/plain; charset=utf-8"
_PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"


class Monitor:
    def __init__(self, metrics: Metrics | None) -> None:
        self.runtimes: Sequence[Runtime] = ()
        self.draining = False
        self._scrape = metrics.scrape if metrics else None
        # The exporter keeps what it has collected in one queue, which two scrapes would share out between them.
        self._scraping = asyncio.Lock()

    @asynccontextmanager
    async def listening(self, address: str) -> AsyncIterator[None]:
        try:
            parts = urlsplit(f"//{address}")
            if not (parts.hostname and parts.port and parts.netloc == address):
                raise ValueError(address)
            server = await asyncio.start_server(self._serve, parts.hostname, parts.port)
        except ValueError:
            raise Error(Code.BAD_SETTINGS, "the setting monitor must be HOST:PORT, such as 127.0.0.1:9464") from None
        except OSError as error:
            raise Error(Code.BAD_SETTINGS, f"the monitor cannot listen on {address}: {error.strerror}") from None
        try:
            yield
        finally:
            server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One request a connection. What is not HTTP gets no answer."""
        try:
            with suppress(OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                async with asyncio.timeout(_PATIENCE_S):
                    method, target, _ = (await reader.readuntil(b"\r\n\r\n")).split(b" ", 2)
                    status, kind, body = await self._answer(method, target.partition(b"?")[0])
                    head = (
                        f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: {kind}\r\nAllow: GET, HEAD\r\n"
                        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
                    )
                    writer.write(head.encode() + (b"" if method == b"HEAD" else body))
                    await writer.drain()
        finally:
            writer.close()

    async def _answer(self, method: bytes, path: bytes) -> tuple[HTTPStatus, str, bytes]:
        if method not in (b"GET", b"HEAD"):
            return HTTPStatus.METHOD_NOT_ALLOWED, _TEXT, b"only GET and HEAD\n"
        if path == b"/livez":
            return HTTPStatus.OK, _TEXT, b"alive\n"
        if path == b"/readyz":
            why = await self._why_not_ready()
            return HTTPStatus.SERVICE_UNAVAILABLE if why else HTTPStatus.OK, _TEXT, f"{why or 'ready'}\n".encode()
        if path != b"/metrics":
            return HTTPStatus.NOT_FOUND, _TEXT, b"there are /livez, /readyz and /metrics\n"
        if self._scrape is None:
            return HTTPStatus.NOT_FOUND, _TEXT, b"OTEL_METRICS_EXPORTER leaves out prometheus\n"
        async with self._scraping:
            return HTTPStatus.OK, _PROMETHEUS, await asyncio.to_thread(self._scrape)

    async def _why_not_ready(self) -> str | None:
        """Redis has no say: without it each process only counts its own request rates."""
        if self.draining:
            return "draining"
        if not self.runtimes:
            return "starting"
        if not all(runtime.bus.link.nats.is_connected for runtime in self.runtimes):
            return "the broker is unreachable"
        # The services of one process share one database.
        return await self.runtimes[0].inspector.database_fault()
