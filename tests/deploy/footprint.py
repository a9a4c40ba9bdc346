"""`./run bench-deploy`: the figures by which docs/reference/capacity.md sizes a deployment."""

from contextlib import AsyncExitStack

import psutil
import pytest

from ayenay_services.platform.database import connect
from benchmarks.ours import drive
from tests.deploy.projects import admin_with_voters, project_of

DECISIONS = 1000


def megabytes(container):
    """Postgres's processes share most of their memory, which is counted once."""
    process = psutil.Process(container.process.pid)
    if family := process.children():
        return sum(each.memory_full_info().pss for each in (process, *family)) / 1e6
    return process.memory_info().rss / 1e6


@pytest.mark.timeout(900)
async def test_footprint(wheel):
    async with project_of(wheel) as project, AsyncExitStack() as exits:
        await project.up()
        admin = await admin_with_voters(project, exits)
        root = project.volume("root-secrets")
        db = await connect((root / "postgres.url").read_text(), (root / "ca.pem").read_text())
        exits.push_async_callback(db.close)
        running = [each for each in project.containers if each.serving]
        idle, before = [*map(megabytes, running)], await db.fetchval("SELECT pg_database_size('ayenay')")

        assert len(await drive(admin, 64, count=DECISIONS)) == DECISIONS

        print(f"\n{'MB':10}{'idle':>6}{'loaded':>8}")
        for container, at_first in zip(running, idle, strict=True):
            print(f"{container.name:10}{at_first:6.0f}{megabytes(container):8.0f}")
        grown = await db.fetchval("SELECT pg_database_size('ayenay')") - before
        print(f"{grown / DECISIONS:.0f} bytes in Postgres for each of {DECISIONS} decisions")
        print(await db.fetchval("SELECT count(*) FROM pg_stat_activity WHERE usename ~ '^ayenay_'"), "connections")
