"""Durable decisions, beside two peers and the floor on the same Postgres. They take turns, since a machine drifts."""

import asyncio
import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import asyncpg
import click
from msgspec.structs import replace

from ayenay.client.home import Home
from ayenay_services.local.stack import Stack
from benchmarks import floor, ours, peer_dbos, peer_langgraph, traced
from benchmarks.measure import print_rounds, turn_tracing_off
from benchmarks.systems import System, on_a_loop

_PROCESSES, _THREADS = (1, 2), (2, 4, 8, 16)
_TRIAL_S = 1.5


async def _describe(url: str) -> str:
    db = await asyncpg.connect(url)
    try:
        names = ("server_version", "fsync", "synchronous_commit")
        return ", ".join([f"{name} {await db.fetchval(f'SHOW {name}')}" for name in names])
    finally:
        await db.close()


async def _new_database(url: str, name: str) -> str:
    db = await asyncpg.connect(url)
    await db.execute(f"CREATE DATABASE {name}")
    await db.close()
    return f"{url.rpartition('/')[0]}/{name}"


def _tuned(peer: System) -> System:
    """With the numbers of processes and threads that give it the best rate in a short trial."""
    rates = {}
    for processes, threads in itertools.product(_PROCESSES, _THREADS):
        rates[processes, threads] = replace(peer, processes=processes, in_flight=threads).sample(_TRIAL_S).per_s
    click.echo(f"{peer.name}, by processes x threads: {', '.join(f'{p}x{t} {r:.0f}/s' for (p, t), r in rates.items())}")
    processes, threads = max(rates, key=rates.__getitem__)
    return replace(peer, name=f"{peer.name} {processes}x{threads}", processes=processes, in_flight=threads)


@contextmanager
def _others(stack: Stack, in_flight: int) -> Iterator[list[System]]:
    dbos, langgraph, bare = (
        asyncio.run(_new_database(stack.endpoints.postgres, name)) for name in ("dbos", "langgraph", "floor")
    )
    peers = [
        _tuned(System("DBOS", partial(peer_dbos.opened, dbos), 8)),
        _tuned(System("LangGraph", partial(peer_langgraph.opened, langgraph), 8)),
    ]
    with floor.served(stack.home, bare) as url:
        yield [
            *peers,
            System("the floor", lambda: on_a_loop(floor.proposer(url), ours.keep_busy), in_flight),
        ]


@click.command()
@click.option("--rounds", default=7, show_default=True)
@click.option("--seconds", default=4.0, show_default=True, help="Of load, for each system in each round.")
@click.option("--in-flight", default=256, show_default=True)
@click.option("--tracing-rounds", default=3, show_default=True, help="Then with tracing off, at 10% and at 100%.")
def main(rounds: int, seconds: float, in_flight: int, tracing_rounds: int) -> None:
    turn_tracing_off()
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(folder)) as stack:
        click.echo(f"{os.cpu_count()} cores; Postgres {asyncio.run(_describe(stack.endpoints.postgres))}")
        asyncio.run(ours.enrol(stack))
        mine = ours.system("ayenay", stack, in_flight)
        if rounds:
            with _others(stack, in_flight) as others:
                print_rounds([{each.name: each.sample(seconds) for each in (mine, *others)} for _ in range(rounds)])
        if tracing_rounds:
            print_rounds([traced.samples(stack, mine, seconds) for _ in range(tracing_rounds)])


if __name__ == "__main__":
    main()
