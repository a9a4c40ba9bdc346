"""A replica that freezes with the journal's lock loses it, and the other writes on."""

import signal

import psutil
import pytest

from tests.support.deployment import eventually, finish, start_cli
from tests.support.load import Load

pytestmark = pytest.mark.slow

HOLDS_THE_LOCK = """
SELECT activity.pid FROM pg_locks JOIN pg_stat_activity AS activity USING (pid)
WHERE locktype = 'advisory' AND granted AND state = 'idle in transaction' AND client_port = any($1)
"""


async def test_a_replica_that_is_frozen_with_the_lock_is_cut_off_and_does_no_harm_when_it_wakes(supervised):
    replica = await start_cli(supervised.home, "serve", "quorum", "--json")
    try:
        assert b"serving" in await replica.stderr.readline()
        async with Load(supervised).running() as load:

            async def frozen_with_the_lock():
                replica.send_signal(signal.SIGCONT)
                await load.decides(5)
                replica.send_signal(signal.SIGSTOP)
                ports = [each.laddr.port for each in psutil.Process(replica.pid).net_connections()]
                return await supervised.sql(HOLDS_THE_LOCK, ports)

            await eventually(frozen_with_the_lock)
            [(last,)] = await supervised.sql("SELECT max(seq) FROM journal.entries")
            await eventually(lambda: supervised.sql("SELECT FROM journal.entries WHERE seq > $1", last))
            replica.send_signal(signal.SIGCONT)
            await load.decides(100)

        await load.check_nothing_was_lost()
    finally:
        replica.send_signal(signal.SIGCONT)
        replica.terminate()
        ended = await finish(replica)
    assert (ended.code, ended.json) == (0, {"served": ["quorum"]})
