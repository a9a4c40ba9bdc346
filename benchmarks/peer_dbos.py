"""The same decision as a DBOS workflow of three sync steps, unsigned, with 8 threads and a pool of 20."""

import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

from benchmarks.measure import VOTERS, Sample, arguments, cpu_seconds

THREADS = 8
POOL = 20


@DBOS.step()
def vote(voter: str, args: dict[str, str]) -> dict[str, str]:
    return {"member": voter, "vote": "approve"}


@DBOS.workflow()
def decide(action: str, args: dict[str, str]) -> str:
    votes = [vote(voter, args) for voter in VOTERS]
    return "approved" if all(each["vote"] == "approve" for each in votes) else "rejected"


def drive(threads: int, seconds: float) -> list[float]:
    latencies: list[float] = []
    numbers, stop_at = itertools.count(), time.perf_counter() + seconds

    def one_after_another(_: int) -> None:
        while (started := time.perf_counter()) < stop_at:
            if decide("db.migrate", arguments(next(numbers))) != "approved":
                raise RuntimeError("expected an approval")
            latencies.append(time.perf_counter() - started)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(one_after_another, range(threads)))
    return latencies


def sample(postgres_url: str, seconds: float) -> Sample:
    """DBOS runs only meanwhile, so that its background threads cost the other system nothing."""
    url = postgres_url.rpartition("/")[0] + "/dbos"
    DBOS(config={"name": "bench", "system_database_url": url, "sys_db_pool_size": POOL, "log_level": "ERROR"})
    DBOS.launch()
    try:
        drive(THREADS, 0.5)
        alone = drive(1, seconds / 2)
        started, cpu = time.perf_counter(), cpu_seconds()
        count = len(drive(THREADS, seconds))
        elapsed, cpu = time.perf_counter() - started, cpu_seconds() - cpu
    finally:
        DBOS.destroy()
    return Sample(count / elapsed, statistics.median(alone) * 1000, cpu / count * 1000)
