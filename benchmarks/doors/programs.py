"""The doors that are processes: the command line, Claude Code's hook, the MCP server and its proxy."""

import asyncio
import secrets
import sys
from asyncio.subprocess import PIPE, Process
from typing import Any, Self

import msgspec

from ayenay_services.cli.hook import host_settings, process
from ayenay_services.local.stack import AYENAY
from benchmarks.doors.cases import POOLED, VOTED
from benchmarks.doors.clients import Args, Door
from benchmarks.doors.features import QUESTION
from benchmarks.doors.floors import Needs
from benchmarks.doors.interventions import FREEZE_S, WHY
from benchmarks.doors.scene import CHANNEL, PERSON, WAIT_S

_LONGEST_LINE_BYTES = 64 << 20


async def _output(started: Process, given: bytes | None = None) -> bytes:
    output, complaints = await started.communicate(given)
    if started.returncode:
        raise RuntimeError(f"a process ended with {started.returncode}: {output + complaints!r}")
    return output


class Cli(Door):
    """It prints for people, which takes longer than `--json` does."""

    def adds(self, feature: str, needs: Needs) -> Needs:
        return Needs(processes=2 if feature == "claim" else 1)

    async def run(self, *words: str) -> bytes:
        command, environment = (*AYENAY, "--as", PERSON, *words), self.scene.environment
        return await _output(await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=PIPE, env=environment))

    def _args(self, args: Args) -> str:
        return f"--args=@{self.scene.file(msgspec.json.encode(args))}"

    async def decide(self, args: Args) -> object:
        return await self.run("propose", VOTED, self._args(args), f"--wait={WAIT_S}s")

    async def claim(self, id: str, args: Args) -> object:
        await self.run("claim", id, self._args(args))
        return await self.run("outcome", id, "succeeded")

    async def vote(self, id: str, _digest: str) -> object:
        return await self.run("vote", id, "approve")

    async def show(self, id: str) -> object:
        return await self.run("show", id)

    async def inbox(self) -> object:
        return await self.run("inbox")

    async def log(self, filters: Args) -> object:
        return await self.run("log", *(f"--{name}={value}" for name, value in filters.items()))

    async def apply(self, text: str) -> object:
        return await self.run("policy", "apply", self.scene.file(text.encode()))

    async def explain(self, args: Args) -> object:
        return await self.run("policy", "explain", VOTED, self._args(args))

    async def receipt(self, id: str) -> object:
        return await self.run("receipt", id)

    async def send(self, text: str) -> object:
        return await self.run("send", CHANNEL, text)

    async def consult(self, nodes: tuple[str, ...], context: str) -> object:
        file = self.scene.file(context.encode())
        return await self.run("consult", QUESTION, "--file", file, *(f"--node={node}" for node in nodes))

    async def intent(self, args: Args) -> object:
        return await self.run("intent", POOLED, self._args(args))

    async def trust(self) -> object:
        return await self.run("trust")

    async def status(self) -> object:
        return await self.run("status")

    async def members(self) -> object:
        return await self.run("member", "list")

    async def add_member(self, name: str) -> object:
        return await self.run("member", "add", name)

    async def withdraw(self, id: str) -> object:
        return await self.run("withdraw", id)

    async def appeal(self, id: str) -> object:
        return await self.run("appeal", id, "--grounds", WHY)

    async def freeze(self, pattern: str) -> object:
        return await self.run("freeze", pattern, f"--for={FREEZE_S}s")

    async def lift(self, pattern: str) -> object:
        return await self.run("freeze", pattern, "--lift")

    async def break_glass(self, id: str, _digest: str) -> object:
        return await self.run("break-glass", id, "--reason", WHY)

    async def ratify(self, id: str, _digest: str, _round: int) -> object:
        return await self.run("ratify", id)

    async def undo(self, id: str) -> object:
        return await self.run("undo", id, "done")

    async def erase(self, id: str) -> object:
        return await self.run("ledger", "erase", id, "args")

    async def issue_token(self, label: str) -> object:
        return await self.run("token", "create", "--label", label)

    async def revoke_token(self, id: str) -> object:
        return await self.run("token", "revoke", id)


