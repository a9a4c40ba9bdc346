"""How soon commands and a stopped stack start, and what a stack costs while nobody uses it."""

import asyncio
import os
import shlex
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import psutil

import ayenay
from ayenay.client.home import Home
from ayenay_services.cli.proposing import EXIT_UNDECIDED
from ayenay_services.cli.terminal import print_table
from ayenay_services.local import stack
from ayenay_services.local.processes import SUPERVISOR, Processes
from benchmarks.ours import approve, keep_busy
from benchmarks.processes import BASELINE, IMPORTS, Timing, compare, timed

AYENAY = shlex.quote(str(Path(sys.executable).with_name("ayenay")))
POLICY = '[councils.default]\nthreshold = "1/1"\n\n[[rules]]\naction = "file.read"\nprocedure = "none"\n'
HELP = "--help"
UPS = 3
# Longer than the services keep up their pace after their last work.
SETTLE_S = 12


def run(words: str, says: str = "", exit_code: int = 0, given: str = "") -> Timing:
    timing = timed(f"{AYENAY} {words}", given, exit_code)
    if says not in timing.output:
        raise RuntimeError(f"`ayenay {words}` does not say {says!r}: {timing.output}")
    return timing


def one_round(number: int) -> dict[str, Timing]:
    """One decision from its proposal to its receipt, with the output that people get."""
    args = shlex.quote(f'{{"revision": "r{number}"}}')
    took = {IMPORTS: timed(BASELINE), HELP: run(HELP, "Usage")}
    took["propose"] = run(f"--as bot propose db.migrate --args {args} --wait 0", "db.migrate", EXIT_UNDECIDED)
    id = took["propose"].output.split()[0]
    return took | {
        "inbox": run("--as ash inbox", id),
        "vote": run(f"--as ash vote {id} approve", "is approved"),
        "claim": run(f"--as bot claim {id} --args {args}", id),
        "outcome": run(f"--as bot outcome {id} succeeded", id),
        "show": run(f"show {id}", "succeeded"),
        "log": run("log", id),
        "receipt": run(f"receipt {id}", "checkpoint"),
        "run": run(f"--as bot run --action file.read -- echo ran-{number}", f"ran-{number}"),
        "status": run("status", "default"),
        "member list": run("member list", "ash"),
    }


async def load(decisions: int) -> None:
    async def decide(number: int) -> None:
        if (decision := await bot.propose("db.migrate", {"number": number}, wait=60)).state != "approved":
            raise RuntimeError(f"expected an approval, and got {decision}")

    async with ayenay.connect(member="bot") as bot, ayenay.connect(member="ash") as ash:
        voting = asyncio.create_task(ash.serve(vote=approve))
        await keep_busy(decide, 64, count=decisions)
        voting.cancel()


def resident_mb(home: Home) -> float:
    return psutil.Process(Processes(home).marks()["services"].pid).memory_info().rss / 1e6


def cpu_s(home: Home) -> dict[tuple[str, Any], float]:
    """By process and thread, to the nanosecond where Linux tells. Ticks of 10 ms would miss short bursts."""
    spent: dict[tuple[str, Any], float] = {}
    for name, mark in Processes(home).marks().items():
        first = psutil.Process(mark.pid)
        for process in [first, *([] if name == SUPERVISOR else first.children(recursive=True))]:
            with suppress(psutil.NoSuchProcess, FileNotFoundError):
                threads = list(Path(f"/proc/{process.pid}/task").glob("*/schedstat"))
                spent |= {(name, thread): int(thread.read_text().split()[0]) / 1e9 for thread in threads}
                # A child that has ended, such as Postgres's autovacuum worker, is counted with its parent.
                spent[name, process.pid] = sum(process.cpu_times()[2 if threads else 0 : 4])
    return spent


def idle_percent(home: Home, seconds: float) -> Counter[str]:
    before, started = cpu_s(home), time.monotonic()
    time.sleep(seconds)
    after, passed_s = cpu_s(home), time.monotonic() - started
    percent: Counter[str] = Counter()
    for key, spent_s in after.items():
        percent[key[0]] += 100 * (spent_s - before.get(key, 0)) / passed_s
    return percent


def warm_up_s() -> float:
    run("down", "Stopped")
    return run("up --detach", "is up").wall_ms / 1000


def measure(home: Home, repeats: int, decisions: int, idle_s: float) -> list[tuple[str, float, float]]:
    """Each figure, with the limit that it must stay under."""
    run("up --detach", "is up")
    run("member add bot")
    run("member add ash --council default")
    run("policy apply -", given=POLICY)
    # The first round only fills the caches.
    _, *rounds = map(one_round, range(repeats + 1))
    ratios = compare(rounds)
    slowest = max(ratios.keys() - {IMPORTS, HELP}, key=ratios.__getitem__)
    asyncio.run(load(decisions))
    loaded_mb = resident_mb(home)
    up_s = statistics.median(warm_up_s() for _ in range(UPS))
    # Every service has then been asked something, and holds the connections that it would in use.
    one_round(repeats + 1)
    time.sleep(SETTLE_S)
    idle = idle_percent(home, idle_s)
    click.echo(f"\nIdle for {idle_s:g} s: " + ", ".join(f"{name} {share:.2f}%" for name, share in idle.items()) + "\n")
    return [
        (f"{HELP}, over the imports", ratios[HELP], 1),
        (f"the slowest client command ({slowest}), over the imports", ratios[slowest], 1.5),
        (f"warm up --detach, s (median of {UPS})", up_s, 4),
        ("the services when idle, MB", resident_mb(home), 300),
        (f"the services after {decisions:,} decisions, MB", loaded_mb, 300),
        ("the whole idle stack, % of a core", idle.total(), 2),
    ]


@click.command()
@click.option("--repeats", default=7, show_default=True, help="Rounds of commands.")
@click.option("--decisions", default=3000, show_default=True, help="The load before memory is read.")
@click.option("--idle", "idle_s", default=30.0, show_default=True, help="Seconds over which idle CPU is taken.")
def main(repeats: int, decisions: int, idle_s: float) -> None:
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder:
        for name in ("AYENAY_URL", "AYENAY_CREDS", "AYENAY_CONFIG"):
            os.environ.pop(name, None)
        os.environ["AYENAY_HOME"] = str(Path(folder, "home"))
        try:
            figures = measure(Home(), repeats, decisions, idle_s)
        finally:
            stack.stop(Home())
    print_table(
        ["figure", "measured", "limit", "target"],
        ([name, f"{value:.2f}", limit, "met" if value < limit else "missed"] for name, value, limit in figures),
    )
    sys.exit(any(value >= limit for _, value, limit in figures))


if __name__ == "__main__":
    main()
