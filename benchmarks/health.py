"""How soon a council's mode follows its conditions, and what probing costs the health service.

The conditions are worked out from the probes that the members receive, not from the service's own notes. The time of
a change is that of its ledger entry.
"""

import asyncio
import os
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

import click
import psutil

import ayenay
from ayenay.client.home import Home
from ayenay.core.policy.document import Health
from ayenay.wire import subjects
from ayenay.wire.health import PROBE_TOPIC, CouncilHealth
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.stack import AYENAY, Stack
from benchmarks.measure import turn_tracing_off
from benchmarks.ours import approve

DEFAULTS = Health()
MEMBERS = 100
# One council for each: its waiting periods end this far into an interval, so that none is lucky.
PHASES = (0.1, 0.5, 0.9)


class Deployment:
    def __init__(self, url: str, admin: ayenay.Client, exits: AsyncExitStack) -> None:
        self.admin = admin
        self._url = url
        self._exits = exits

    async def member(self, name: str, council: str) -> ayenay.Client:
        credentials = ayenay.Credentials.generate()
        enrolment = await self.admin.enrol(name, credentials.keys, councils=[council])
        return await self._exits.enter_async_context(ayenay.connect(self._url, credentials.with_jwt(enrolment.jwt)))

    def serve(self, member: ayenay.Client, **handlers: Callable[..., object]) -> asyncio.Task[None]:
        task = asyncio.create_task(member.serve(**handlers))
        self._exits.callback(task.cancel)
        return task

    async def until(self, council: str, ready: Callable[[CouncilHealth], object]) -> CouncilHealth:
        async with asyncio.timeout(20 * DEFAULTS.probe_every):
            while not ready(health := (await self.admin.health())[council]):
                await asyncio.sleep(0.25)
        return health


def periods_s(every_s: float, phase: float) -> tuple[float, float]:
    """`degrade_after` and `restore_after`. The first is long enough for the failures that are needed."""
    return (DEFAULTS.failures - 1 + phase) * every_s, (1 + phase) * every_s


def council_name(every_s: float, phase: float) -> str:
    return f"every-{every_s * 1000:.0f}-phase-{phase * 100:.0f}"


def outage_policy(cases: list[tuple[float, float]]) -> str:
    text = f'default_council = "{council_name(*cases[0])}"\n'
    for every_s, phase in cases:
        degrade_s, restore_s = periods_s(every_s, phase)
        text += f'[councils.{council_name(every_s, phase)}.health]\nprobe_every = "{every_s:.3f}s"\n'
        text += f'degrade_after = "{degrade_s:.3f}s"\nrestore_after = "{restore_s:.3f}s"\n'
    return text


async def outage(deployment: Deployment, every_s: float, phase: float) -> tuple[float, float]:
    """Two of three go away and return. Gives the seconds by which entry and restoration followed their conditions."""
    council, (degrade_s, restore_s) = council_name(every_s, phase), periods_s(every_s, phase)
    stays, *leave = [await deployment.member(f"{council}-{number}", council) for number in range(3)]
    probes: asyncio.Queue[float] = asyncio.Queue()
    await stays.link.nats.listen(subjects.to(stays.name, PROBE_TOPIC), lambda *_: probes.put_nowait(time.time()))

    async def between_rounds() -> None:
        """Returns once the next round has been answered, and forgets the probes so far."""
        while not probes.empty():
            probes.get_nowait()
        await probes.get()
        await asyncio.sleep(0.1 * min(every_s, 1))

    # They take no ballots, and so make no request that would count as a sign of life.
    deployment.serve(stays)
    serving = [deployment.serve(member) for member in leave]
    await asyncio.sleep(2)
    await between_rounds()
    for task in serving:
        task.cancel()
    # A probe has failed once its time for an answer is up.
    failed_at = [await probes.get() + min(2, every_s / 2) for _ in range(DEFAULTS.failures)]
    entered = await deployment.until(council, lambda health: health.mode == "degraded")

    await between_rounds()
    for member in leave:
        deployment.serve(member)
    answered_at = await probes.get()
    restored = await deployment.until(council, lambda health: health.mode == "standard")
    return (
        entered.since.timestamp() - max(failed_at[0] + degrade_s, failed_at[-1]),
        restored.since.timestamp() - (answered_at + restore_s),
    )


