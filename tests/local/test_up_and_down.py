"""Starting and stopping whole stacks."""

import asyncio
import json
import socket
import stat
from urllib.parse import urlsplit

import asyncpg
import nats
import pytest
import redis

import ayenay
from ayenay.client.home import Home
from ayenay_services.local.stack import Stack
from tests.support.deployment import Deployment, cli, eventually, refused
from tests.support.stacks import kill, pids, stopped_afterwards, survivors, up


async def test_a_stack_keeps_its_data_and_ports_and_down_leaves_nothing_running(fresh):
    facts = await up(fresh)
    endpoints = json.loads(fresh.endpoints_file.read_text())
    assert facts.pop("console") == endpoints["http"]
    assert facts == {"home": str(fresh.path), "nats": endpoints["nats"], "admin": endpoints["admin"]}
    async with Deployment(fresh) as deployment:
        [admin] = await deployment.admin.members()
        assert (admin.kind, admin.roles) == ("human", ("admin",))
        ash, birch, _ = await deployment.council()
        asked = await deployment.admin.propose("db.migrate", {"revision": "a1"})
        await ash.vote(asked.id, "approve")
        assert len(survivors(fresh)) >= 5

        assert (await cli(fresh, "down", "--json")).json == {"stopped": True}
        assert survivors(fresh) == []
        assert (await cli(fresh, "down", "--json")).json == {"stopped": False}
        assert (await cli(fresh, "propose", "db.migrate")).code == 6

        assert (await cli(fresh, "up", "--detach")).out.startswith("ayenay is up.")
        assert json.loads(fresh.endpoints_file.read_text()) == endpoints
        assert (await birch.vote(asked.id, "approve")).state == "approved"


@pytest.mark.slow
async def test_a_port_that_was_taken_meanwhile_is_replaced(fresh):
    await up(fresh)
    before = fresh.endpoints()
    await cli(fresh, "down")

    with socket.create_server(("127.0.0.1", urlsplit(before.nats).port)):
        await up(fresh)

    assert fresh.endpoints().nats != before.nats
    assert fresh.endpoints().postgres == before.postgres
    assert (await cli(fresh, "status")).code == 0


async def test_racing_and_repeated_ups_share_one_stack(fresh):
    first, second = await asyncio.gather(up(fresh), up(fresh))
    running = pids(fresh)

    assert first == second == await up(fresh)
    in_foreground = await cli(fresh, "up", "--json")

    assert (in_foreground.code, in_foreground.json["error"]["code"]) == (1, "conflict")
    assert pids(fresh) == running
    assert list(running) == ["up", "nats", "postgres", "redis", "services"]


@pytest.mark.slow
async def test_two_stacks_run_side_by_side_and_share_nothing(fresh, tmp_path):
    async with stopped_afterwards(Home(tmp_path / "other")) as other:
        await asyncio.gather(up(fresh), up(other))
        async with Deployment(fresh) as here, Deployment(other) as there:
            await here.member("ash")
            assert [member.name for member in await there.admin.members()] == [there.admin.name]

            elsewhere = {"AYENAY_URL": there.url, "AYENAY_CREDS": fresh.creds_file("ash")}
            assert "another deployment" in (await cli(fresh, "status", env=elsewhere)).err

            await cli(other, "down")
            assert len(await here.admin.members()) == 2


async def test_secrets_are_private_and_each_server_is_on_loopback_behind_a_password(fresh):
    fresh.path.mkdir(mode=0o755, parents=True)
    await up(fresh, umask=0)
    endpoints = fresh.endpoints()

    open_to_others = [each.name for each in fresh.path.iterdir() if stat.S_IMODE(each.stat().st_mode) & 0o077]
    assert open_to_others == []
    passwords = [urlsplit(url).password for url in (endpoints.postgres, endpoints.redis)]
    on_show = [" ".join(each.cmdline()) for each in survivors(fresh)] + [
        log.read_text() for log in fresh.logs.iterdir()
    ]
    assert not [text for text in on_show for password in passwords if password in text]
    listening = [c.laddr.ip for each in survivors(fresh) for c in each.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"] * 4

    with pytest.raises(asyncpg.InvalidPasswordError):
        await asyncpg.connect(endpoints.postgres, password="wrong")
    with pytest.raises(redis.AuthenticationError), redis.Redis("127.0.0.1", urlsplit(endpoints.redis).port) as cache:
        cache.ping()
    with pytest.raises(nats.errors.Error, match="Authorization"):
        await nats.connect(endpoints.nats, allow_reconnect=False)


async def test_a_revocation_survives_a_restart_of_the_broker_with_no_service_to_repeat_it(fresh):
    await up(fresh)
    async with Deployment(fresh) as deployment:
        await deployment.council(names=("ash", "birch"))
        await deployment.admin.revoke("ash")
    await kill(fresh, "up", "services", "nats")

    servers_alone = await asyncio.to_thread(Stack(fresh, services=()).__enter__)
    try:
        async with ayenay.connect(deployment.url, fresh.credentials("birch")) as birch:
            assert birch.link.nats.is_connected
        with refused("revoked"):
            await ayenay.connect(deployment.url, fresh.credentials("ash"))
    finally:
        servers_alone.__exit__()


@pytest.mark.parametrize("detach", [[], ["--detach"]])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), ("log_levle = 'debug'", "log_levle"), ("log_level = 'loud'", "loud"), ("= 1", "line 1")],
)
async def test_a_bad_config_is_named_and_nothing_starts(fresh, tmp_path, content, cause, detach):
    config = tmp_path / "ayenay.toml"
    if content:
        config.write_text(content)

    failed = await cli(fresh, "up", "--config", config, *detach)

    assert failed.code == 1
    assert str(config) in failed.err and cause in failed.err
    assert not fresh.path.exists()


async def test_a_config_reaches_the_services_also_by_a_relative_path(fresh, tmp_path):
    (tmp_path / "ayenay.toml").write_text("log_level = 'error'")
    await up(fresh, "--config", "ayenay.toml", cwd=tmp_path)
    log = fresh.logs / "services.log"
    assert log.read_text() == ""

    (tmp_path / "ayenay.toml").write_text("log_level = 'info'")
    await kill(fresh, "services")

    async def logged():
        return "serving" in log.read_text()

    await eventually(logged)
    assert json.loads(log.read_text().splitlines()[0])["level"] == "info"
