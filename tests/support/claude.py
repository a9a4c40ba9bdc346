"""Claude Code's side of the hook protocol: it reads a project's settings, and runs each command through a shell."""

import asyncio
import json
import secrets
from dataclasses import dataclass
from pathlib import Path

from ayenay.client.home import Home
from ayenay_services.cli.hook.reviewer import VENDORS
from tests.support.deployment import clean_environment, cli, finish


@dataclass
class Project:
    home: Home
    path: Path

    @property
    def settings(self):
        return self.path / ".claude" / "settings.local.json"

    @property
    def variables(self):
        """Never the developer's own settings, or a key that would lead to a vendor."""
        theirs = [*VENDORS, *filter(None, (vendor.proxy_env for vendor in VENDORS.values()))]
        return dict.fromkeys(theirs, "") | {"CLAUDE_CONFIG_DIR": self.path.parent / "claude-config"}

    async def hook(self, verb, *words, **env):
        self.path.mkdir(parents=True, exist_ok=True)
        return await cli(self.home, "hook", verb, "claude-code", *words, env=self.variables | env, cwd=self.path)

    async def install(self, *words, **env):
        ended = await self.hook("install", "--json", *words, **env)
        assert ended.code == 0, ended
        return ended.json

    async def send(self, event, env=None, **fields):
        [group] = json.loads(self.settings.read_text())["hooks"][event]
        process = await asyncio.create_subprocess_shell(
            group["hooks"][0]["command"],
            env=clean_environment(**self.variables | (env or {})),
            cwd=self.path,
            **dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE),
        )
        return await finish(process, event_of(event, cwd=str(self.path), **fields))

    async def ask(self, tool, tool_input, id=None, env=None, **fields):
        """The reason for a denial, or None if the call may run."""
        call = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": id or secrets.token_hex(8)}
        return denial(await self.send("PreToolUse", env, **call, **fields))


def event_of(name, **fields):
    return json.dumps({"session_id": "s1", "hook_event_name": name, "permission_mode": "default", **fields}).encode()


def denial(ended):
    assert (ended.code, ended.err) == (0, ""), ended
    if not ended.out:
        return None
    assert ended.json["hookSpecificOutput"]["permissionDecision"] == "deny"
    return ended.json["hookSpecificOutput"]["permissionDecisionReason"]
