"""Structured logs on standard error: one JSON object a line, or plain lines on a terminal.

A log holds no free text, no vote and no local variables.
"""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from ayenay.client import tracing


def start_logging(level: str) -> None:
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _add_trace,
        structlog.processors.format_exc_info,
    ]
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    renderer = plain if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=stamps))
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    structlog.configure(
        [*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )


def _add_trace(_logger: object, _method: str, event: EventDict) -> EventDict:
    if parent := tracing.traceparent():
        event["trace_id"] = parent.split("-")[1]
    return event
