"""Spans, and the W3C `traceparent` that links them over the bus.

They go to whatever OpenTelemetry provider the program has set up. With none, nothing is imported and
nothing is made. No span holds free text, a vote or a voter's name.
"""

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, Literal

Kind = Literal["CLIENT", "SERVER", "CONSUMER", "INTERNAL"]
_NO_SPAN = nullcontext()


def enabled() -> bool:
    api = sys.modules.get("opentelemetry.trace")
    # get_tracer_provider() reads the environment on every call for as long as none is set.
    return api is not None and getattr(api, "_TRACER_PROVIDER", True) is not None


def span(
    name: str,
    kind: Kind = "INTERNAL",
    parent: str | None = None,
    attributes: Mapping[str, str] | None = None,
    start_ns: int | None = None,
) -> AbstractContextManager[Any]:
    """A span under `parent`, or else under the current span, or else the root of a new trace."""
    if not enabled():
        return _NO_SPAN
    trace = sys.modules["opentelemetry.trace"]
    # An exception's message may quote free text.
    started: AbstractContextManager[Any] = _tracer(trace.get_tracer_provider()).start_as_current_span(
        name,
        _context(parent) if parent else None,
        trace.SpanKind[kind],
        attributes,
        start_time=start_ns,
        record_exception=False,
        set_status_on_exception=False,
    )
    return started


@lru_cache(maxsize=1)
def _tracer(provider: Any) -> Any:
    return provider.get_tracer("ayenay")


@lru_cache(maxsize=1024)
def _context(parent: str) -> Any:
    """The events of one decision share their parent."""
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator().extract({"traceparent": parent})


def span_within(
    parent: str | None, name: str, kind: Kind, attributes: Mapping[str, str] | None = None
) -> AbstractContextManager[Any]:
    """A span only if `parent` is given and sampled."""
    return span(name, kind, parent, attributes) if is_sampled(parent) else _NO_SPAN


def fail(cause: str) -> None:
    """Mark the current span as failed. `cause` is one of a fixed few words."""
    if enabled():
        api = sys.modules["opentelemetry.trace"]
        api.get_current_span().set_attribute("error.type", cause)
        api.get_current_span().set_status(api.StatusCode.ERROR)


def sampled_parent() -> str | None:
    """The current span, if it is worth keeping for work that comes later."""
    return parent if is_sampled(parent := traceparent()) else None


def is_sampled(traceparent: str | None) -> bool:
    return traceparent is not None and len(traceparent) == 55 and traceparent[-1] in "13579bdf"


def traceparent() -> str | None:
    """The current span, as a header."""
    if not enabled():
        return None
    context = sys.modules["opentelemetry.trace"].get_current_span().get_span_context()
    if not context.is_valid:
        return None
    return f"00-{context.trace_id:032x}-{context.span_id:016x}-{context.trace_flags:02x}"
