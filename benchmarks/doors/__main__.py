"""Runs each case on a stack of its own, one call in flight, and prints the medians and then the worst gaps."""

import asyncio
import gc
import os
import statistics
import tempfile
from collections.abc import AsyncIterator
from fnmatch import fnmatch
from pathlib import Path

import click
from msgspec import Struct
from msgspec.structs import asdict

from ayenay.client.home import Home
from ayenay_services.cli.terminal import print_table, say
from ayenay_services.local.stack import Stack
from benchmarks import floor
from benchmarks.doors import clients, floors, programs, scene, web
from benchmarks.doors.cases import CASES, Case
from benchmarks.doors.features import FEATURES
from benchmarks.doors.timing import timed_ms

DOORS: dict[str, type[clients.Door]] = {
    door.__name__.lower(): door
    for door in (
        *(clients.Async, clients.Sync, clients.Nats, web.Http, web.Console),
        *(programs.Mcp, programs.Proxy, programs.Cli, programs.Hook),
    )
}
_FEWEST_CALLS = 3


class Figure(Struct, frozen=True):
    case: str
    feature: str
    door: str
    median_ms: float
    floor_ms: float


def chosen(case: Case, only: tuple[str, ...]) -> dict[str, list[str]]:
    """By feature, its doors. A large case leaves out the features that it cannot bear on."""
    offered = {
        name: [
            door
            for door, kind in DOORS.items()
            if hasattr(kind, name) and any(fnmatch(f"{case.name}/{name}/{door}", glob) for glob in only)
        ]
        for name, feature in FEATURES.items()
        if case.axis in (None, *feature.grows_with)
    }
    return {name: doors for name, doors in offered.items() if doors}


async def time_features(
    staged: scene.Scene, wanted: dict[str, list[str]], prices: floors.Needs, budget_ms: float
) -> AsyncIterator[Figure]:
    """The doors take turns, since a machine's speed drifts. Each one's first call is left out."""
    opened = {door: await DOORS[door](staged).open() for door in DOORS if any(door in each for each in wanted.values())}
    gc.freeze()
    for name, doors in wanted.items():
        feature, times = FEATURES[name], {door: list[float]() for door in doors}
        shared = await feature.trial(staged) if feature.reads else None
        for turn in range(1 + feature.most_calls):
            for door, taken in times.items():
                if turn <= _FEWEST_CALLS or sum(taken[1:]) < budget_ms:
                    call, trial = getattr(opened[door], name), shared or await feature.trial(staged)
                    taken.append(await timed_ms(f"{name} by {door}", call, trial, opened[door].blocks))
        needs = feature.needs(staged.case)
        for door, taken in times.items():
            floor_ms = (needs + opened[door].adds(name, needs)).cost_ms(prices)
            yield Figure(staged.case.name, name, door, statistics.median(taken[1:]), floor_ms)


async def run_case(stack: Stack, case: Case, wanted: dict[str, list[str]], budget_ms: float) -> list[Figure]:
    with floor.served(stack.home, stack.endpoints.postgres) as url:
        prices = await floors.prices(case, url, stack.endpoints.postgres)
    async with scene.staged(stack, case) as staged:
        figures = [each async for each in time_features(staged, wanted, prices, budget_ms)]
    say(f"{case.name}: median ms (and times the floor)", bold=True)
    say("The floor's parts, in ms: " + ", ".join(f"{part} {ms:.3f}" for part, ms in asdict(prices).items()))
    cells = {(f.feature, f.door): f"{f.median_ms:.1f} ({f.median_ms / f.floor_ms:.1f})" for f in figures}
    print_table(["feature", *DOORS], ([name, *(cells.get((name, door), "") for door in DOORS)] for name in wanted))
    say()
    return figures


@click.command()
@click.option("--only", multiple=True, default=["*"], metavar="CASE/FEATURE/DOOR", help="A glob, as in 'base/*/http'.")
@click.option("--ms", "budget_ms", default=150, show_default=True, help="For each figure, after its first three calls.")
@click.option("--worst", default=15, show_default=True, help="How many gaps to list.")
def main(only: tuple[str, ...], budget_ms: int, worst: int) -> None:
    figures: list[Figure] = []
    for case in CASES:
        if wanted := chosen(case, only):
            with (
                tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder,
                scene.settings(Path(folder)) as settings,
                Stack(Home(Path(folder, "home")), settings) as stack,
            ):
                figures += asyncio.run(run_case(stack, case, wanted, budget_ms))
    if not figures:
        raise click.UsageError(f"--only fits nothing; the cases are {', '.join(case.name for case in CASES)}")
    figures.sort(key=lambda each: each.floor_ms / each.median_ms)
    say(f"The worst gaps of {len(figures)}, on {os.cpu_count()} cores at a load of {os.getloadavg()[0]:.1f}", bold=True)
    print_table(
        ["case/feature/door", "median ms", "floor ms", "times the floor"],
        (
            [
                f"{f.case}/{f.feature}/{f.door}",
                *(f"{x:.1f}" for x in (f.median_ms, f.floor_ms, f.median_ms / f.floor_ms)),
            ]
            for f in figures[:worst]
        ),
    )


if __name__ == "__main__":
    main()
