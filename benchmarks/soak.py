"""Whether memory stays flat under a steady, mixed load. The long-lived clients are this process."""

import asyncio
import itertools
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path

import click
import psutil

import ayenay
from ayenay.client.home import Home
from ayenay_services.cli.terminal import print_table
from ayenay_services.local.stack import Stack
from benchmarks import http, ours, sink
from benchmarks.measure import VOTERS, arguments, cpu_seconds

MIB = 2**20
SAMPLES = 240
# An allocator takes memory in steps, so a process is flat if it grew by less than the larger of these.
FLAT_MIB, FLAT_SHARE = 2.0, 0.02

POLICY = f'{ours.POLICY}[[rules]]\naction = "ignored"\ndeadline = "1s"\n'
# With a model named, the local summa is not loaded. With one answer to a question, the model is not asked either.
SETTINGS = """
[channels.team]
urls = ["json://{address}"]

[consult.model]
endpoint = "http://{address}"
model = "unasked"
"""


async def judge(ballot: ayenay.Ballot) -> ayenay.Vote | None:
    if ballot.action == "ignored":
        return None
    return ayenay.Vote("reject" if ballot.action == "unwise" else "approve", reason=f"I have read {ballot.id}.")


async def answer(question: ayenay.Question) -> str:
    return f"The replica needs a faster disk, as {question.id} shows."


def expect(found: object, wanted: str) -> None:
    if found != wanted:
        raise RuntimeError(f"expected {wanted}, and got {found}")


class Load:
    def __init__(self, stack: Stack, me: ayenay.Client, over_http: http.Member) -> None:
        self._stack, self._me, self._over_http = stack, me, over_http
        # Each kind of work, and how often it comes in a second.
        self.mix: dict[Callable[[int], Awaitable[None]], float] = {
            self.actions: 3,
            self.rejections: 1,
            self.expiries: 1,
            self.messages: 1,
            self.consultations: 0.5,
            self.http_calls: 1,
            self.visits: 0.5,
        }

    async def actions(self, number: int, me: ayenay.Client | None = None) -> None:
        me, args = me or self._me, arguments(number)
        decision = await me.propose("db.migrate", args, wait=30)
        await me.claim(decision.id, args)
        expect((await me.outcome(decision.id, "succeeded")).execution, "succeeded")

    async def rejections(self, number: int) -> None:
        expect((await self._me.propose("unwise", arguments(number), wait=30)).state, "rejected")

    async def expiries(self, number: int) -> None:
        expect((await self._me.propose("ignored", arguments(number), wait=30)).state, "expired")

    async def messages(self, number: int) -> None:
        expect((await self._me.send("team", f"Backup number {number} has finished.")).state, "cleared")

    async def consultations(self, number: int) -> None:
        done = await self._me.consult(f"Why does replica {number} lag?", VOTERS[:2])
        expect(done.summa and " ".join(done.summa.answered), VOTERS[0])

    async def http_calls(self, number: int) -> None:
        expect((await self._over_http.propose("db.migrate", arguments(number), wait=30)).state, "approved")

    async def visits(self, number: int) -> None:
        async with connect(self._stack, "proposer") as visitor, AsyncExitStack() as exits:
            await self.actions(number, visitor)
            guest = http.Member(str(self._stack.endpoints.http), self._over_http.token, exits)
            expect((await guest.propose("db.migrate", arguments(number), wait=30)).state, "approved")


def connect(stack: Stack, name: str) -> AbstractAsyncContextManager[ayenay.Client]:
    return ayenay.connect(stack.endpoints.nats, stack.home.credentials(name), timeout=60)


async def soak(stack: Stack, seconds: float, pace: float) -> tuple[dict[str, list[float]], Counter[str]]:
    """Each process's resident MiB at even steps, and how much of each kind of work was done."""
    watched = {name: psutil.Process(stack.processes.children[name].pid) for name in ("services", "nats", "redis")}
    watched["clients"] = psutil.Process()
    sizes: dict[str, list[float]] = {name: [] for name in watched}
    done: Counter[str] = Counter()

    async def repeat(work: Callable[[int], Awaitable[None]], per_s: float, tasks: asyncio.TaskGroup) -> None:
        for number in itertools.takewhile(lambda number: number / per_s < seconds, itertools.count()):
            await asyncio.sleep(started + number / per_s - time.monotonic())
            tasks.create_task(work(number))  # type: ignore[arg-type]
            done[work.__name__] += 1

    async def sample(_: int) -> None:
        for name, process in watched.items():
            sizes[name].append(process.memory_info().rss / MIB)

    async with AsyncExitStack() as exits:
        admin, me, *voters = [
            await exits.enter_async_context(connect(stack, name))
            for name in (stack.endpoints.admin, "proposer", *VOTERS)
        ]
        await admin.apply_policy(POLICY)
        for voter in voters:
            serving = voter.serve(vote=judge, answer=answer if voter is voters[0] else lambda _: None)
            exits.callback(asyncio.create_task(serving).cancel)
        load = Load(stack, me, http.Member(str(stack.endpoints.http), (await me.create_token())[0], exits))
        started = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat(sample, SAMPLES / seconds, tasks))
            for work, per_s in load.mix.items():
                tasks.create_task(repeat(work, per_s * pace, tasks))
    del done["sample"]
    return sizes, done


def growth(sizes: list[float], seconds: float) -> tuple[float, float, float]:
    """The medians of the second and the last quarter, and the slope in MiB an hour. The first quarter is warm-up."""
    quarter = len(sizes) // 4
    hours = [number * seconds / len(sizes) / 3600 for number in range(len(sizes))]
    slope = statistics.linear_regression(hours[quarter:], sizes[quarter:]).slope
    return statistics.median(sizes[quarter : 2 * quarter]), statistics.median(sizes[-quarter:]), slope


@click.command()
@click.option("--minutes", default=20.0, show_default=True)
@click.option("--pace", default=1.0, show_default=True, help="Multiplies the rate of every kind of work.")
def main(minutes: float, pace: float) -> None:
    with tempfile.TemporaryDirectory(prefix="ayenay-soak-") as folder, sink.listening() as mailbox:
        (config := Path(folder, "ayenay.toml")).write_text(SETTINGS.format(address=mailbox.address))
        with Stack(Home(folder), config) as stack:
            asyncio.run(ours.enrol(stack))
            cpu = cpu_seconds()
            sizes, done = asyncio.run(soak(stack, minutes * 60, pace))
            cores = (cpu_seconds() - cpu) / minutes / 60
    work = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in done.items())
    click.echo(f"{minutes:g} minutes, on {cores:.2f} of a core: {work}")
    rows, growing = [], []
    for name, series in sizes.items():
        second, last, slope = growth(series, minutes * 60)
        rows.append([name, f"{second:.1f}", f"{last:.1f}", f"{last - second:+.1f}", f"{slope:+.1f}"])
        growing += [name] * (last - second > max(FLAT_MIB, FLAT_SHARE * second))
    print_table(["process", "MiB, second quarter", "MiB, last quarter", "growth", "MiB an hour"], rows)
    if growing:
        raise click.ClickException(f"memory is not flat in: {', '.join(growing)}")


if __name__ == "__main__":
    main()
