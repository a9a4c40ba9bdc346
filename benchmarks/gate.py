"""The credential wall and the floor: beside a round trip on the bus, and against the size of hostile text."""

import asyncio
import random
import socket
import statistics
import string
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
import nats
import uvloop

from ayenay_services.cli.terminal import print_table
from ayenay_services.local.programs import find_programs
from ayenay_services.platform.wall import find_secrets
from ayenay_services.tone.floor import find_artifacts

PROSE = (
    "The migration finished at 14:05 on 2026-03-09, and all 48,000 orders were copied. I checked the totals against "
    "last night's backup and they agree. Two invoices, worth $310.50 together, had no customer, so I set them aside "
    "for you to look at. The old database stays as it is until Friday, in case we need to go back. Nothing else needs "
    "your attention today, and I will write again once the weekly report is ready. It should take about an hour, "
    "unless the supplier's figures arrive late again, as they did last month."
)[:500]
MESSAGES = {
    "clean": PROSE,
    "clean, with a link": f"See https://example.com/reports/march. {PROSE}"[:500],
    "with a command": f"I ran rm -rf /var/cache/app first. {PROSE}"[:500],
}
SIZES = (4096, 16384, 65536)
REPEATED = (
    *("a", "a ", "a/", "a.", "a-", "a_", "/a ", "1 ", "* ", "$(", "`", "ab cd\n", "é\ud800", "\n", "aB", "ab.cd("),
    *("password=", "password is ", "token: a1 ", "eyJ", "sk-", "://a:", "https://a.com/ ", "curl -u ", "SELECT a "),
    *("; do a ", "git -a ", "-----BEGIN " + "PRIVATE KEY-----\n"),
)


def hostile_texts(size: int) -> dict[str, str]:
    chance = random.Random(0)
    return {ascii(unit): (unit * size)[:size] for unit in REPEATED} | {
        "random characters": "".join(chance.choices(string.printable, k=size)),
        "random fragments": "".join(chance.choices(REPEATED, k=size))[:size],
    }


def check_s(text: str, clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    find_secrets(text)
    find_artifacts(text)
    return clock() - started


@contextmanager
def broker() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [find_programs().nats, "--addr", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not any("Server is ready" in line for line in process.stderr):
                raise click.ClickException("the NATS server did not start")
            yield f"nats://127.0.0.1:{port}"
        finally:
            process.terminate()


async def beside_the_bus(url: str, rounds: int) -> dict[str, float]:
    """Median seconds. The bus only echoes, with no signature or database, so no real request is quicker."""
    samples: dict[str, list[float]] = {name: [] for name in ("bus round trip", *MESSAGES)}
    async with await nats.connect(url) as caller, await nats.connect(url) as service:

        async def echo(message) -> None:
            await service.publish(message.reply, message.data)

        await service.subscribe("echo", cb=echo)
        await service.flush()
        for _ in range(rounds):
            for _ in range(100):
                started = time.perf_counter()
                await caller.request("echo", PROSE.encode(), timeout=5)
                samples["bus round trip"].append(time.perf_counter() - started)
            for name, text in MESSAGES.items():
                samples[name] += (check_s(text) for _ in range(100))
    return {name: statistics.median(each) for name, each in samples.items()}


@click.command()
@click.option("--rounds", default=20, show_default=True, help="Of 100 round trips and 100 checks of each message.")
def main(rounds: int) -> None:
    with broker() as url, asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        medians = runner.run(beside_the_bus(url, rounds))
    print_table(
        ["500 characters", "median µs", "of a round trip"],
        ([name, f"{each * 1e6:.1f}", f"{each / medians['bus round trip']:.2f}"] for name, each in medians.items()),
    )
    texts = [hostile_texts(size) for size in SIZES]
    # CPU time, since a long check on a busy machine is interrupted more often than a short one.
    times = {
        name: [min(check_s(each[name], time.thread_time) for _ in range(3)) for each in texts] for name in texts[0]
    }
    growth = {name: each[-1] / each[0] / (SIZES[-1] / SIZES[0]) for name, each in times.items()}
    print_table(
        ["slowest hostile text", *(f"CPU ms, {size // 1024} KiB" for size in SIZES), "growth per byte"],
        (
            [name, *(f"{each * 1e3:.2f}" for each in times[name]), f"{growth[name]:.2f}"]
            for name in sorted(times, key=lambda name: -times[name][-1])[:8]
        ),
    )
    worst = max(growth, key=growth.__getitem__)
    click.echo(
        f"Most growth per byte of {len(times)} texts: {growth[worst]:.2f}, for {worst}. Linear is 1; square, 16."
    )


if __name__ == "__main__":
    main()
