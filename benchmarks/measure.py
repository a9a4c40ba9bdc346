"""What every system under test is given, and how its results are taken."""

import statistics
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import click
import psutil
from msgspec import Struct

from ayenay_services.cli.terminal import print_table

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


def print_pairs(first: str, second: str, pairs: Sequence[Sequence[Sample]]) -> None:
    """Each pair is one round, in which two systems took turns."""
    medians = zip((first, second), map(Sample.median, zip(*pairs, strict=True)), strict=True)
    print_table(
        ["system", "decisions/s", "median ms, 1 in flight", "CPU ms each"],
        ([name, f"{each.per_s:,.0f}", f"{each.median_ms:.2f}", f"{each.cpu_ms:.2f}"] for name, each in medians),
    )
    for what, ratios in (
        ("decisions a second", [mine.per_s / theirs.per_s for mine, theirs in pairs]),
        ("median latency", [mine.median_ms / theirs.median_ms for mine, theirs in pairs]),
    ):
        spread = f"rounds: {min(ratios):.2f} to {max(ratios):.2f}"
        click.echo(f"{what}: {statistics.median(ratios):.2f}x {second}'s ({spread})")
