"""The same decision as a DBOS workflow of three sync steps, unsigned."""

from collections.abc import Iterator
from contextlib import contextmanager

from dbos import DBOS

from benchmarks.measure import VOTERS, arguments
from benchmarks.systems import Drive, in_threads

_POOL = 20


@DBOS.step()
def vote(voter: str, args: dict[str, str]) -> dict[str, str]:
    return {"member": voter, "vote": "approve"}


@DBOS.workflow()
def workflow(action: str, args: dict[str, str]) -> str:
    votes = [vote(voter, args) for voter in VOTERS]
    return "approved" if all(each["vote"] == "approve" for each in votes) else "rejected"


def decide(_thread: int, number: int) -> None:
    if workflow("db.migrate", arguments(number)) != "approved":
        raise RuntimeError("expected an approval")


@contextmanager
def opened(url: str) -> Iterator[Drive]:
    DBOS(config={"name": "bench", "system_database_url": url, "sys_db_pool_size": _POOL, "log_level": "ERROR"})
    DBOS.launch()
    try:
        yield in_threads(decide)
    finally:
        DBOS.destroy()
