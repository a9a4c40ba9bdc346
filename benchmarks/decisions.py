"""Durable decisions, beside DBOS on the same Postgres. The two take turns, since a machine's speed drifts."""

import asyncio
import gc
import os
import tempfile

import asyncpg
import click

from ayenay.client.home import Home
from ayenay_services.local.stack import Stack
from benchmarks import ours, peer_dbos
from benchmarks.measure import print_pairs


async def describe_postgres(url: str) -> str:
    db = await asyncpg.connect(url)
    try:
        names = ("server_version", "fsync", "synchronous_commit")
        return ", ".join([f"{name} {await db.fetchval(f'SHOW {name}')}" for name in names])
    finally:
        await db.close()


@click.command()
@click.option("--rounds", default=9, show_default=True)
@click.option("--seconds", default=6.0, show_default=True, help="Of load, for each system in each round.")
@click.option("--in-flight", default=256, show_default=True)
def main(rounds: int, seconds: float, in_flight: int) -> None:
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(folder)) as stack:
        click.echo(f"{os.cpu_count()} cores; Postgres {asyncio.run(describe_postgres(stack.endpoints.postgres))}")
        asyncio.run(ours.enrol(stack))
        # Neither system should pay for the collector's walks over the other's modules.
        gc.freeze()
        pairs = [
            (asyncio.run(ours.sample(stack, in_flight, seconds)), peer_dbos.sample(stack.endpoints.postgres, seconds))
            for _ in range(rounds)
        ]
    print_pairs("ayenay", "DBOS", pairs)


if __name__ == "__main__":
    main()
