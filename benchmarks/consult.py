"""What dispatch adds to the slowest node: from the asker's call until it learns that every answer is committed."""

import asyncio
import os
import statistics
import tempfile
import time
from contextlib import AsyncExitStack

import click

import ayenay
from ayenay.client.home import Home
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.stack import Stack
from benchmarks import ours
from benchmarks.measure import turn_tracing_off

THINKING_S = 0.3
CONTEXT_LINE = "The replica fell behind by 41 seconds at noon, and caught up again.\n"


async def answer(question: ayenay.Question) -> str:
    await asyncio.sleep(THINKING_S)
    return "The replica needs a faster disk."


async def added_ms(me: ayenay.Client, nodes: tuple[str, ...], context: str) -> float:
    closed: list[float] = []
    started = time.perf_counter()
    done = await me.consult(
        "Why does the replica lag?",
        nodes,
        context=context,
        progress=lambda seen: seen.waiting_on or closed.append(time.perf_counter()),
    )
    if done.summa is None or done.summa.answered != nodes:
        raise RuntimeError(f"expected every node to answer, and got {done}")
    return (closed[0] - started - THINKING_S) * 1000


async def sample(stack: Stack, names: tuple[str, ...], repeats: int) -> list[list[object]]:
    async with AsyncExitStack() as exits:
        me, *nodes = [await exits.enter_async_context(ours.connect(stack, name)) for name in ("proposer", *names)]
        for node in nodes:
            exits.callback(asyncio.create_task(node.serve(answer=answer)).cancel)
        await added_ms(me, names, "")
        rows: list[list[object]] = []
        for count, kib in ((5, 1), (5, 500), (len(names), 1)):
            context = CONTEXT_LINE * (kib * 1024 // len(CONTEXT_LINE))
            times = [await added_ms(me, names[:count], context) for _ in range(repeats)]
            rows.append([count, kib, *(f"{each(times):.0f}" for each in (statistics.median, min, max))])
        return rows


@click.command()
@click.option("--repeats", default=9, show_default=True)
def main(repeats: int) -> None:
    turn_tracing_off()
    names = tuple(f"node{number}" for number in range(64))
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(folder)) as stack:
        asyncio.run(ours.enrol(stack, names))
        rows = asyncio.run(sample(stack, names, repeats))
    click.echo(f"{os.cpu_count()} cores; the nodes and the asker share one process")
    print_table(["nodes", "context KiB", "median ms added", "least", "most"], rows)


if __name__ == "__main__":
    main()
