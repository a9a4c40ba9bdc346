"""A hook call that needs no vote, as a whole process, beside one that only imports nats, msgspec and nacl."""

import asyncio
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

import ayenay
from ayenay.client.connecting import Connecting
from ayenay.client.home import Home
from ayenay_services.cli.hook import host_settings, installing, process
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.stack import Stack

TARGET = 1.3
IMPORTS = "imports alone"
BASELINES = {
    IMPORTS: "import nats, msgspec, nacl",
    # With the hook's own two savings, to show what the call itself costs.
    "imports, no collector or teardown": "import gc, os; gc.disable(); import nats, msgspec, nacl; os._exit(0)",
}


def timed(command: str, event: dict[str, object]) -> tuple[float, float]:
    """Wall and CPU milliseconds, with the shell that Claude Code runs a hook through."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    ended = subprocess.run(command, shell=True, input=json.dumps(event).encode(), capture_output=True, check=True)
    wall_s, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.stdout:
        raise RuntimeError(f"the call was denied: {ended.stdout!r}")
    return 1000 * wall_s, 1000 * (sum(after[:2]) - sum(before[:2]))


def as_admin(home: Home) -> Connecting:
    return ayenay.connect(home.endpoints().nats, home.credentials(home.endpoints().admin))


async def install(home: Home, project: Path) -> None:
    async with as_admin(home) as admin:
        await installing.set_up(admin, home, project, None)


async def check(home: Home, calls: int) -> None:
    async with as_admin(home) as admin:
        if (found := len(await admin.log(action="claude.Read", execution="succeeded", limit=calls + 1))) != calls:
            raise RuntimeError(f"{found} of {calls} calls are on record as succeeded")


@click.command()
@click.option("--repeats", default=30, show_default=True)
def main(repeats: int) -> None:
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(Path(folder, "home"))) as stack:
        project = Path(folder, "app").resolve()
        asyncio.run(install(stack.home, project))
        handlers = host_settings.handlers(stack.home, process.WAIT_S)
        commands = {name: shlex.join([sys.executable, "-E", "-P", "-c", code]) for name, code in BASELINES.items()}
        commands |= {name: handlers[name]["command"] for name in (process.BEFORE, process.SUCCEEDED)}
        call = {"session_id": "s", "cwd": str(project), "tool_name": "Read", "tool_input": {"file_path": "a.py"}}
        # The first round only fills the caches.
        _, *rounds = (
            {
                name: timed(command, call | {"hook_event_name": name, "tool_use_id": f"call-{number}"})
                for name, command in commands.items()
            }
            for number in range(repeats + 1)
        )
        asyncio.run(check(stack.home, repeats + 1))
    rows, worst = [], 0.0
    for name in commands:
        times = [statistics.median(each[name][clock] for each in rounds) for clock in (0, 1)]
        ratios = [statistics.median(each[name][clock] / each[IMPORTS][clock] for each in rounds) for clock in (0, 1)]
        rows.append([name, *(f"{each:.0f}" for each in times), *(f"{each:.2f}" for each in ratios)])
        worst = worst if name in BASELINES else max(worst, *ratios)
    click.echo(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians of {repeats} interleaved rounds")
    print_table(["process", "wall ms", "CPU ms", "wall ratio", "CPU ratio"], rows)
    click.echo(f"The target of at most {TARGET}x is {'met' if worst <= TARGET else 'missed'}.")


if __name__ == "__main__":
    main()