async def measure_changes(deployment: Deployment, short_s: float) -> None:
    intervals = (short_s, float(DEFAULTS.probe_every))
    cases = [(every_s, phase) for every_s in intervals for phase in PHASES]
    await deployment.admin.apply_policy(outage_policy(cases))
    lags = dict(zip(cases, await asyncio.gather(*(outage(deployment, *case) for case in cases)), strict=True))
    rows = []
    for every_s in intervals:
        by_direction = zip(*(lags[every_s, phase] for phase in PHASES), strict=True)
        for mode, lags_s in zip(("degraded", "standard"), by_direction, strict=True):
            median_s, worst_s = statistics.median(lags_s), max(lags_s)
            rows.append([f"{every_s:g} s", mode, f"{median_s:.3f}", f"{worst_s:.3f}", f"{worst_s / every_s:.1%}"])
    print_table(["interval", "change to", "median lag, s", "worst lag, s", "worst, of an interval"], rows)


async def cpu_share(process: psutil.Process, seconds: float) -> float:
    started, spent = time.monotonic(), sum(process.cpu_times()[:2])
    await asyncio.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - spent) / (time.monotonic() - started)


async def measure_cost(deployment: Deployment, health: psutil.Process, seconds: float) -> None:
    councils, answered = ("east", "west"), 0

    async def count_probe() -> bool:
        nonlocal answered
        answered += 1
        return True

    await deployment.admin.apply_policy('default_council = "east"\n[councils.east]\n[councils.west]\n')
    await asyncio.sleep(2)
    idle = await cpu_share(health, seconds)
    for number in range(MEMBERS):
        member = await deployment.member(f"agent-{number}", councils[number % 2])
        deployment.serve(member, vote=approve, healthy=count_probe)
    await asyncio.sleep(DEFAULTS.probe_every)
    answered = 0
    busy, probes = await cpu_share(health, seconds), answered
    if (reachable := sum(len(each.reachable) for each in (await deployment.admin.health()).values())) != MEMBERS:
        raise RuntimeError(f"only {reachable} of {MEMBERS} members were reachable")
    print_table(
        ["`ayenay serve health`", f"probes answered in {seconds:g} s", "share of one core"],
        [["no members", "0", f"{idle:.2%}"], [f"{MEMBERS} voters in two councils", str(probes), f"{busy:.2%}"]],
    )


def on_a_new_stack(measure: Callable[[Deployment, psutil.Process], Awaitable[None]]) -> None:
    """Health runs as a process of its own, beside one with the other services."""

    async def connected(stack: Stack, health: psutil.Process) -> None:
        url, credentials = stack.endpoints.nats, stack.home.credentials(stack.endpoints.admin)
        async with ayenay.connect(url, credentials, timeout=60) as admin, AsyncExitStack() as exits:
            await admin.health()
            await measure(Deployment(url, admin, exits), health)

    others = [name for name in SERVICES if name != "health"]
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(folder), services=others) as stack:
        env = os.environ | stack.service_environment()
        health = stack.processes.start("health", [*AYENAY, "serve", "health"], env=env)
        asyncio.run(connected(stack, psutil.Process(health.pid)))


@click.command()
@click.option("--short", default=1.0, show_default=True, help="The short probe interval, in seconds.")
@click.option("--seconds", default=60.0, show_default=True, help="For each of the two readings of CPU time.")
def main(short: float, seconds: float) -> None:
    turn_tracing_off()
    click.echo(f"{os.cpu_count()} cores; {len(PHASES)} outages for each interval")
    on_a_new_stack(lambda deployment, _: measure_changes(deployment, short))
    click.echo()
    on_a_new_stack(lambda deployment, health: measure_cost(deployment, health, seconds))


if __name__ == "__main__":
    main()
