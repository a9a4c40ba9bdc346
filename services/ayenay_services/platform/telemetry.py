"""Sends traces and metrics as the standard OTEL_* variables say. With nowhere to send them, they are off."""

import os
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ayenay import __version__
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.metrics import Metrics

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

_METRIC_EXPORTERS = ("otlp", "prometheus", "none")


def start_tracing(service: str) -> None:
    """Spans that are still queued are sent when the process exits."""
    if not _setting("TRACES", "ENDPOINT") or os.getenv("OTEL_TRACES_EXPORTER") == "none":
        return
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=_resource(service))
    provider.add_span_processor(BatchSpanProcessor(_exporters("TRACES", "trace_exporter").OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def start_metrics(service: str, monitored: bool) -> Metrics | None:
    """By OTLP if there is an endpoint, and for Prometheus if the process is `monitored`."""
    allowed = {name.strip() for name in (os.getenv("OTEL_METRICS_EXPORTER") or "otlp,prometheus").lower().split(",")}
    if not allowed.issubset(_METRIC_EXPORTERS):
        raise Error(Code.BAD_SETTINGS, f"OTEL_METRICS_EXPORTER may list only {', '.join(_METRIC_EXPORTERS)}")
    pushed, scraped = "otlp" in allowed and _setting("METRICS", "ENDPOINT"), "prometheus" in allowed and monitored
    if not (pushed or scraped):
        return None
    from opentelemetry.sdk.metrics import AlwaysOffExemplarFilter, MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    readers: list[MetricReader] = []
    scrape = None
    if pushed:
        readers.append(PeriodicExportingMetricReader(_exporters("METRICS", "metric_exporter").OTLPMetricExporter()))
    if scraped:
        from opentelemetry.exporter.prometheus import PrometheusMetricReader
        from prometheus_client import CollectorRegistry, generate_latest

        registry = CollectorRegistry()
        readers.append(PrometheusMetricReader(scope_info_enabled=False, registry=registry))
        scrape = partial(generate_latest, registry)
    # A verdict is counted for a whole batch, where the current span may be another decision's.
    provider = MeterProvider(readers, _resource(service), AlwaysOffExemplarFilter())
    return Metrics(provider.get_meter("ayenay", __version__), scrape)


def _resource(service: str) -> "Resource":
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    ours = Resource.create({"service.name": service, "service.version": __version__})
    return ours.merge(OTELResourceDetector().detect())


def _exporters(signal: str, module: str) -> Any:
    protocol = "grpc" if _setting(signal, "PROTOCOL") == "grpc" else "http"
    return import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.{module}")


def _setting(signal: str, name: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")
