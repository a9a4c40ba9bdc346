import asyncio
import json
import re
import sys
from pathlib import Path

import pytest

from ayenay.client.home import Home
from ayenay.wire.entries import OutcomeReported
from tests.support.deployment import clean_environment, eventually, start_cli
from tests.support.hosts import error_of, host
from tests.support.journals import skip

WRAPPED = (sys.executable, Path(__file__).with_name("wrapped.py"))
POLICY = """
[councils.default]

[[rules]]
action = "mcp.fs.write"

[[rules]]
action = "mcp.fs.hang"
when = [{ arg = "reading", equals = true }]
read_only = true

[[rules]]
action = "mcp.fs.*"
procedure = "none"
"""


class Scene:
    def __init__(self, deployment, runs):
        self.deployment, self._runs = deployment, runs
        runs.touch()
        self.env = {"RUNS": runs, "AYENAY_CREDS": deployment.home.creds_file("bot"), "TOKEN": "Bearer sesame"}

    def runs(self):
        return [tuple(json.loads(line)) for line in self._runs.read_text().splitlines()]

    async def host(self, transport, **options):
        server = ("--", *WRAPPED)
        if transport == "http":
            self.server = await asyncio.create_subprocess_exec(
                *WRAPPED, "http", env=clean_environment(RUNS=self._runs), stdout=asyncio.subprocess.PIPE
            )
            self.deployment.exits.push_async_callback(self._stop)
            server = ("--header", "Authorization=TOKEN", (await self.server.stdout.readline()).decode().strip())
        return host(self.deployment.home, "proxy", "--name", "fs", "--wait", "0s", *server, env=self.env, **options)

    async def ended(self, execution, count):
        async def found():
            decisions = await self.bot.log(execution=execution)
            return len(decisions) == count and decisions

        return await eventually(found)

    async def _stop(self):
        if self.server.returncode is None:
            self.server.kill()
        await self.server.wait()


@pytest.fixture
async def scene(deployment, tmp_path):
    scene = Scene(deployment, tmp_path / "runs")
    scene.ash, scene.bot = await deployment.member("ash", "default"), await deployment.member("bot")
    await deployment.admin.apply_policy(POLICY)
    return scene


async def waiting_on(model, **arguments):
    return re.search(r"Waiting on a vote: (\w+)", await error_of(model, "write", **arguments))[1]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_call_waits_for_its_vote_and_runs_once_and_the_rest_passes_through(scene, transport, mode):
    args, progress = {"region": "é", "rows": 2**70}, []

    async def note(*step):
        progress.append(step[:2])

    async with await scene.host(transport, mode=mode) as model:
        first = await model.list_tools()
        assert (await model.list_tools(cursor=first.next_cursor)).tools[-1].name == "odd name"
        assert (await model.read_resource("note://1")).contents[0].text == "a note"
        assert (await model.get_prompt("greet")).description == "greet"

        id = await waiting_on(model, **args)
        assert await waiting_on(model, **args) == id
        other = await waiting_on(model, region="prod")
        await scene.ash.vote(id, "approve")
        await scene.ash.vote(other, "reject", reason="not in prod")
        assert "> not in prod" in await error_of(model, "write", region="prod")
        results = await asyncio.gather(*(model.call_tool("write", args, progress_callback=note) for _ in range(3)))
        assert sorted(result.is_error for result in results) == [False, True, True]

        assert await error_of(model, "fail") == "done"
        assert "no tool named exactly" in await error_of(model, "Write")
        await model.call_tool("odd name", {})
        seen = json.loads((await model.call_tool("look", {})).content[0].text)
        succeeded, [failed] = await scene.ended("succeeded", 3), await scene.ended("failed", 1)

    assert scene.runs() == [("write", args), ("fail", {}), ("odd name", {}), ("look", {})]
    assert [each.action for each in succeeded] == ["mcp.fs.look", "mcp.fs.odd+20name", "mcp.fs.write"]
    assert (succeeded[-1].args, failed.action, progress) == (args, "mcp.fs.fail", [(1, 2)])
    assert seen["authorization" if transport == "http" else "TOKEN"] == "Bearer sesame"
    assert not [name for name in seen if name.upper().startswith("AYENAY")]


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_cancelled_call_and_a_lost_server_leave_the_outcome_unknown(scene, transport):
    async def cancelled(**arguments):
        async def started():
            return len(scene.runs()) > before

        before, call = len(scene.runs()), asyncio.create_task(model.call_tool("hang", arguments))
        await eventually(started)
        call.cancel()
        await asyncio.gather(call, return_exceptions=True)

    async with await scene.host(transport) as model:
        await cancelled(reading=False)
        assert "already claimed" in await error_of(model, "hang", reading=False)
        for _ in range(2):
            await cancelled(reading=True)
        assert "may have taken effect" in await error_of(model, "die")
        assert await scene.deployment.events(OutcomeReported) == []
        await skip(scene.deployment, seconds=60)
        await scene.ended("unknown", 4)

    assert [name for name, _ in scene.runs()] == ["hang", "hang", "hang", "die"]


async def test_a_tool_that_asks_for_input_is_one_run_and_list_changes_reach_the_host(scene):
    async with await scene.host("http") as model:
        assert not (await model.call_tool("confirm", {})).is_error
        await scene.ended("succeeded", 1)
        assert len(await scene.bot.log()) == 1

        await scene.ash.vote(await waiting_on(model), "approve")
        async with model.listen(tools_list_changed=True) as changes:
            await model.call_tool("write", {})
            assert type(await anext(aiter(changes))).__name__ == "ToolsListChanged"

        await model.call_tool("read", {})
        await scene.ended("succeeded", 3)
        await scene._stop()
        with pytest.raises(Exception, match="ConnectError"):
            await model.call_tool("read", {})
        assert (await scene.ended("failed", 1))[0].outcome_detail == "the server could not be reached"


async def test_without_ayenay_no_call_reaches_the_server_however_it_is_spelt(tmp_path):
    runs = tmp_path / "runs"
    proxy = await start_cli(Home(tmp_path), "mcp", "proxy", "--as", "bot", "--", *WRAPPED, env={"RUNS": runs})

    async def send(**message):
        proxy.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        return json.loads(await proxy.stdout.readline()) if "id" in message else None

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    await send(id=1, method="initialize", params=hello)
    await send(method="notifications/initialized")
    await send(method="tools/call", params={"name": "read"})
    unknown = await send(id=2, method="Tools/Call", params={"name": "read"})
    malformed = await send(id=3, method="tools/call", params={"name": "read", "arguments": [1]})
    denied = await send(id=4, method="tools/call", params={"name": "read"})
    proxy.stdin.close()

    assert (await proxy.stdout.read(), await proxy.wait(), runs.exists()) == (b"", 0, False)
    assert "does not pass on" in unknown["error"]["message"]
    assert "[malformed]" in malformed["result"]["content"][0]["text"]
    assert "there is no local stack" in denied["result"]["content"][0]["text"]
