import json

import pytest

from ayenay.client.home import Home
from ayenay_services.cli.hook.host_settings import HostSettings, handlers
from tests.support.deployment import refused

THEIRS = {
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint é"}]}], "Setup": []},
    "permissions": {"deny": ["WebFetch"]},
}


def install(file, wait_s=45):
    return HostSettings(file).replace_ours(handlers(Home(file.parent / "home"), wait_s))


@pytest.mark.parametrize(("start", "newline", "indent"), [("", "\n", 2), ("\ufeff", "\r\n", 4), ("", "\n", "\t")])
def test_other_settings_are_kept_and_come_back_byte_for_byte(tmp_path, start, newline, indent):
    original = (start + json.dumps(THEIRS, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline).encode()
    (file := tmp_path / "settings.json").write_bytes(original)

    assert [install(file, 5), install(file), install(file)] == [True, True, False]

    theirs, ours = json.loads(file.read_bytes())["hooks"]["PreToolUse"]
    assert theirs == THEIRS["hooks"]["PreToolUse"][0]
    assert (ours["hooks"][0]["onFailure"], ours["hooks"][0]["timeout"]) == ("block", 75)
    assert HostSettings(file).replace_ours({})
    assert file.read_bytes() == original


def test_a_linked_file_stays_linked_and_keeps_its_mode(tmp_path):
    (real := tmp_path / "dotfile").write_text("{}")
    real.chmod(0o640)
    (link := tmp_path / "settings.json").symlink_to(real)

    install(link)

    assert link.is_symlink()
    assert ("PreToolUse" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize(
    "data", [b'{"a": 1,}', b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": [1]}}', b'{"a": 1, "a": 2}', b"\xff\xfe{\0}\0"]
)
def test_a_file_that_cannot_be_written_back_whole_is_left_alone(tmp_path, data):
    (file := tmp_path / "settings.json").write_bytes(data)

    with refused("bad_settings", "settings.json was left as it is"):
        install(file)

    assert file.read_bytes() == data
