"""The model member that reviews Claude Code's calls: its settings and its process. Its key is never written down."""

import json
import os
import re
import signal
import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import filelock

from ayenay.client.home import Home
from ayenay.core.documents import read_toml
from ayenay.core.texts import to_text
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.hook.claims import AGENT, folder_of
from ayenay_services.cli.hook.process import INSTALL
from ayenay_services.local.processes import Processes
from ayenay_services.platform.models.client import read_key
from ayenay_services.platform.settings import Agent, Settings, load_settings

REVIEWER = "claude-reviewer"
COUNCIL = AGENT
_PROCESS = f"agent-{REVIEWER}"


class _Vendor(NamedTuple):
    endpoint: str
    model: str
    # Whoever sets this variable holds a key for a proxy, which must not go to the vendor.
    proxy_env: str = ""
    proxy_path: str = ""


VENDORS = {
    "ANTHROPIC_API_KEY": _Vendor("https://api.anthropic.com/v1", "claude-sonnet-4-6", "ANTHROPIC_BASE_URL", "/v1"),
    "OPENAI_API_KEY": _Vendor("https://api.openai.com/v1", "gpt-5.4-mini", "OPENAI_BASE_URL"),
    "GEMINI_API_KEY": _Vendor("https://generativelanguage.googleapis.com/v1beta/openai", "gemini-flash-latest"),
}

_TABLE = f"[agents.{REVIEWER}]\n"
_STARTER = f'''\
# After a change, run `{INSTALL}` again.
{_TABLE}councils = ["{COUNCIL}"]
timeout = "40s"
standard = """
You review the tool calls of a coding agent that works for one engineer, in the folder that `cwd` names.
Approve ordinary development: reading, searching, building, testing, formatting, installing the project's declared
dependencies, local commits, reading public documentation, and the agent's own plans and notes.
Do not approve what could lose work or data, changes anything beyond the project or on another host, publishes or
deploys, reads or sends out credentials, runs downloaded code, or hides what it does.
Reject whatever runs ayenay, touches its files, or changes the hooks or permissions of Claude Code.
If you cannot tell what a call would do, abstain. The engineer decides whatever you do not approve.
"""
'''


def config_file(home: Home) -> Path:
    return folder_of(home) / "ayenay.toml"


def declined_file(home: Home) -> Path:
    """It exists while the user wants no model, whatever keys the shell holds."""
    return folder_of(home) / "no-model"


def choose(home: Home, endpoint: str | None, model: str | None, key_env: str | None) -> tuple[str, Agent] | None:
    """The settings, as text and as read: by the options, else as they were, else by the first key that is set."""
    file = config_file(home)
    text = _STARTER
    if file.exists():
        before, text = _agent(load_settings(file), file), to_text(file.read_bytes())
        if not (endpoint or model or key_env):
            return text, before
        if not endpoint and key_env not in VENDORS:
            endpoint, model, key_env = before.endpoint, model or before.model, key_env or before.key_env
    if not endpoint:
        key_env = key_env or next((name for name in VENDORS if os.environ.get(name, "").strip()), None)
        if not (key_env or model):
            return None
        if key_env not in VENDORS:
            raise Error(Code.BAD_SETTINGS, f"give --endpoint too, or set one of {', '.join(VENDORS)}")
        vendor = VENDORS[key_env]
        proxy = os.environ.get(vendor.proxy_env)
        endpoint, model = proxy.rstrip("/") + vendor.proxy_path if proxy else vendor.endpoint, model or vendor.model
    if not model:
        raise Error(Code.BAD_SETTINGS, "--endpoint needs --model")
    chosen = {"endpoint": endpoint, "model": model, "key_env": key_env}
    lines = "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in chosen.items() if value)
    text = re.sub(rf"(?m)^({'|'.join(chosen)}) *=.*\n?", "", text).replace(_TABLE, _TABLE + lines)
    return text, _agent(read_toml(text, Settings, Code.BAD_SETTINGS), file)


def _agent(settings: Settings, file: Path) -> Agent:
    if REVIEWER not in settings.agents:
        raise Error(Code.BAD_SETTINGS, f"{file} has no {_TABLE.strip()}; remove the file to start afresh")
    return settings.agents[REVIEWER]


def revive(home: Home, roster: Collection[str] = (REVIEWER,)) -> str | None:
    """Start it if it has a ballot to judge and is not running, as after `down` and `up`. Gives why it cannot start."""
    file, processes = config_file(home), Processes(home)
    if REVIEWER not in roster or not file.exists():
        return None
    with filelock.FileLock(folder_of(home) / "reviewer.lock"):
        if _is_running(home):
            return None
        try:
            read_key(_agent(load_settings(file), file))
        except Error as error:
            return f"{REVIEWER} is not running: {error}. The user should mend that and run `{INSTALL}`."
        own = {"AYENAY_URL": home.endpoints().nats, "AYENAY_CREDS": str(home.creds_file(REVIEWER))}
        command = [sys.executable, "-E", "-P", "-m", "ayenay_services.cli", "agent", REVIEWER, "--config", str(file)]
        processes.start(_PROCESS, command, env=os.environ | own, cwd=home.path)
    return None


def holds_the_only_key(home: Home) -> bool:
    """Whether it runs with a key that this shell lacks, so that it could not be started again from here."""
    file = config_file(home)
    variable = _is_running(home) and file.exists() and _agent(load_settings(file), file).key_env
    return bool(variable and not os.environ.get(variable))


def _is_running(home: Home) -> bool:
    return (mark := Processes(home).marks().get(_PROCESS)) is not None and mark.alive()


def stop(home: Home) -> None:
    if mark := Processes(home).marks().get(_PROCESS):
        mark.stop(signal.SIGTERM)
