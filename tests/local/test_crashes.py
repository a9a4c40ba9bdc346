"""However a stack ends, nothing stays behind that the next `up` or `down` cannot clear."""

import json
import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from ayenay_services.local.processes import Processes
from tests.support.deployment import Deployment, cli, eventually, finish, start_cli
from tests.support.stacks import heed_ctrl_c, kill, pids, survivors, up


async def in_a_terminal(home, *words):
    """Ctrl-C goes to the whole process group."""
    process = await start_cli(home, *words, start_new_session=True, preexec_fn=heed_ctrl_c)
    return process, lambda: os.killpg(process.pid, signal.SIGINT)


async def started(home, name):
    async def marked():
        return name in Processes(home).marks()

    await eventually(marked)


async def test_ctrl_c_stops_everything_cleanly_even_if_pressed_again(fresh):
    process, ctrl_c = await in_a_terminal(fresh, "up", "--json")
    assert json.loads(await process.stdout.readline())["home"] == str(fresh.path)

    ctrl_c()

    async def stopping():
        return "services" not in pids(fresh)

    await eventually(stopping)
    with suppress(ProcessLookupError):
        ctrl_c()
    ended = await finish(process)

    assert (ended.code, ended.out, ended.err) == (0, "", "")
    assert survivors(fresh) == []
    assert "database system is shut down" in (fresh.logs / "postgres.log").read_text()


@pytest.mark.parametrize("detach", [[], ["--detach"]])
@pytest.mark.slow
async def test_ctrl_c_at_any_stage_of_the_first_start_leaves_nothing_running(fresh, detach):
    # The first "postgres" is initdb.
    for stage in ("postgres", "redis", "services"):
        process, ctrl_c = await in_a_terminal(fresh, "up", "--json", *detach)
        await started(fresh, stage)
        ctrl_c()
        ended = await finish(process)

        assert (ended.code, ended.json["error"]["code"]) == (130, "interrupted")
        assert survivors(fresh) == []
    await up(fresh)


async def test_up_recovers_after_sigkill_of_the_supervisor_and_of_everything(fresh):
    await up(fresh)
    async with Deployment(fresh) as deployment:
        await deployment.council()
        asked = await deployment.admin.propose("db.migrate")

        for victims in (["up"], ["up", "services", "nats", "postgres", "redis"]):
            before = pids(fresh)
            await kill(fresh, *victims)
            check = await cli(fresh, "doctor", "--json")
            assert (check.code, check.json["checks"][0]["finding"][:15]) == (1, "not running: up")

            await up(fresh)

            assert not {each.pid for each in survivors(fresh)} & set(before.values())
            assert fresh.endpoints() == deployment.endpoints
            assert (await deployment.admin.decision(asked.id)).state == "pending"

    await kill(fresh, "up")
    assert (await cli(fresh, "down", "--json")).json == {"stopped": True}
    assert survivors(fresh) == []


@pytest.mark.slow
async def test_up_recovers_where_nobody_reaps_a_killed_postgres_and_names_lost_secrets(fresh):
    await up(fresh)
    await kill(fresh, "up", "postgres")
    lock = fresh.path / "postgres" / "data" / "postmaster.pid"
    owner = {"user": lock.stat().st_uid} if os.geteuid() == 0 else {}
    with subprocess.Popen(["true"], **owner) as zombie:
        lock.write_text(f"{zombie.pid}\n" + lock.read_text().partition("\n")[2])
        await up(fresh)
        assert psutil.Process(zombie.pid).status() == psutil.STATUS_ZOMBIE
    await cli(fresh, "down")

    root = fresh.secrets / "root.json"
    root.write_text("{")
    assert f"{root} is damaged" in (await cli(fresh, "up", "--detach")).err
    root.unlink()
    assert f"{root} is missing" in (await cli(fresh, "up", "--detach")).err
    assert survivors(fresh) == []


async def test_down_spares_a_stranger_that_has_been_given_a_recorded_process_id(fresh):
    fresh.path.mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        mark = {"pid": stranger.pid, "started_s": 1.0}
        (fresh.path / "processes.json").write_text(json.dumps({"up": mark, "nats": mark}))

        assert (await cli(fresh, "down", "--json")).json == {"stopped": False}
        assert stranger.poll() is None
