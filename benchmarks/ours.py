"""A decision through the public client: a proposal, three signed votes and the verdict."""

import asyncio
import itertools
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import ayenay
from ayenay.client.connecting import Connecting
from ayenay.client.home import Home
from ayenay.client.voter import Judge
from ayenay_services.local.stack import Stack
from benchmarks.measure import VOTERS, arguments
from benchmarks.systems import System, on_a_loop

# All must approve, so that every vote is committed before the verdict.
POLICY = '[councils.default]\nthreshold = "3/3"\n'


async def approve(_: ayenay.Ballot) -> ayenay.Vote:
    return ayenay.Vote("approve")


def connect(stack: Stack, name: str, **options: Any) -> Connecting:
    return ayenay.connect(stack.endpoints.nats, stack.home.credentials(name), **options)


async def add_member(admin: ayenay.Client, home: Home, name: str, **traits: Any) -> None:
    """A home that is kept from an earlier run may have it already."""
    if not home.creds_file(name).exists():
        credentials = ayenay.Credentials.generate()
        enrolment = await admin.enrol(name, credentials.keys, **traits)
        credentials.with_jwt(enrolment.jwt).write(home.creds_file(name))


async def enrol(stack: Stack, voters: tuple[str, ...] = VOTERS) -> None:
    async with connect(stack, stack.endpoints.admin) as admin:
        await admin.apply_policy(POLICY)
        for name in ("proposer", *voters):
            await add_member(admin, stack.home, name, councils=["default"] if name in voters else [])


@asynccontextmanager
async def proposer(
    stack: Stack, names: tuple[str, ...] = VOTERS, judge: Judge = approve
) -> AsyncIterator[ayenay.Client]:
    """A client whose proposals these voters judge."""
    async with AsyncExitStack() as exits:
        me, *voters = [await exits.enter_async_context(connect(stack, name)) for name in ("proposer", *names)]
        for voter in voters:
            exits.callback(asyncio.create_task(voter.serve(vote=judge)).cancel)
        yield me


async def keep_busy(
    decide: Callable[[int], Awaitable[object]], in_flight: int, seconds: float = math.inf, count: float = math.inf
) -> list[float]:
    """The latency of each decision, until the time or the count is reached."""
    latencies: list[float] = []
    numbers, stop_at = itertools.count(), time.perf_counter() + seconds

    async def one_after_another() -> None:
        while (started := time.perf_counter()) < stop_at and (number := next(numbers)) < count:
            await decide(number)
            latencies.append(time.perf_counter() - started)

    await asyncio.gather(*(one_after_another() for _ in range(in_flight)))
    return latencies


async def drive(me: ayenay.Client, in_flight: int, seconds: float = math.inf, count: float = math.inf) -> list[float]:
    async def decide(number: int) -> None:
        decision = await me.propose("db.migrate", arguments(number), wait=30)
        if decision.state != "approved" or len(decision.votes) != len(VOTERS):
            raise RuntimeError(f"expected three approvals, and got {decision}")

    return await keep_busy(decide, in_flight, seconds, count)


def system(name: str, stack: Stack, in_flight: int, way: Callable[[Stack], Any] = proposer) -> System:
    return System(name, lambda: on_a_loop(way(stack), drive), in_flight)
