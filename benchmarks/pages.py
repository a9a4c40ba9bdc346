"""How long each of the console's pages takes over HTTP, on a ledger that is filled with real decisions."""

import asyncio
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import asyncpg
import click

from ayenay.client.home import Home
from ayenay_services.cli.terminal import print_table, say
from ayenay_services.local.stack import Stack
from benchmarks import ledger
from benchmarks.measure import VOTERS
from tests.support.console import Visitor

LIMIT_MS = 100


async def stored(stack: Stack) -> tuple[int, list[tuple[str, int]]]:
    """How many decisions there are, and the id and number of some, from all over the ledger."""
    db = await asyncpg.connect(stack.endpoints.postgres)
    try:
        some = await db.fetch("SELECT id, seq FROM quorum.proposals ORDER BY random() LIMIT 200")
        return await db.fetchval("SELECT count(*) FROM quorum.proposals"), some
    finally:
        await db.close()


async def measure(stack: Stack, some: list[tuple[str, int]], repeats: int) -> dict[str, list[float]]:
    """The pages take turns, since a machine's speed drifts. The first turn compiles templates, and is left out."""
    paths = [
        *("/", "/decisions/{id}", "/decisions/{id}/receipt", "/councils", "/ratifications", "/held"),
        *("/consultations", "/intents", "/trust", f"/trust/{VOTERS[0]}", "/ledger", "/ledger?before={seq}"),
        *("/ledger?state=rejected", "/ledger?dissent=on", "/ledger?action=db.*", "/ledger?action=dns.*"),
    ]
    times: dict[str, list[float]] = {path: [] for path in paths}
    async with ledger.as_admin(stack) as admin, Visitor(stack.endpoints.http) as visitor:
        await visitor.sign_in(admin)
        for _ in range(repeats + 1):
            for path, taken in times.items():
                id, seq = random.choice(some)
                started = time.perf_counter()
                (await visitor.get(path.format(id=id, seq=seq), follow_redirects=False)).raise_for_status()
                taken.append((time.perf_counter() - started) * 1000)
    return {path: taken[1:] for path, taken in times.items()}


@click.command()
@click.option("--decisions", default=100_000, show_default=True)
@click.option("--repeats", type=click.IntRange(2), default=40, show_default=True)
@click.option("--home", type=click.Path(path_type=Path), help="Keep the stack here, so that it is filled only once.")
def main(decisions: int, repeats: int, home: Path | None) -> None:
    with ExitStack() as exits:
        folder = home or exits.enter_context(tempfile.TemporaryDirectory(prefix="ayenay-bench-"))
        stack = exits.enter_context(Stack(Home(folder)))
        if not asyncio.run(stored(stack))[0]:
            asyncio.run(ledger.fill(stack, decisions * ledger.ENTRIES_PER_DECISION))
        count, some = asyncio.run(stored(stack))
        times = asyncio.run(measure(stack, some, repeats))
    figures = {path: (statistics.median(ms), statistics.quantiles(ms, n=20)[-1]) for path, ms in times.items()}
    say(f"With {count:,} decisions stored:")
    print_table(
        ["page", "median ms", "p95 ms"], ([path, *(f"{ms:.0f}" for ms in two)] for path, two in figures.items())
    )
    if slow := [path for path, (median, _) in figures.items() if median >= LIMIT_MS]:
        raise click.ClickException(f"over {LIMIT_MS} ms: {', '.join(slow)}")


if __name__ == "__main__":
    main()
