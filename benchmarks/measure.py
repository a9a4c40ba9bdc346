"""What every system under test is given, and how its results are taken."""

import os
import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import psutil
from msgspec import Struct

from ayenay_services.cli.terminal import print_table

ARGS_BYTES = 300
VOTERS = ("ash", "birch", "cedar")
_COMPARED = ("per_s", "median_ms")


class Sample(Struct, frozen=True):
    per_s: float
    median_ms: float
    cpu_ms: float

    @classmethod
    def median(cls, samples: Iterable["Sample"]) -> "Sample":
        return cls(*map(statistics.median, zip(*((s.per_s, s.median_ms, s.cpu_ms) for s in samples), strict=True)))


def arguments(number: int) -> dict[str, str]:
    """About 300 bytes of JSON, and different each time, so that no proposal joins another."""
    return {"revision": f"{time.time_ns():x}-{number:08d}", "statement": "x" * (ARGS_BYTES - 56)}


def turn_tracing_off() -> None:
    """Ours and the peers', in this process and those that it starts."""
    for name in [name for name in os.environ if name.startswith(("OTEL_", "LANGSMITH_", "LANGCHAIN_"))]:
        del os.environ[name]


def cpu_seconds() -> float:
    """Spent so far by this process and all below it: clients, services, broker and database."""
    total, me = 0.0, psutil.Process()
    for process in (me, *me.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def print_rounds(rounds: Sequence[Mapping[str, Sample]]) -> None:
    """In each round the systems took turns. A ratio is the first system's figure over another's, within a round."""
    first = next(iter(rounds[0]))

    def ratio(name: str, figure: str) -> str:
        ratios = [getattr(each[first], figure) / getattr(each[name], figure) for each in rounds]
        return "" if name == first else f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"

    medians = {name: Sample.median(each[name] for each in rounds) for name in rounds[0]}
    print_table(
        ["system", "decisions/s", "ms alone", "CPU ms each", f"{first}: rate", f"{first}: latency"],
        (
            [name, f"{m.per_s:,.0f}", f"{m.median_ms:.2f}", f"{m.cpu_ms:.2f}", *(ratio(name, f) for f in _COMPARED)]
            for name, m in medians.items()
        ),
    )
