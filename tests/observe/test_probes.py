"""Liveness, readiness and the drain."""

import asyncio
import json
from contextlib import suppress
from urllib.parse import urlsplit

import asyncpg
import pytest

from ayenay.wire import subjects
from tests.support.deployment import eventually
from tests.support.monitored import Monitored, reserve_address

BLOCKED = """
SELECT FROM pg_stat_activity
WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%FILTER (WHERE state = ''escalated'')%'
"""


class Cable:
    """Leads to one of the test's servers, and can be pulled out."""

    async def lay(self, deployment, url):
        self._far, self._ends, self._pulled = urlsplit(url), [], False
        server = await asyncio.start_server(self._connect, "127.0.0.1")
        deployment.exits.callback(server.close)
        deployment.exits.callback(self.pull)
        self.url = url.replace(
            f"{self._far.hostname}:{self._far.port}", "{}:{}".format(*server.sockets[0].getsockname())
        )
        return self

    def pull(self):
        self._pulled = True
        for end in self._ends:
            end.close()

    def plug(self):
        self._pulled = False

    async def _connect(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(self._far.hostname, self._far.port)
        self._ends += [writer, far_writer]
        if self._pulled:
            self.pull()
        await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()


async def test_readiness_follows_the_broker_postgres_and_the_schema_and_not_redis(bare):
    broker, postgres = await Cable().lay(bare, bare.url), await Cable().lay(bare, bare.endpoints.postgres)
    servers = {"AYENAY_URL": broker.url, "AYENAY_POSTGRES": postgres.url, "AYENAY_SECRETS": bare.home.secrets}
    served = await Monitored(bare).start("roster", **servers, AYENAY_REDIS=f"redis://{reserve_address(bare)}")
    await served.shows("ayenay_server_up", lambda up: up == 0, server="redis")

    for cable, words in (broker, "the broker is unreachable"), (postgres, "Postgres is unavailable"):
        cable.pull()
        assert (await served.until(words)).status_code == 503
        assert (await served.get("/livez")).status_code == 200
        cable.plug()
        assert (await served.until("ready")).status_code == 200

    await bare.sql("INSERT INTO migrations VALUES (9999)")
    assert (await served.until("the schema is at 9999, newer")).status_code == 503


async def test_on_sigterm_it_is_alive_and_not_ready_until_the_request_in_hand_is_answered(bare):
    served = await Monitored(bare).start("roster", "quorum", OTEL_METRICS_EXPORTER="none")
    assert (await served.get("/metrics")).status_code == 404
    owner = await asyncpg.connect(bare.endpoints.postgres)
    bare.exits.push_async_callback(owner.close)
    await owner.execute("BEGIN; LOCK quorum.proposals")
    subject = subjects.request(bare.admin.name, "quorum.workload")
    asking = asyncio.create_task(bare.admin.link.nats.request(subject, b"{}", timeout=60))
    await eventually(lambda: bare.sql(BLOCKED))

    served.process.terminate()

    assert (await served.until("draining")).status_code == 503
    assert (await served.get("/livez")).status_code == 200
    await owner.execute("COMMIT")
    assert json.loads((await asking).data)["pending"] == 0
    assert await served.process.wait() == 0


async def test_the_monitor_outlives_what_it_does_not_understand(bare):
    served = await Monitored(bare).start("roster")

    for junk in b"\xff\x00\r\n\r\n", b"GET /" + b"x" * 100_000:
        reader, writer = await asyncio.open_connection(*served.address.split(":"))
        writer.write(junk)
        with suppress(ConnectionError):
            assert await reader.read() == b""
        writer.close()

    asked = [("/", "GET"), ("/livez", "POST"), ("/livez", "HEAD"), ("/readyz?verbose", "GET")]
    assert [(await served.get(*each)).status_code for each in asked] == [404, 405, 200, 200]
    second = await bare.cli("serve", "roster", env={"AYENAY_MONITOR": served.address})
    assert (second.code, f"the monitor cannot listen on {served.address}" in second.err) == (1, True)


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"AYENAY_MONITOR": "http://127.0.0.1:9464"}, "must be HOST:PORT"),
        ({"OTEL_METRICS_EXPORTER": "statsd"}, "OTEL_METRICS_EXPORTER may list only"),
    ],
)
async def test_a_bad_setting_is_named(bare, env, words):
    refused = await bare.cli("serve", "roster", env=env)

    assert (refused.code, words in refused.err) == (1, True)
