"""The two ledgers take turns at everything, since a machine's speed drifts. It fails if the large one is too slow."""

import asyncio
import gc
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import asyncpg
import click

from ayenay.client.home import Home
from ayenay_services.cli.terminal import print_table, say
from ayenay_services.local.stack import Stack
from ayenay_services.platform.migrations import ROLE_SETTINGS
from benchmarks import ours
from benchmarks.doors import scene
from benchmarks.scale import filling
from benchmarks.scale.probes import probes

MOST_GROWTH, LEAST_THROUGHPUT = 2.0, 0.8
THROUGHPUT, START = "throughput", "start of the stack"
# By a figure's first word. The quickest vary the most. The client's turns leave a full page of each list.
_TURNS = {"client": 41, "log": 101, "query": 101, "page": 21, "command": 3, "start": 3, THROUGHPUT: 7}

# For each turn, the empty ledger's figure and the large one's.
Turns = list[list[float]]


async def rate(staged: scene.Scene, seconds: float) -> float:
    started = time.perf_counter()
    done = await ours.keep_busy(partial(filling.see_through, staged), filling.IN_FLIGHT, seconds)
    per_s = len(done) / (time.perf_counter() - started)
    # Its followers catch up before the other's turn.
    await asyncio.sleep(0.5)
    return per_s


async def measure(
    stacks: list[Stack], entries: int, wanted: Callable[[str], bool], seconds: float
) -> tuple[dict[str, Turns], list[int]]:
    """With the ledgers' sizes. Throughput comes last, since it fills the empty one."""
    async with AsyncExitStack() as exits:
        scenes, tables = [], []
        for stack, least in zip(stacks, (0, entries), strict=True):
            scenes.append(await exits.enter_async_context(filling.filled(stack, least)))
            db = await asyncpg.connect(stack.endpoints.postgres, server_settings=ROLE_SETTINGS)
            exits.push_async_callback(db.close)
            tables.append(await probes(scenes[-1], db))
        sizes, figures = [await filling.size(each) for each in scenes], {}
        gc.freeze()
        for name in filter(wanted, tables[0]):
            turns = _TURNS[name.split()[0]]
            figures[name] = [[await table[name]() for table in tables] for _ in range(1 + turns)][1:]
        if wanted(THROUGHPUT):
            figures[THROUGHPUT] = [[await rate(each, seconds) for each in scenes] for _ in range(_TURNS[THROUGHPUT])]
    return figures, sizes


def start_ms(home: Home, settings: Path) -> float:
    started = time.perf_counter()
    with Stack(home, settings):
        return (time.perf_counter() - started) * 1000


def report(figures: dict[str, Turns], everything: bool) -> list[str]:
    """Gives the misses. A ratio is the median of the turns' ratios."""
    ratios = {name: statistics.median(large / empty for empty, large in turns) for name, turns in figures.items()}
    missed = [
        n for n, ratio in ratios.items() if (ratio < LEAST_THROUGHPUT if n == THROUGHPUT else ratio > MOST_GROWTH)
    ]
    groups = defaultdict(list)
    for name in figures:
        groups[name.split()[0]].append(name)
    worst = {max(names, key=ratios.__getitem__): len(names) for names in groups.values()}

    def row(name: str) -> list[str]:
        unit = "decisions/s" if name == THROUGHPUT else "ms"
        medians = (f"{statistics.median(each):,.1f} {unit}" for each in zip(*figures[name], strict=True))
        remark = f"the worst of {worst[name]}" if worst.get(name, 1) > 1 else ""
        return [name, *medians, f"{ratios[name]:.2f}", "missed" if name in missed else remark]

    print_table(["", "empty", "large", "ratio", ""], (row(n) for n in figures if everything or n in (*worst, *missed)))
    return missed


@click.command()
@click.option("--entries", default=1_000_000, show_default=True)
@click.option("--home", type=click.Path(path_type=Path), help="Keep the large stack here, so it is filled only once.")
@click.option("--only", multiple=True, default=["*"], metavar="GLOB", help="On the names, as in 'log *'.")
@click.option("--seconds", default=2.0, show_default=True, help="Of load, for each ledger in each turn.")
@click.option("--all", "everything", is_flag=True, help="List every figure, and not just the worst of each kind.")
def main(entries: int, home: Path | None, only: tuple[str, ...], seconds: float, everything: bool) -> None:
    def wanted(name: str) -> bool:
        return any(fnmatch(name, glob) for glob in only)

    with ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="ayenay-bench-")))
        homes, settings = (
            [Home(folder / "empty"), Home(home or folder / "large")],
            exits.enter_context(scene.settings(folder)),
        )
        with Stack(homes[0], settings) as empty, Stack(homes[1], settings) as large:
            figures, sizes = asyncio.run(measure([empty, large], entries, wanted, seconds))
        if wanted(START):
            figures[START] = [[start_ms(each, settings) for each in homes] for _ in range(_TURNS["start"])]
    if not figures:
        raise click.UsageError("--only fits nothing")
    say(f"{sizes[0]:,} entries beside {sizes[1]:,}, on {os.cpu_count()} cores at a load of {os.getloadavg()[0]:.1f}")
    if missed := report(figures, everything):
        raise click.ClickException(f"slower on the large ledger than is allowed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
