"""Times whole processes, beside one that only imports nats, msgspec and nacl."""

import os
import resource
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import click

from ayenay_services.cli.terminal import print_table

IMPORTS = "imports alone"


class Timing(NamedTuple):
    wall_ms: float
    cpu_ms: float
    output: str


def python(code: str) -> str:
    return shlex.join([sys.executable, "-E", "-P", "-c", code])


BASELINE = python("import nats, msgspec, nacl")


def timed(command: str, given: str = "", exit_code: int = 0) -> Timing:
    """Through a shell, as agents and people run it."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    ended = subprocess.run(command, shell=True, input=given, capture_output=True, text=True)
    wall_s, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.returncode != exit_code:
        raise RuntimeError(f"`{command}` ended with {ended.returncode}: {ended.stdout}{ended.stderr}")
    return Timing(1000 * wall_s, 1000 * (sum(after[:2]) - sum(before[:2])), ended.stdout)


def compare(rounds: Sequence[Mapping[str, Timing]]) -> dict[str, float]:
    """Prints the medians. Gives each process's ratio to the baseline of its round, by the worse of the two clocks."""
    rows, worse = [], {}
    for name in rounds[0]:
        times = [statistics.median(each[name][clock] for each in rounds) for clock in (0, 1)]
        ratios = [statistics.median(each[name][clock] / each[IMPORTS][clock] for each in rounds) for clock in (0, 1)]
        rows.append([name, *(f"{each:.0f}" for each in times), *(f"{each:.2f}" for each in ratios)])
        worse[name] = max(ratios)
    click.echo(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians of {len(rounds)} interleaved rounds")
    print_table(["process", "wall ms", "CPU ms", "wall ratio", "CPU ratio"], rows)
    return worse
