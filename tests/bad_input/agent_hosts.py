"""For `./run test-bad-input`: bad input through MCP and the hook is answered, and never lets a tool run."""

import sys
from pathlib import Path

from ayenay.wire.entries import GrantClaimed
from ayenay_services.cli.hook.calls import PATHS, SHELLS
from ayenay_services.mcp.tools import TOOLS
from tests.bad_input.awkward import as_json, tries
from tests.bad_input.raw_host import Host

SERVICES = {"consultation": "consult", "answer": "consult"}
WRAPPED = (sys.executable, Path(__file__).parents[1] / "mcp" / "wrapped.py")


async def test_every_tool_gives_a_result_or_a_named_error(scene, logged):
    host, succeeded = await Host().start(scene.deployment, "--as", "ash"), set()
    for name, tool in TOOLS.items():
        sound = await scene.sound_values(SERVICES.get(name, "quorum"), fields := tool.__struct_fields__)
        if "digest" in fields:
            sound["digest"] = [(await scene.ash.ballot(sound["id"][0])).digest]
        for awkward in tries(name, 3 * len(fields)):
            if not await host.call(name, awkward.message(tool, sound)):
                succeeded.add(name)

    await scene.check(logged)
    assert "Traceback" not in await host.stop()
    assert len(succeeded) > len(TOOLS) / 2


async def test_the_proxy_answers_every_call_and_runs_none_without_its_votes(scene, logged, tmp_path):
    words = "proxy", "--as", "ash", "--name", "fs", "--wait", "0s", "--", *WRAPPED
    host = await Host().start(scene.deployment, *words, RUNS=tmp_path / "runs")
    for awkward in tries("proxy", 30):
        tool = awkward.anything() if awkward.one_in(4) else "write"
        arguments = awkward.anything() if awkward.one_in(4) else {awkward.text(): awkward.anything()}
        assert await host.call(tool, arguments)

    await scene.check(logged)
    assert "Traceback" not in await host.stop()
    assert await scene.ash.log(action="mcp.fs.write")
    assert not (tmp_path / "runs").exists()


async def test_the_hook_denies_whatever_has_no_votes_and_says_why(scene, logged):
    for awkward in tries("hook", 3):
        tool = awkward.choice([*SHELLS, *PATHS, "mcp__db__query"])
        given = {PATHS.get(tool, "command"): awkward.text(), "pattern": awkward.text()}
        event = {"hook_event_name": "PreToolUse", "tool_use_id": "a", "tool_name": tool, "tool_input": given}
        awkward.choice([event, given])[awkward.choice([*event, "cwd", "session_id"])] = awkward.anything()
        env = {"AYENAY_CREDS": scene.deployment.home.creds_file("ash"), "AYENAY_HOOK_WAIT": "0s"}

        ended = await scene.deployment.cli("hook", "claude-code", stdin=as_json(event), env=env)

        assert ended.code == 2 or ended.json["hookSpecificOutput"]["permissionDecision"] == "deny"
        if "hook is broken" in ended.out + ended.err:
            scene.judge("internal", ended.out + ended.err, event)

    await scene.check(logged)
    assert not await scene.deployment.events(GrantClaimed)
