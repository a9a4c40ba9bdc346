"""The same decisions with tracing on in the clients and the services, sent to a receiver that only counts bytes."""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

from msgspec.structs import replace

from ayenay_services.local.servers import HOST
from ayenay_services.local.stack import Stack, ping
from ayenay_services.platform.telemetry import start_tracing
from benchmarks.measure import Sample
from benchmarks.turns import Drive, System

_START_S = 30


class _Receiver(BaseHTTPRequestHandler):
    received = 0

    def do_POST(self) -> None:
        _Receiver.received += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """Its lines would cut into the table."""


def samples(stack: Stack, system: System, seconds: float) -> dict[str, Sample]:
    @contextmanager
    def opened() -> Iterator[Drive]:
        start_tracing("bench")
        with system.opened() as drive:
            yield drive

    _restart_services(stack)
    results = {"tracing off": system.sample(seconds)}
    with ThreadingHTTPServer((HOST, 0), _Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        for share in (0.1, 1):
            settings = {
                "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"http://{HOST}:{receiver.server_port}",
                "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
                "OTEL_TRACES_SAMPLER_ARG": str(share),
            }
            with mock.patch.dict(os.environ, settings):
                _restart_services(stack)
                _Receiver.received = 0
                results[f"tracing at {share:.0%}"] = replace(system, opened=opened).sample(seconds)
            if not _Receiver.received:
                raise RuntimeError("no span reached the receiver")
        _restart_services(stack)
        receiver.shutdown()
    return results


def _restart_services(stack: Stack) -> None:
    (services := stack.processes.children["services"]).terminate()
    services.wait()
    stack.launch("services")
    asyncio.run(ping(stack.endpoints.nats, stack.root, timeout_s=_START_S))
