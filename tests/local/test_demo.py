"""`ayenay demo`, which brings its own stack."""

import os
import signal

import pytest

from tests.support.deployment import cli, eventually, finish, start_cli
from tests.support.stacks import heed_ctrl_c, survivors


@pytest.fixture
def temporary(fresh, tmp_path):
    """The folder for temporary files. The demo must leave nothing there, and must leave the user's home alone."""
    folder = tmp_path / "tmp"
    folder.mkdir()
    yield folder
    assert (list(folder.iterdir()), survivors(fresh), fresh.path.exists()) == ([], [], False)


async def test_the_demo_shows_an_approval_and_a_rejection_with_its_dissent(fresh, temporary):
    shown = await cli(fresh, "demo", env={"TMPDIR": temporary})

    assert shown.code == 0
    for words in ("approved, succeeded", "build.log is gone.", "reject by backups", "| There is no backup of"):
        assert words in shown.out
    assert "overturned on appeal" in shown.out
    assert "Their dissent is kept, word for word." in shown.out
    assert "prices.csv is back in its place." in shown.out
    assert "Traceback" not in shown.err


@pytest.mark.slow
async def test_the_demo_as_json_is_one_value(fresh, temporary):
    approved, rejected, *_, outage = (await cli(fresh, "demo", "--json", env={"TMPDIR": temporary})).json["scenes"]

    assert (approved["decision"]["state"], approved["decision"]["execution"]) == ("approved", "succeeded")
    assert (rejected["decision"]["state"], rejected["decision"]["votes"][0]["vote"]) == ("rejected", "reject")
    assert (len(approved["decision"]["votes"]), approved["decision"]["failures"]) == (3, {})
    undone = outage["decision"]
    assert (undone["state"], undone["ratification"], undone["undo_state"]) == ("provisional", "rejected", "done")


async def test_ctrl_c_ends_the_demo_and_its_stack(fresh, temporary):
    process = await start_cli(fresh, "demo", env={"TMPDIR": temporary}, start_new_session=True, preexec_fn=heed_ctrl_c)

    async def starting():
        return list(temporary.glob("*/logs/redis.log"))

    await eventually(starting)
    os.killpg(process.pid, signal.SIGINT)

    assert (await finish(process)).code == 130
