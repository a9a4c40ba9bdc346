"""Each example does what its README says, as the commands that the README gives."""

import asyncio
import os
import re
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ayenay.client.home import Home
from ayenay.core.policy.dead_rules import dead_rules
from ayenay.core.policy.document import parse_policy
from tests.support.deployment import clean_environment
from tests.support.stacks import stopped_afterwards

TRIAD = Path(__file__).parents[1] / "examples" / "triad"
CHAMBER = TRIAD.with_name("chamber")
POLICY = (TRIAD / "policy.toml").read_text("utf-8")


def test_the_triads_policy_is_as_patient_as_its_readme_says():
    policy = parse_policy(POLICY)
    council, health = policy.councils["triad"], policy.councils["triad"].health

    assert (health.failures, health.degrade_after, health.idle_for, health.matching_revisions) == (3, 600, 7200, True)
    assert council.ratification.window == 24 * 3600
    assert all(policy.classes.silence_ratifies(name) for name in ("routine", "consensus", "emergency"))
    assert list(dead_rules(policy)) == []


async def follow_the_readme(folder):
    """What the commands print. It goes to a file, since a pipe would stay open for as long as any agent lives."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.DOTALL))
    env = clean_environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", COLUMNS=200)
    transcript = folder / "transcript"
    with transcript.open("wb") as out:
        shell = await asyncio.create_subprocess_exec(
            "sh", "-ec", script, cwd=folder, env=env, stdout=out, stderr=out, start_new_session=True
        )
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(shell.wait(), 150)
        assert shell.returncode == 0, transcript.read_text("utf-8")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        await shell.wait()
    return transcript.read_text("utf-8")


@pytest.mark.slow
async def test_the_triads_walk_through_ends_with_the_rejected_change_undone(tmp_path):
    folder = shutil.copytree(TRIAD, tmp_path / "triad", ignore=shutil.ignore_patterns("home", "files"))
    hurried = re.sub(r'(probe_every|restore_after) = "\w+"', r'\1 = "1s"', POLICY)
    (folder / "policy.toml").write_text(hurried, "utf-8")

    async with stopped_afterwards(Home(folder / "home")):
        shown = await follow_the_readme(folder)

    assert {file.name: file.read_text() for file in (folder / "files").iterdir()} == {
        "runbook.md": "Restart the queue first.",
        "queue.conf": "workers = 4",
    }
    for words in (
        "write draft.md: approved, succeeded",
        "triad is degraded. Missing: birch, cedar.",
        "write runbook.md: provisional, succeeded",
        "write app.conf: provisional, succeeded",
        "repair queue.conf: provisional, succeeded",
        "ash has 18 left",
        "delete draft.md: approved, succeeded",
        "was rejected, and is undone: app.conf",
    ):
        assert words in shown
    assert "Traceback" not in shown


@pytest.mark.slow
async def test_the_chambers_members_change_their_minds_both_ways_and_amend_their_charter(tmp_path):
    folder = shutil.copytree(CHAMBER, tmp_path / "chamber", ignore=shutil.ignore_patterns("home"))

    async with stopped_afterwards(Home(folder / "home")):
        shown = await follow_the_readme(folder)

    for words in (
        "approved in round 2 by ash, birch, cedar, elm",
        "birch from reject to approve in round 2",
        "| Go to 3 first.",
        "upheld on appeal",
        "rejected in round 2 by ash, birch, elm",
        "elm from approve to reject in round 2",
        "exit 3",
        "Policy version 2 is in force.",
        "nobody objected within the window",
    ):
        assert words in shown
    assert "Traceback" not in shown and "warning" not in shown
