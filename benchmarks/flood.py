"""A quiet member's p99 while another misbehaves, against its p99 in the quiet windows before and after."""

import asyncio
import gc
import multiprocessing
import os
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click

import ayenay
from ayenay.client.home import Home
from ayenay.core import limits
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.stack import Stack
from ayenay_services.platform.turns import HEED_S
from benchmarks import noise, ours
from benchmarks.measure import arguments

WORST_RATIO = 3.0
FLOODS = (
    *("reads", "raw_reads", "proposals", "raw_proposals", "raw_votes", "raw_votes_together", "http_proposals"),
    *("never_reads", "large_proposals", "raw_large_proposals"),
)
OPEN = "left_open"
# Long enough for what a flood has left in the queues to be served or refused.
_SETTLE_S = 2.0
_STEPS = 50
_LEAST_SENT = 200


async def judge(ballot: ayenay.Ballot) -> ayenay.Vote | None:
    return None if ballot.action.startswith(noise.IGNORED) else ayenay.Vote("approve")


class Trial:
    def __init__(self, stack: Stack, me: ayenay.Client, admin: ayenay.Client, seconds: float, pause_s: float) -> None:
        self._stack, self._me, self._admin = stack, me, admin
        self._seconds, self._pause_s = seconds, pause_s
        self._quiet: list[float] = []
        self.rows: list[list[str]] = []
        self.faults: list[str] = []

    async def window(self, seconds: float) -> list[float]:
        """The latencies of one decision after another."""
        latencies: list[float] = []
        stop_at = time.monotonic() + seconds
        while time.monotonic() < stop_at:
            started = time.perf_counter()
            try:
                ending: str = (await self._me.propose("db.migrate", arguments(len(latencies)), wait=30)).state
            except ayenay.Error as error:
                ending = error.code
            latencies.append(time.perf_counter() - started)
            if ending != "approved":
                self.faults.append(f"a decision ended as {ending} in row {len(self.rows) + 1}")
            await asyncio.sleep(self._pause_s)
        return latencies

    async def quiet_windows(self) -> list[float]:
        """The last one and a new one."""
        await self.window(_SETTLE_S)
        before, self._quiet = self._quiet, await self.window(self._seconds / 2)
        return before + self._quiet

    async def flood(self, way: str) -> None:
        # As a voter, it is sent the quiet member's ballots. The other three can approve without it.
        await self._seat(way == "never_reads")
        async with self._misbehaving(way) as counts:
            noisy = await self.window(self._seconds)
        await self._seat(False)
        if counts["sent"] < _LEAST_SENT or not (counts["served"] or way in ("never_reads", "raw_votes")):
            self.faults.append(f"there was no flood of {way}")
        self._report(way, await self.quiet_windows(), noisy, counts)

    async def leave_open(self, opening_s: float) -> None:
        """The proposals are opened in steps, with ever shorter deadlines, so that all fall due together."""
        step_s, each = opening_s / _STEPS, limits.OPEN_PROPOSALS // _STEPS
        whole_s = opening_s + _SETTLE_S + self._seconds
        rule = '[[rules]]\naction = "{}.{}"\ndeadline = "{:.0f}ms"\n'
        rules = (rule.format(noise.IGNORED, step, (whole_s - step * step_s) * 1000) for step in range(_STEPS))
        await self._admin.apply_policy(ours.POLICY + "".join(rules))
        await asyncio.sleep(HEED_S)
        started = time.monotonic()
        async with ours.connect(self._stack, noise.NAME) as other:
            for step in range(_STEPS):
                await asyncio.sleep(started + step * step_s - time.monotonic())
                await asyncio.gather(*(other.propose(f"{noise.IGNORED}.{step}", {"n": n}) for n in range(each)))
        if (left_s := started + whole_s - time.monotonic()) < self._seconds / 2:
            raise click.ClickException("the proposals were not all open in time; give a longer --opening")
        while_open = await self.window(left_s)
        expiring = await self.window(self._seconds)
        while (await self._admin.workload()).pending:
            await asyncio.sleep(2 * HEED_S)
        quiet = await self.quiet_windows()
        self._report(OPEN, quiet, while_open, Counter())
        self._report("all_expire", quiet, expiring, Counter())

    async def _seat(self, seated: bool) -> None:
        await self._admin.update_member(noise.NAME, councils=["default"] * seated)
        await self._admin.apply_policy(ours.POLICY.replace("3/3", "3/4") if seated else ours.POLICY)

    @asynccontextmanager
    async def _misbehaving(self, way: str) -> AsyncIterator[Counter[str]]:
        """The counts are filled in at the end."""
        context, counts = multiprocessing.get_context("spawn"), Counter[str]()
        pipe, its_end = context.Pipe()
        process = context.Process(target=noise.misbehave, args=(str(self._stack.home.path), way, its_end))
        process.start()
        its_end.close()
        try:
            await asyncio.to_thread(pipe.recv)
            await self.window(0.1)
            pipe.send(None)
            yield counts
            pipe.send(None)
            counts += await asyncio.to_thread(pipe.recv)
        finally:
            process.kill()
            process.join()

    def _report(self, way: str, quiet: list[float], noisy: list[float], counts: Counter[str]) -> None:
        name, ratio = way.replace("_", " "), p99(noisy) / p99(quiet)
        rates = (f"{counts[what] / self._seconds:,.0f}" if counts else "" for what in ("sent", "served"))
        times = (f"{each(window) * 1000:.1f}" for window in (quiet, noisy) for each in (statistics.median, p99))
        self.rows.append([name, *rates, *times, f"{len(noisy):,}", f"{ratio:.2f}"])
        self.faults += [f"the p99 is over {WORST_RATIO:g}x its quiet value under {name}"] * (ratio > WORST_RATIO)


def p99(latencies: list[float]) -> float:
    return sorted(latencies)[len(latencies) * 99 // 100]


async def run(stack: Stack, ways: tuple[str, ...], seconds: float, pause_s: float, opening_s: float) -> Trial:
    async with ours.connect(stack, stack.endpoints.admin) as admin:
        await ours.add_member(admin, stack.home, noise.NAME)
        async with ours.proposer(stack, judge=judge) as me:
            trial = Trial(stack, me, admin, seconds, pause_s)
            await trial.quiet_windows()
            for way in ways:
                await (trial.leave_open(opening_s) if way == OPEN else trial.flood(way))
    return trial


@click.command()
@click.argument("ways", nargs=-1, type=click.Choice([*FLOODS, OPEN]))
@click.option("--seconds", default=7.0, show_default=True, help="Of each noisy window.")
@click.option("--pause", default=0.005, show_default=True, help="Seconds between the quiet member's decisions.")
@click.option("--opening", default=12.0, show_default=True, help="Seconds in which 10,000 proposals are opened.")
def main(ways: tuple[str, ...], seconds: float, pause: float, opening: float) -> None:
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(folder)) as stack:
        asyncio.run(ours.enrol(stack))
        gc.freeze()
        trial = asyncio.run(run(stack, ways or (*FLOODS, OPEN), seconds, pause, opening))
    click.echo(f"{os.cpu_count()} cores; the noisy member runs under nice 19; times are in ms")
    heads = ["noise", "sent/s", "served/s", "quiet p50", "quiet p99", "noisy p50", "noisy p99", "decisions", "ratio"]
    print_table(heads, trial.rows)
    if trial.faults:
        raise click.ClickException("; ".join(trial.faults))


if __name__ == "__main__":
    main()
