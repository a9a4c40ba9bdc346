"""Export, verify and receipts on two ledgers, both filled with real decisions through the public client."""

import asyncio
import os
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import psutil
from nacl.signing import SigningKey

import ayenay
from ayenay.client.home import Home
from ayenay.core import signing
from ayenay.core.checkpoints import Checkpoint
from ayenay_services.cli.terminal import print_table, progress_bar
from ayenay_services.local.stack import AYENAY, Stack
from benchmarks import ours
from benchmarks.measure import VOTERS

ENTRIES_PER_DECISION = len(VOTERS) + 2


def as_admin(stack: Stack):
    return ayenay.connect(stack.endpoints.nats, stack.home.credentials(stack.endpoints.admin))


async def fill(stack: Stack, entries: int) -> tuple[list[str], float]:
    """Gives some of the decisions' ids, and the longest that a checkpoint trailed a commit under that load."""
    await ours.enrol(stack)
    ids, longest_lag_s, made = [], 0.0, 0
    async with ours.proposer(stack) as me:

        async def watch_checkpoints() -> None:
            nonlocal longest_lag_s
            while True:
                [latest] = await me.log(limit=1) or [None]
                while latest and Checkpoint.unchecked((await me.checkpoint()).checkpoint).size <= latest.seq:
                    await asyncio.sleep(0.02)
                if latest:
                    longest_lag_s = max(longest_lag_s, time.time() - latest.opened_at.timestamp())
                    ids.append(latest.id)
                await asyncio.sleep(0.1)

        with progress_bar(f"Filling a ledger of {entries:,}") as progress:
            while made < entries:
                watcher = asyncio.create_task(watch_checkpoints())
                count = min(5000, -((made - entries) // ENTRIES_PER_DECISION))
                await ours.drive(me, 128, count=count)
                watcher.cancel()
                made += count * ENTRIES_PER_DECISION
                progress(made, entries)
    return ids, longest_lag_s


def run_measured(stack: Stack, words: list[str], output: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the command and its children together."""
    started, peak = time.perf_counter(), 0
    with output.open("wb") as file:
        process = psutil.Popen([*AYENAY, *words], stdout=file, env=os.environ | {"AYENAY_HOME": str(stack.home.path)})
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.25):
                    raise subprocess.CalledProcessError(process.returncode, words)
                return time.perf_counter() - started, peak / 1e6


def check_signatures(count: int) -> None:
    secret, statement = SigningKey.generate(), os.urandom(150)
    key, signature = bytes(secret.verify_key), secret.sign(statement).signature
    for _ in range(count):
        signing.is_signed(key, statement, signature)


def signatures_alone_s(count: int) -> float:
    cores = os.cpu_count() or 1
    with ProcessPoolExecutor(cores) as pool:
        list(pool.map(check_signatures, [1] * cores))
        started = time.perf_counter()
        list(pool.map(check_signatures, [count // cores] * cores))
        return time.perf_counter() - started


async def receipts_ms(stacks: list[Stack], ids: list[list[str]]) -> list[float]:
    """The ledgers take turns, since a machine's speed drifts."""
    clients = [await as_admin(stack) for stack in stacks]
    times: list[list[float]] = [[] for _ in stacks]
    for _ in range(200):
        for client, choices, taken in zip(clients, ids, times, strict=True):
            started = time.perf_counter()
            await client.receipt(random.choice(choices))
            taken.append(time.perf_counter() - started)
    for client in clients:
        await client.close()
    return [statistics.median(taken) * 1000 for taken in times]


def measure(stack: Stack, entries: int) -> dict[str, str]:
    folder, votes = stack.home.path, entries // ENTRIES_PER_DECISION * len(VOTERS)
    run_measured(stack, ["ledger", "key"], folder / "key")
    export_s, export_mb = run_measured(stack, ["ledger", "export"], folder / "export")
    services_mb = psutil.Process(stack.processes.children["services"].pid).memory_info().rss / 1e6
    # Half of the floor is taken before and half after, against drift.
    floor_s = signatures_alone_s(votes // 2)
    verify_s, verify_mb = run_measured(
        stack, ["verify", f"{folder}/export", "--key", f"{folder}/key"], folder / "report"
    )
    floor_s += signatures_alone_s(votes // 2)
    return {
        "export, s": f"{export_s:.1f}",
        "export, peak MB": f"{export_mb:.0f}",
        "services afterwards, MB": f"{services_mb:.0f}",
        "verify, s": f"{verify_s:.1f}",
        "verify, peak MB in all its processes": f"{verify_mb:.0f}",
        "its signature checks alone, s": f"{floor_s:.1f}",
        "verify's rate, of that floor's": f"{floor_s / verify_s:.0%}",
    }


@click.command()
@click.option("--small", default=100_000, show_default=True)
@click.option("--large", default=1_000_000, show_default=True)
def main(small: int, large: int) -> None:
    sizes = (small, large)
    with ExitStack() as exits:
        folders = [exits.enter_context(tempfile.TemporaryDirectory(prefix="ayenay-bench-")) for _ in sizes]
        stacks = [exits.enter_context(Stack(Home(folder))) for folder in folders]
        ids, lags = zip(*(asyncio.run(fill(*each)) for each in zip(stacks, sizes, strict=True)), strict=True)
        figures = [measure(*each) for each in zip(stacks, sizes, strict=True)]
        receipts = asyncio.run(receipts_ms(stacks, list(ids)))
    rows = [[name, *(each[name] for each in figures)] for name in figures[0]]
    rows.append(["a receipt, median ms", *(f"{each:.1f}" for each in receipts)])
    rows.append(["longest from commit to checkpoint, under load, s", *(f"{lag:.2f}" for lag in lags)])
    print_table(["entries", *(f"{size:,}" for size in sizes)], rows)


if __name__ == "__main__":
    main()
