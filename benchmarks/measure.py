"""What every system under test is given, and how its results are taken."""

import statistics
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil
from msgspec import Struct

ARGS_BYTES = 300
VOTERS = ("ash", "birch", "cedar")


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


def cpu_seconds() -> float:
    """Spent so far by this process and all below it: clients, services, broker and database."""
    total, me = 0.0, psutil.Process()
    for process in (me, *me.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
