"""A hook call that needs no vote, as a whole process, beside one that only imports nats, msgspec and nacl."""

import asyncio
import json
import tempfile
from pathlib import Path

import click

import ayenay
from ayenay.client.connecting import Connecting
from ayenay.client.home import Home
from ayenay_services.cli.hook import host_settings, installing, process
from ayenay_services.local.stack import Stack
from benchmarks.processes import BASELINE, IMPORTS, Timing, compare, python, timed

TARGET = 1.3
BASELINES = {
    IMPORTS: BASELINE,
    # With the hook's own two savings, to show what the call itself costs.
    "imports, no collector or teardown": python("import gc, os; gc.disable(); import nats, msgspec, nacl; os._exit(0)"),
}


def allowed(command: str, event: dict[str, object]) -> Timing:
    if (timing := timed(command, json.dumps(event))).output:
        raise RuntimeError(f"the call was denied: {timing.output!r}")
    return timing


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
        commands = BASELINES | {name: handlers[name]["command"] for name in (process.BEFORE, process.SUCCEEDED)}
        call = {"session_id": "s", "cwd": str(project), "tool_name": "Read", "tool_input": {"file_path": "a.py"}}
        # The first round only fills the caches.
        _, *rounds = (
            {
                name: allowed(command, call | {"hook_event_name": name, "tool_use_id": f"call-{number}"})
                for name, command in commands.items()
            }
            for number in range(repeats + 1)
        )
        asyncio.run(check(stack.home, repeats + 1))
    worst = max(ratio for name, ratio in compare(rounds).items() if name not in BASELINES)
    click.echo(f"The target of at most {TARGET}x is {'met' if worst <= TARGET else 'missed'}.")


if __name__ == "__main__":
    main()
