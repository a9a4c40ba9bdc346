"""Gives one system its turn at the load, in processes of its own, so that none pays for another's threads or heap."""

import asyncio
import gc
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, contextmanager
from typing import Any

from msgspec import Struct

from benchmarks.measure import Sample, cpu_seconds

_WARM_UP_S = 0.5
_PATIENCE_S = 120

# Keeps so many decisions in flight for so many seconds, and gives the latency of each.
Drive = Callable[[int, float], list[float]]


class System(Struct, frozen=True):
    name: str
    opened: Callable[[], AbstractContextManager[Drive]]
    # For each process.
    in_flight: int
    processes: int = 1

    def sample(self, seconds: float) -> Sample:
        """One in flight for half of the time, then under load for all of it."""
        fork = multiprocessing.get_context("fork")
        together, results = fork.Barrier(self.processes + 1, timeout=_PATIENCE_S), fork.SimpleQueue()

        def work(first: bool) -> None:
            gc.freeze()
            try:
                with self.opened() as drive:
                    drive(self.in_flight, _WARM_UP_S)
                    together.wait()
                    alone = [statistics.median(drive(1, seconds / 2))] if first else []
                    together.wait()
                    results.put((len(drive(self.in_flight, seconds)), alone))
                    together.wait()
            except BaseException:
                together.abort()
                raise

        workers = [fork.Process(target=work, args=(number == 0,)) for number in range(self.processes)]
        for worker in workers:
            worker.start()
        together.wait()
        together.wait()
        started, cpu = time.perf_counter(), cpu_seconds()
        together.wait()
        elapsed, cpu = time.perf_counter() - started, cpu_seconds() - cpu
        counts, medians = zip(*(results.get() for _ in workers), strict=True)
        for worker in workers:
            worker.join()
        [alone] = itertools.chain(*medians)
        return Sample(sum(counts) / elapsed, alone * 1000, cpu / sum(counts) * 1000)


def in_threads(decide: Callable[[int, int], object]) -> Drive:
    """`decide` is given the number of its thread and of its decision."""

    def drive(threads: int, seconds: float) -> list[float]:
        latencies: list[float] = []
        numbers, stop_at = itertools.count(), time.perf_counter() + seconds

        def one_after_another(thread: int) -> None:
            while (started := time.perf_counter()) < stop_at:
                decide(thread, next(numbers))
                latencies.append(time.perf_counter() - started)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(one_after_another, range(threads)))
        return latencies

    return drive


@contextmanager
def on_a_loop(
    client: AbstractAsyncContextManager[Any], drive: Callable[[Any, int, float], Awaitable[list[float]]]
) -> Iterator[Drive]:
    with asyncio.Runner() as runner:
        exits = AsyncExitStack()
        me = runner.run(exits.enter_async_context(client))
        try:
            yield lambda in_flight, seconds: runner.run(drive(me, in_flight, seconds))
        finally:
            runner.run(exits.aclose())
