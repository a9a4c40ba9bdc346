"""The host of an `ayenay mcp` process."""

import asyncio
import json
import re

from mcp import types

from tests.bad_input.awkward import as_json
from tests.support.deployment import start_cli

_CALLERS_FAULT = (types.PARSE_ERROR, types.INVALID_REQUEST, types.INVALID_PARAMS)
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}


class Host:
    """It writes the lines itself, since the official client would not send most of them."""

    async def start(self, deployment, *words, **env):
        self.process = await start_cli(deployment.home, "mcp", *words, env=env, limit=2**26)
        deployment.exits.push_async_callback(self.stop)
        self.sent = 0
        assert "result" in await self.ask("initialize", HELLO)
        self.process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        return self

    async def ask(self, method, params):
        self.sent += 1
        self.process.stdin.write(
            as_json({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}) + b"\n"
        )
        try:
            reply = json.loads(await asyncio.wait_for(self.process.stdout.readline(), 60), parse_int=str)
        except TimeoutError:
            raise AssertionError(f"no answer to {params!a:.600}") from None
        assert reply["id"] in (str(self.sent), None)
        return reply

    async def call(self, tool, arguments):
        """The text of its refusal, or None if it went through."""
        reply = await self.ask("tools/call", {"name": tool, "arguments": arguments})
        if error := reply.get("error"):
            assert int(error["code"]) in _CALLERS_FAULT, f"{error} <- {arguments!a:.600}"
            return error["message"]
        text = reply["result"]["content"][0]["text"]
        assert not re.search(r"\[(internal|unavailable)\]", text), f"{text} <- {arguments!a:.600}"
        return text if reply["result"].get("isError") else None

    async def stop(self):
        """What it has logged."""
        return (await self.process.communicate(b""))[1].decode() if self.process.returncode is None else ""
