"""What a round costs beyond its slowest judge: five members that each take a second, and must all approve."""

import asyncio
import os
import statistics
import tempfile
import time

import click

import ayenay
from ayenay.client.home import Home
from ayenay.client.voter import Judge
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.stack import Stack
from benchmarks import ours
from benchmarks.measure import arguments, turn_tracing_off

MEMBERS = ("ash", "birch", "cedar", "elm", "fir")
JUDGING_S = 1


async def async_judge(_: ayenay.Ballot) -> ayenay.Vote:
    await asyncio.sleep(JUDGING_S)
    return ayenay.Vote("approve")


def plain_judge(_: ayenay.Ballot) -> ayenay.Vote:
    time.sleep(JUDGING_S)
    return ayenay.Vote("approve")


async def decide(me: ayenay.Client, count: int) -> float:
    """Seconds from the first of `count` proposals to the last verdict."""
    started = time.perf_counter()
    decisions = await asyncio.gather(*(me.propose("db.migrate", arguments(n), wait=60) for n in range(count)))
    elapsed = time.perf_counter() - started
    for decision in decisions:
        if decision.state != "approved" or len(decision.votes) != len(MEMBERS):
            raise RuntimeError(f"expected five approvals, and got {decision}")
    return elapsed


async def sample(stack: Stack, judge: Judge, counts: tuple[int, ...], repeats: int) -> list[list[float]]:
    async with ours.proposer(stack, MEMBERS, judge) as me:
        await decide(me, 1)
        return [[await decide(me, count) for _ in range(repeats)] for count in counts]


@click.command()
@click.option("--repeats", default=5, show_default=True)
@click.option("--at-once", default=200, show_default=True)
def main(repeats: int, at_once: int) -> None:
    turn_tracing_off()
    rows, counts = [], (1, at_once)
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(folder)) as stack:
        asyncio.run(ours.enrol(stack, MEMBERS))
        for kind, judge in (("async", async_judge), ("plain", plain_judge)):
            for count, times in zip(counts, asyncio.run(sample(stack, judge, counts, repeats)), strict=True):
                rows.append([kind, count, *(f"{each(times):.3f}" for each in (statistics.median, min, max))])
    click.echo(f"{os.cpu_count()} cores; the members and the proposer share one process")
    print_table(["judges", "proposals at once", "median s", "least", "most"], rows)


if __name__ == "__main__":
    main()
