"""Every command that a member types, with awkward words, ends in a result or in one error that names its cause."""

import asyncio
import json
import os

import click
import pytest
from click.testing import CliRunner

from ayenay_services.cli.main import cli
from tests.bad_input.awkward import NUMBERS, TIMES, as_json, tries

pytestmark = pytest.mark.slow

# They start or stop servers, reach other machines, or run until they are stopped.
OPERATING = {
    *("demo", "up", "down", "serve", "agent", "mcp", "hook", "run", "doctor", "init", "migrate", "observer"),
    *("backup", "restore", "recover", "witness", "rotate-key", "asyncapi"),
}
FIXED = {"--wait": ["--wait=0s"], "--follow": ["--no-follow"], "--node": ["--node=ash", "--node=birch"]}
FIXED |= {flag: [] for flag in ("--url", "--as", "--json", "--config")}
SERVICES = {"consultation": "consult", "answer": "consult", "intents": "intent", "held": "tone", "token": "gateway"}
DURATIONS = ["1s", "0s", "0.000000001ms", "366d", "367d", "999999999d", "٣s"]


def commands(group=cli, path=()):
    for name in group.list_commands(None):
        if name not in OPERATING:
            command = group.get_command(None, name)
            is_group = isinstance(command, click.Group)
            yield from commands(command, (*path, name)) if is_group else [((*path, name), command)]


def word_for(awkward, parameter, sound):
    name, kind = parameter.name, parameter.type
    if isinstance(kind, click.Choice):
        return awkward.choice([getattr(each, "value", each) for each in kind.choices])
    if name in ("args", "facts", "undo"):
        value = {"a": awkward.anything()}
        return as_json({"action": awkward.text(), "args": value} if name == "undo" else value).decode()
    if name in sound and isinstance(sound[name][0], str) and not awkward.one_in(4):
        return awkward.choice(sound[name])
    if kind.name == "text" or awkward.one_in(5):
        return awkward.text()
    return str(awkward.choice({"duration": DURATIONS, "review_date": TIMES + DURATIONS}.get(kind.name, NUMBERS)))


def words_for(awkward, command, sound):
    options, arguments = [], []
    for parameter in command.params:
        flag = parameter.opts[0]
        if isinstance(parameter, click.Argument):
            arguments.append(word_for(awkward, parameter, sound))
        elif flag in FIXED:
            options += FIXED[flag]
        elif parameter.required or awkward.one_in(2 + len(command.params) // 4):
            options.append(flag if parameter.is_flag else f"{flag}={word_for(awkward, parameter, sound)}")
    # No process can be given a NUL.
    return [word.replace("\0", "") for word in (*options, "--", *arguments)]


async def test_every_command_gives_a_result_or_a_named_error(scene, gateway, logged, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AYENAY_", "OTEL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AYENAY_HOME", str(scene.deployment.home.path))
    monkeypatch.chdir(tmp_path)
    succeeded = set()
    for path, command in (every := list(commands())):
        names = [parameter.name for parameter in command.params]
        sound = await scene.sound_values(SERVICES.get(path[0], "quorum"), names)
        for awkward in tries(path, len(names) // 2):
            words = [*path, *words_for(awkward, command, sound)]
            words = [*awkward.choice([[], ["--as=ash"]]), *awkward.choice([[], ["--json"]]), *words]
            ended = await asyncio.to_thread(CliRunner().invoke, cli, words, standalone_mode=False)
            if ended.exception:
                if not isinstance(ended.exception, click.UsageError):
                    scene.judge("internal", repr(ended.exception), words)
            elif "--json" in words and ended.stdout.startswith('{"error"'):
                error = json.loads(ended.stdout)["error"]
                scene.judge(error["code"], error["message"], words)
            elif ended.stderr.endswith(("[internal]\n", "[unavailable]\n")):
                scene.judge("internal", ended.stderr, words)
            elif not ended.return_value:
                succeeded.add(path)

    await scene.check(logged)
    assert len(succeeded) > len(every) / 3
