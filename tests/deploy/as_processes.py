"""`./run test-deploy`: docker-compose.yml, run from the installed wheel with no container engine."""

import asyncio
import itertools
import json
import ssl
from contextlib import AsyncExitStack

import httpx2
import pytest

from ayenay import Credentials
from ayenay_services.cli.demo import scenes
from ayenay_services.local.catalog import SERVICES
from tests.deploy.projects import admin_of, admin_with_voters, project_of
from tests.support.deployment import eventually

pytestmark = pytest.mark.timeout(900)
MOST_DECISIONS = 3000


async def play(project, folder):
    admin = admin_of(project)
    assert len(await scenes.play(admin.url, admin, folder, aloud=False)) == 9


async def web_client(project):
    token = json.loads(await project.cli("token", "create", "--json"))["token"]
    return httpx2.AsyncClient(
        base_url=project.services["gateway"]["environment"]["AYENAY_PUBLIC_URL"],
        headers={"Authorization": f"Bearer {token}"},
        verify=ssl.create_default_context(cafile=project.volume("admin-secrets") / "ca.pem"),
        trust_env=False,
        timeout=90,
    )


def errors_logged(project):
    logs = (each.log.read_text() for each in project.containers if each.name in SERVICES)
    lines = [line for log in logs for line in log.splitlines() if "Traceback" in line or '"level": "error"' in line]
    # The summa's models are left out, to spare their download. uvicorn calls an idle TLS client an error.
    return [line for line in lines if "no-models" not in line and "Cancel 0 running" not in line]


async def test_the_demo_plays_through_the_compose_file_and_a_second_up_keeps_everything(wheel, tmp_path):
    async with project_of(wheel) as project:
        await project.up()
        await play(project, tmp_path)
        before = [await project.cli(*words) for words in (("log", "--json"), ("ledger", "key"))]
        async with await web_client(project) as web:
            assert (await web.get("/v1/proposals")).status_code == 200
            assert not errors_logged(project)

            await project.down()
            await project.up()

            assert (await web.get("/v1/proposals")).status_code == 200
        ids = [{each["id"] for each in json.loads(log)} for log in (before[0], await project.cli("log", "--json"))]
        assert len(ids[0]) > 5
        assert ids[0] <= ids[1]
        assert await project.cli("ledger", "key") == before[1]

        await project.start("init", [*project.services["init"]["command"], "--new-ledger-key"]).ended()
        assert await project.cli("ledger", "rotate-key") == await project.cli("ledger", "key") != before[1]
        await project.cli("member", "add", "remote", "--out", "/run/ayenay/remote.creds")
        assert Credentials.read(project.volume("admin-secrets") / "remote.creds").url == admin_of(project).url


async def test_two_replicas_with_tls_and_pgbouncer_fail_no_request_in_a_rolling_restart(wheel, tmp_path, monkeypatch):
    async with project_of(wheel, lan=True, pooled=True) as project, AsyncExitStack() as exits:
        monkeypatch.setenv("AYENAY_CA", str(project.volume("admin-secrets") / "ca.pem"))
        await project.up(replicas=2)
        assert admin_of(project).url.startswith("tls://")
        await play(project, tmp_path)

        admin = await admin_with_voters(project, exits)
        web = await exits.enter_async_context(await web_client(project))
        decided, numbers, rolling = [], itertools.count(), True

        async def over_nats(number):
            decision = await admin.propose("job.run", {"number": number}, wait=60)
            await admin.claim(decision.id, decision.args)
            await admin.outcome(decision.id, "succeeded")
            await admin.receipt(decision.id)
            await admin.review(scenes.CHANNEL, "The job has run.")
            await asyncio.gather(*map(admin.link.ping, SERVICES))
            return decision.id

        async def over_https(number):
            body, key = {"action": "job.run", "args": {"number": number}}, {"Idempotency-Key": f"job-{number}"}
            try:
                reply = await web.post("/v1/proposals?wait=60", json=body, headers=key)
            except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
                # HTTP lets a server close an idle connection just as its client uses it again.
                reply = await web.post("/v1/proposals?wait=60", json=body, headers=key)
            if "this replica is stopping" in reply.text:
                # A long poll that outlasts the drain is told to ask again.
                reply = await web.post("/v1/proposals?wait=60", json=body, headers=key)
            assert reply.status_code == 200, reply.text
            return reply.json()["id"]

        async def keep_deciding(decide):
            while rolling and (number := next(numbers)) < MOST_DECISIONS:
                decided.append(await decide(number))
                await asyncio.sleep(0.5)

        async def roll(name):
            for old in project.running(name):
                await project.add_replica(name)
                await old.stop()

        async def more_are_decided():
            wanted = len(decided) + 5
            await eventually(lambda: asyncio.sleep(0, len(decided) >= wanted))

        async with asyncio.TaskGroup() as group:
            for decide in (over_nats, over_https):
                group.create_task(keep_deciding(decide))
            await more_are_decided()
            await asyncio.gather(*map(roll, SERVICES))
            await more_are_decided()
            rolling = False

        kept = [each.id for each in await admin.log(limit=MOST_DECISIONS) if each.action == "job.run"]
        assert sorted(kept) == sorted(decided)
        assert {(await admin.decision(id, wait=60)).state for id in decided} == {"approved"}
        assert not errors_logged(project)
        (export := tmp_path / "export").write_text(await project.cli("ledger", "export"))
        await project.cli("verify", str(export), "--key", (await project.cli("ledger", "key")).strip())
