"""Each fault is named, with what to do about it."""

import asyncio
import shutil
from datetime import datetime, timedelta
from importlib import import_module

import pytest
from msgspec.structs import replace

from ayenay.client.home import Home
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.settings import Consulting, Model, Reviewer
from tests.support.deployment import eventually, finish, start_cli
from tests.support.models import fails, says, scripted_server
from tests.support.monitored import reserve_address
from tests.support.servers import docker_answers


async def examine(deployment, *words):
    return {check["name"]: check for check in (await deployment.cli("doctor", "--json", *words)).json["checks"]}


async def test_from_afar_it_needs_only_the_url_and_credentials(deployment, tmp_path):
    await deployment.member("bot")
    creds = shutil.copy(deployment.home.creds_file("bot"), tmp_path)
    env = {"AYENAY_URL": deployment.url, "AYENAY_CREDS": creds}

    done = await finish(await start_cli(Home(tmp_path / "empty"), "doctor", "--json", env=env))

    assert done.code == 0, done.out
    fine = {check["name"] for check in done.json["checks"] if check["result"] == "ok"}
    assert fine >= {"broker", "postgres", "schema", "redis", "keys", *SERVICES}


async def test_it_finds_a_newer_schema_a_lost_redis_lax_commits_and_a_services_clock(bare, monkeypatch):
    class Fast(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(hours=1)

    monkeypatch.setattr("ayenay_services.platform.inspection.datetime", Fast)
    await bare.sql(f"ALTER DATABASE {bare.endpoints.postgres.rpartition('/')[2]} SET synchronous_commit = off")
    bare.endpoints = replace(bare.endpoints, redis=f"redis://{reserve_address(bare)}")
    await bare.start_services(*SERVICES)
    await bare.sql("INSERT INTO migrations VALUES (9999)")

    checks = await examine(bare)

    assert [checks[name]["result"] for name in ("schema", "redis", "postgres", "clocks")] == [
        "fail",
        "warn",
        "fail",
        "warn",
    ]
    assert "9999" in checks["schema"]["finding"] and "synchronous_commit" in checks["postgres"]["remedy"]
    assert all(check["remedy"] for check in checks.values() if check["result"] != "ok")


async def test_it_warns_of_an_asynchronous_standby(deployment, tmp_path):
    """To Postgres, `pg_receivewal` is a standby like any other."""
    if docker_answers():
        pytest.skip("needs the local stack's Postgres, for its pg_receivewal")
    [(program,)] = await deployment.sql("SELECT setting || '/pg_receivewal' FROM pg_config WHERE name = 'BINDIR'")
    (folder := tmp_path / "wal").mkdir()
    standby = await asyncio.create_subprocess_exec(program, "-D", folder, "-d", deployment.endpoints.postgres, "-w")
    try:
        await eventually(lambda: deployment.sql("SELECT FROM pg_stat_replication WHERE sync_state = 'async'"))
        check = (await examine(deployment))["postgres"]
    finally:
        standby.kill()
        await standby.wait()

    async def gone():
        return not await deployment.sql("SELECT FROM pg_stat_replication")

    await eventually(gone)
    assert (check["result"], "a standby is asynchronous" in check["finding"]) == ("warn", True)
    assert "synchronous_standby_names" in check["remedy"]


async def test_it_tries_the_services_models_for_an_admin_alone(bare):
    # Loading it on first use would hold up every service of this event loop, while doctor waits for them.
    import_module("openai")
    server = bare.exits.enter_context(scripted_server())
    server.script("critic", fails(401))
    server.script("scribe", says("OK"))
    consult = Consulting(Model(endpoint=server.url, model="scribe"))
    await bare.start_services(*SERVICES, tone=Reviewer(endpoint=server.url, model="critic"), consult=consult)
    await bare.member("bot")

    assert "model of tone" not in await examine(bare, "--as", "bot")
    assert not server.calls
    checks = await examine(bare)
    assert (checks["model of tone"]["finding"], checks["model of tone"]["result"]) == ("critic: wrong key", "fail")
    assert "key_env" in checks["model of tone"]["remedy"]
    assert checks["model of consult"]["result"] == "ok"


async def test_it_finds_a_checkpoint_that_the_ledgers_key_did_not_sign(deployment):
    await deployment.admin.checkpoint()
    await deployment.sql("UPDATE ledger.checkpoint SET note = regexp_replace(note, E'\\n[0-9]+\\n', E'\\n999\\n')")

    assert (await examine(deployment))["keys"]["result"] == "fail"


async def test_a_council_that_cannot_reach_its_threshold_is_a_fault_and_an_unused_default_is_none(deployment):
    rules = 'default_council = "default"\n[councils.default]\n[councils.ops]\n[[rules]]\naction = "db.*"\n'
    assert any("default has no members" in each for each in (await deployment.admin.apply_policy(rules)).warnings)
    await deployment.admin.apply_policy(rules + 'council = "ops"\n')
    await deployment.council("ops")

    async def probed():
        return len((await deployment.admin.health())["ops"].unreachable) == 3

    await eventually(probed)
    checks = await examine(deployment)
    assert (checks["policy"]["result"], "council default" in checks) == ("ok", False)
    assert checks["council ops"]["result"] == "warn" and "ash, birch, cedar" in str(checks["council ops"])
