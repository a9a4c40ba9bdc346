"""Whatever is typed, the answer is one error that names the cause, and the promised exit code."""

import os
from pathlib import Path

import pytest

from ayenay.client.home import Home
from ayenay.wire.entries import ProposalOpened
from ayenay_services.cli.main import COMMANDS
from tests.support.deployment import cli

NOT_UTF8 = os.fsdecode(b"\xff")
REFUSALS = [
    (["propose", "a", "--args", "{"], "malformed", "--args"),
    (["propose", "a", "--args", "[]"], "malformed", "JSON object"),
    (["propose", "a", "--args", '{"a":' * 5000], "too_deep", "32 levels"),
    (["propose", "a", "--args", "@/dev/zero"], "too_large", "/dev/zero"),
    (["propose", "a", "--args", f"@{NOT_UTF8}"], "not_found", "cannot read"),
    (["propose", "a", "--undo", "{}"], "malformed", "--undo"),
    (["propose", "a", "--rationale", NOT_UTF8], "malformed", "rationale"),
    (["propose", "a b"], "bad_name", "'a b'"),
    (["propose", "a", "--as", ""], "bad_name", "member name"),
    (["propose", "a", "--as", "../secrets/root"], "bad_name", "member name"),
    (["propose", "a", "--as", "nobody-here"], "unknown_member", "nobody-here"),
    (["show", "%"], "not_found", "hex digits"),
    (["vote", "abcd", "approve", "--confidence", "nan"], "malformed", "confidence"),
    (["withdraw", "abcd"], "not_found", "abcd"),
]


async def test_bad_input_is_refused_by_name_and_nothing_is_written(deployment):
    await deployment.council()

    for words, code, cause in REFUSALS:
        ended = await deployment.cli(*words, "--json")
        assert (ended.code, ended.json["error"]["code"], ended.err) == (1, code, ""), words
        assert cause in ended.json["error"]["message"]

    assert await deployment.events(ProposalOpened) == []


@pytest.mark.parametrize("command", [name for section in COMMANDS.values() for name in section])
async def test_every_command_gives_a_usage_error_as_json(tmp_path, command):
    ended = await cli(Home(tmp_path), "--json", command, f"--no-such-{NOT_UTF8}")

    assert (ended.code, ended.json["error"]["code"], ended.err) == (125 if command == "run" else 2, "usage", "")


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["run", "--action"], 125, "requires an argument"),
        (["run", "--action", "a"], 125, "COMMAND"),
        (["run", "--action", "a", "--", "true"], 125, "ayenay up"),
        (["propose", "a", "--wait", "soon"], 2, "'soon' is no duration"),
        (["propose", "a"], 6, "ayenay up"),
        (["vote", "abcd", "yes"], 2, "approve"),
        (["serve", "qourum"], 2, "quorum"),
    ],
)
async def test_a_plain_error_goes_to_standard_error(tmp_path, words, code, cause):
    ended = await cli(Home(tmp_path), *words)

    assert (ended.code, ended.out) == (code, "")
    assert cause in ended.err and "Traceback" not in ended.err


@pytest.mark.parametrize("command", ["up", "down", "status", "doctor", "serve"])
async def test_a_home_that_is_a_file_is_named(tmp_path, command):
    (tmp_path / "file").touch()

    ended = await cli(Home(tmp_path / "file"), command, "--json")

    assert ended.code == 1
    assert str(tmp_path / "file") in ended.json["error"]["message"]


async def test_serve_names_a_setting_that_is_missing_or_no_url(tmp_path):
    settings = {"AYENAY_URL": "nats://127.0.0.1:1", "AYENAY_POSTGRES": "postgresql://127.0.0.1:1/ayenay"}
    assert "set AYENAY_REDIS, AYENAY_SECRETS" in (await cli(Home(tmp_path), "serve", env=settings)).err

    settings |= {"AYENAY_REDIS": "127.0.0.1:1", "AYENAY_SECRETS": tmp_path}
    assert "redis must be a URL" in (await cli(Home(tmp_path), "serve", env=settings)).err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("break_output", "code", "complaint"),
    [
        (lambda: os.close(1), 0, ""),
        (lambda: os.dup2(os.pipe()[1], 1), 1, ""),
        (lambda: os.dup2(os.open("/dev/full", os.O_WRONLY), 1), 1, "No space left"),
    ],
    ids=["closed", "nobody reads", "disk full"],
)
async def test_output_that_cannot_be_written_gives_no_traceback(tmp_path, break_output, code, complaint):
    ended = await cli(Home(tmp_path), "down", "--json", preexec_fn=break_output)

    assert ended.code == code
    assert complaint in ended.err and "Traceback" not in ended.err