class Hook(Door):
    def adds(self, feature: str, needs: Needs) -> Needs:
        return Needs(processes=2)

    async def guard(self, args: Args) -> object:
        call = {"session_id": "s", "tool_use_id": secrets.token_hex(8), "tool_name": "migrate", "tool_input": args}
        handlers = host_settings.handlers(self.scene.stack.home, process.WAIT_S)
        said = b""
        for name in (process.BEFORE, process.SUCCEEDED):
            hook = await asyncio.create_subprocess_shell(
                handlers[name]["command"], stdin=PIPE, stdout=PIPE, stderr=PIPE
            )
            said += await _output(hook, msgspec.json.encode(call | {"hook_event_name": name}))
        return said


class _Host(Door):
    """JSON-RPC over a process that stays, as an MCP host has it."""

    words: tuple[str, ...] = ()

    def adds(self, feature: str, needs: Needs) -> Needs:
        return Needs(trips=0.5, passed=min(needs.passed, 1))

    async def open(self) -> Self:
        command = *AYENAY, "mcp", "--as", PERSON, "--allow-human", *self.words
        server = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, env=self.scene.environment, limit=_LONGEST_LINE_BYTES
        )
        if not (server.stdin and server.stdout):
            raise RuntimeError("the server has no pipes")
        self._to, self._from = server.stdin, server.stdout
        self.scene.exits.push_async_callback(server.wait)
        self.scene.exits.callback(self._to.close)
        host = {"name": "bench", "version": "1"}
        await self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=host)
        self._to.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        return self

    async def _ask(self, method: str, **params: Any) -> Any:
        request = {"jsonrpc": "2.0", "id": secrets.token_hex(4), "method": method, "params": params}
        self._to.write(msgspec.json.encode(request) + b"\n")
        reply = msgspec.json.decode(await self._from.readline())
        if "result" not in reply or reply["result"].get("isError"):
            raise RuntimeError(f"{method} was answered with {reply}")
        return reply["result"]

    async def _tool(self, name: str, /, **arguments: Any) -> Any:
        return (await self._ask("tools/call", name=name, arguments=arguments))["structuredContent"]


class Mcp(_Host):
    """No tool waits, so it looks again at once."""

    def adds(self, feature: str, needs: Needs) -> Needs:
        """Its inbox holds questions too."""
        return super().adds(feature, needs) + (Needs(trips=1, reads=1) if feature == "inbox" else Needs())

    async def decide(self, args: Args) -> object:
        told = await self._tool("propose", action=VOTED, args=args)
        while told["decision"]["state"] == "pending":
            told = await self._tool("decision", id=told["decision"]["id"])
        return told

    async def claim(self, id: str, args: Args) -> object:
        await self._tool("claim", id=id, args=args)
        return await self._tool("outcome", id=id, outcome="succeeded")

    async def vote(self, id: str, digest: str, round: int = 1) -> object:
        return await self._tool("vote", id=id, digest=digest, round=round, vote="approve")

    async def show(self, id: str) -> object:
        return await self._tool("decision", id=id)

    async def inbox(self) -> object:
        return await self._tool("inbox")

    async def send(self, text: str) -> object:
        return await self._tool("send", channel=CHANNEL, text=text)

    async def consult(self, nodes: tuple[str, ...], context: str) -> object:
        heard = await self._tool("consult", question=QUESTION, nodes=nodes, context=context)
        while heard["consultation"]["stage"] not in ("done", "failed"):
            heard = await self._tool("consultation", id=heard["consultation"]["id"])
        return heard

    async def withdraw(self, id: str) -> object:
        return await self._tool("withdraw", id=id)

    async def ratify(self, id: str, digest: str, round: int) -> object:
        return await self.vote(id, digest, round)


class Proxy(_Host):
    words = "proxy", "--name=db", f"--wait={WAIT_S}s", "--", sys.executable, "-m", f"{__package__}.upstream"

    def adds(self, feature: str, needs: Needs) -> Needs:
        return Needs(trips=1, passed=2)

    async def guard(self, args: Args) -> object:
        return await self._tool("migrate", **args)
