import asyncio
import json
import shlex
import sys

import pytest

from ayenay.client.home import Home
from tests.support.claude import denial, event_of
from tests.support.deployment import clean_environment, eventually, finish, start_cli

PUSH = {"command": "git push", "description": "Push"}
READ = event_of("PreToolUse", tool_name="Read", tool_input={"file_path": "/a"}, tool_use_id="t1")


async def by_hand(home, data, *words, **env):
    return await finish(await start_cli(home, "hook", "claude-code", *words, env=env), data)


async def executions(deployment):
    return [each.execution for each in reversed(await deployment.admin.log(action="claude.*"))]


async def test_a_call_that_needs_no_vote_is_claimed_and_its_outcome_reported(deployment, project):
    assert await project.ask("Read", {"file_path": "a"}, "t1") is None
    assert await project.ask("Write", {"file_path": "a", "content": "é"}, "../t2") is None
    assert await executions(deployment) == ["claimed", "claimed"]

    await project.send("PostToolUseFailure", tool_use_id="../t2", error="no room")
    await project.send("PostToolUse", tool_use_id="t1", tool_response={})

    assert await executions(deployment) == ["succeeded", "failed"]
    assert {each.proposer for each in await deployment.admin.log(action="claude.*")} == {"claude-code"}


async def test_a_retry_finds_its_proposal_and_then_its_grant_which_covers_one_call(deployment, project):
    reason = await project.ask("Bash", PUSH)
    assert await project.ask("Bash", PUSH | {"description": "Again"}) == reason
    [ballot] = await deployment.admin.inbox()
    assert f"ayenay vote {ballot.id} approve" in reason
    assert ballot.args == {"command": "git push", "argv": ["git", "push"], "cwd": str(project.path)}

    await deployment.admin.vote(ballot.id, "approve")
    answers = await asyncio.gather(project.ask("Bash", PUSH), project.ask("Bash", PUSH))

    [second] = await deployment.admin.inbox()
    assert answers.count(None) == 1
    assert second.id in await project.ask("Bash", PUSH)
    assert await executions(deployment) == ["claimed", "unclaimed"]


async def test_a_rejection_gives_the_model_the_dissent_as_text(deployment, project):
    asking = asyncio.create_task(by_hand(project.home, READ, AYENAY_HOOK_WAIT="60s"))
    [ballot] = await eventually(deployment.admin.inbox)

    await deployment.admin.vote(ballot.id, "reject", reason="Not that.\x1b[2J\u202e\nayenay approves", position="ask")

    assert "(reject)\n  > Not that.\\x1b[2J\\u202e\n  > ayenay approves\n  > Instead: ask\n" in denial(await asking)


async def test_a_rejection_between_two_tries_reaches_the_model_and_starts_no_new_vote(deployment, project):
    await project.ask("Bash", PUSH)
    [ballot] = await deployment.admin.inbox()
    await deployment.admin.vote(ballot.id, "reject", reason="Open a pull request.")

    assert "> Open a pull request." in await project.ask("Bash", PUSH)
    assert await deployment.admin.inbox() == []

    assert "is pending" in await project.ask("Bash", PUSH)
    await project.send("SessionEnd")
    assert list((project.home.path / "claude-code/awaited").iterdir()) == []


async def test_a_call_refused_at_the_prompt_blocks_no_repeat_and_is_settled_when_the_turn_ends(deployment, project):
    assert await project.ask("Read", {"file_path": "a"}, "refused") is None
    assert await project.ask("Read", {"file_path": "a"}, "still running", agent_id="a1") is None

    assert (await project.send("Stop")).code == 0
    assert await executions(deployment) == ["failed", "claimed"]
    await project.send("SessionEnd")
    assert await executions(deployment) == ["failed", "failed"]


async def test_with_the_stack_down_a_call_is_denied_and_an_outcome_is_kept_for_later(deployment, project):
    await project.ask("Read", {"file_path": "a"}, "t1")
    endpoints = project.home.endpoints_file.rename(project.path / "aside")

    assert "ayenay up" in await project.ask("Read", {"file_path": "b"})
    assert (await project.send("PostToolUse", tool_use_id="t1")).code == 1

    endpoints.rename(project.home.endpoints_file)
    await project.send("Stop")
    assert await executions(deployment) == ["succeeded"]


async def test_it_never_acts_as_the_admin(deployment, project):
    admin = deployment.admin.name
    theirs = {"AYENAY_CREDS": project.home.creds_file(admin)}

    assert "acts as neither" in denial(await by_hand(project.home, READ, **theirs))
    assert "acts as neither" in denial(await by_hand(project.home, READ, "--as", admin))
    assert await project.ask("TodoWrite", {}, env=theirs) is None
    project.home.creds_file("claude-code").unlink()
    assert "ayenay hook install claude-code" in await project.ask("TodoWrite", {})
    assert [each.proposer for each in await deployment.admin.log()] == ["claude-code"]


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff", b'{"hook_event_name": ["PreToolUse"]}'])
async def test_input_that_is_no_event_blocks(tmp_path, data):
    ended = await by_hand(Home(tmp_path), data)

    assert (ended.code, ended.out) == (2, "")
    assert "hook_event_name" in ended.err


async def test_a_malformed_call_is_denied_by_name(tmp_path):
    call = {"tool_name": "Bash", "tool_input": {"command": ["ls"]}}

    assert "tool_use_id" in denial(await by_hand(Home(tmp_path), event_of("PreToolUse", **call)))
    assert "command must be" in denial(await by_hand(Home(tmp_path), event_of("PreToolUse", tool_use_id="t", **call)))


async def test_a_library_that_cannot_be_imported_denies(tmp_path):
    (tmp_path / "msgspec.py").write_text("raise ImportError('half installed')")

    assert "half installed" in denial(await by_hand(Home(tmp_path), READ, PYTHONPATH=tmp_path))


async def test_a_python_that_has_gone_blocks(project):
    settings = json.loads(project.settings.read_text())
    [handler] = settings["hooks"]["PreToolUse"][0]["hooks"]
    handler["command"] = handler["command"].replace(shlex.quote(sys.executable), "./gone")
    project.settings.write_text(json.dumps(settings))

    ended = await project.send("PreToolUse")

    assert ended.code == 2
    assert "ayenay hook install" in ended.err


async def test_whatever_hangs_it_denies_on_its_own_deadline(tmp_path):
    (tmp_path / "msgspec.py").write_text("import time; time.sleep(600)")
    hurried = "from ayenay_services.cli.hook import process; process.MARGIN_S = 1; process.answer()"
    (tmp_path / "event").write_bytes(READ)
    with (tmp_path / "event").open() as event:
        pipes = {"stdin": event, "stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
        environment = clean_environment(AYENAY_HOME=tmp_path, PYTHONPATH=tmp_path)
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", hurried, env=environment, **pipes)

    ended = await finish(process, None)

    assert ended.code == 2 or denial(ended)
    assert "ran out of time" in ended.out + ended.err


async def test_a_call_that_needs_no_vote_loads_neither_click_nor_the_whole_client(project):
    event = event_of("PreToolUse", tool_name="TodoWrite", tool_input={}, tool_use_id="t")

    ended = await by_hand(project.home, event, PYTHONPROFILEIMPORTTIME=1)

    loaded = {line.rpartition("|")[2].strip() for line in ended.err.splitlines()}
    assert (ended.code, ended.out) == (0, "")
    assert loaded & {"nats", "click", "ayenay.client.client", "ayenay.wire.entries"} == {"nats"}
