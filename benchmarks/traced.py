"""The same decisions with tracing on in the clients and the services, sent to a receiver that only counts bytes."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

from msgspec.structs import replace

from ayenay_services.local.stack import Stack, ping
from ayenay_services.platform.telemetry import start_tracing
from benchmarks import sink
from benchmarks.measure import Sample
from benchmarks.systems import Drive, System

_START_S = 30


def samples(stack: Stack, system: System, seconds: float) -> dict[str, Sample]:
    @contextmanager
    def opened() -> Iterator[Drive]:
        start_tracing("bench")
        with system.opened() as drive:
            yield drive

    _restart_services(stack)
    results = {"tracing off": system.sample(seconds)}
    with sink.listening() as receiver:
        for share in (0.1, 1):
            settings = {
                "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"http://{receiver.address}",
                "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
                "OTEL_TRACES_SAMPLER_ARG": str(share),
            }
            with mock.patch.dict(os.environ, settings):
                _restart_services(stack)
                receiver.received_bytes = 0
                results[f"tracing at {share:.0%}"] = replace(system, opened=opened).sample(seconds)
            if not receiver.received_bytes:
                raise RuntimeError("no span reached the receiver")
        _restart_services(stack)
    return results


def _restart_services(stack: Stack) -> None:
    (services := stack.processes.children["services"]).terminate()
    services.wait()
    stack.launch("services")
    asyncio.run(ping(stack.endpoints.nats, stack.root, timeout_s=_START_S))
