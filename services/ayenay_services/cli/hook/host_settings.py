"""Our entries in Claude Code's settings. All else in the file keeps its value, and the file its form."""

import codecs
import json
import os
import re
import shlex
import stat
import sys
from pathlib import Path
from typing import Any

from ayenay.client.credentials import write_private
from ayenay.client.home import Home
from ayenay.core.texts import read_json, to_text
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.hook import process

_WORDS = "-m ayenay_services.cli hook claude-code"
_OURS = re.compile(r"(ayenay|ayenay_services\.cli)'? hook claude-code\b")


def files_of(project: Path) -> list[Path]:
    """All that can turn a hook off. The first is the user's own for this project, and holds ours."""
    users = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    return [project / ".claude/settings.local.json", project / ".claude/settings.json", users / "settings.json"]


def handlers(home: Home, wait_s: float) -> dict[str, dict[str, Any]]:
    """By event. No variable of the user's shell, and no file of the project, can change who asks or what runs."""
    fixed = f"AYENAY_HOME={shlex.quote(str(home.path))} AYENAY_URL= AYENAY_CREDS= {process.WAIT_VARIABLE}={wait_s:.1f}s"
    command = f"{fixed} {shlex.quote(sys.executable)} -E -P {_WORDS}"
    after = {"type": "command", "command": command, "timeout": round(3 * process.MARGIN_S)}
    before = {
        "type": "command",
        # For a Python that has gone, under a Claude Code from before `onFailure`.
        "command": f"{command} || {{ echo 'The hook failed. Run: {process.INSTALL}' >&2; exit 2; }}",
        "timeout": round(wait_s + 3 * process.MARGIN_S),
        "onFailure": "block",
        "statusMessage": "Asking ayenay (`ayenay inbox` shows what waits for you)",
    }
    return {process.BEFORE: before} | dict.fromkeys(process.AFTERWARDS, after)


class HostSettings:
    def __init__(self, file: Path) -> None:
        """Raises for a file that could not be written back whole."""
        self.file = file
        try:
            self._data = file.read_bytes() if file.exists() else b""
            self._text = to_text(self._data)
            self.value = read_json(self._text) if self._text.strip() else {}
            json.dumps(self.value, allow_nan=False, ensure_ascii=False).encode()
            _check_shape(self.value)
        except (OSError, ValueError, RecursionError) as error:
            raise Error(Code.BAD_SETTINGS, f"{file} was left as it is, since it cannot be read: {error}") from None

    def wait_s(self) -> float:
        """That of the hook which is installed here, or else the default."""
        found = re.search(rf"{process.WAIT_VARIABLE}=([0-9]+(?:\.[0-9]+)?)s ", self._text)
        return float(found[1]) if found else process.WAIT_S

    def replace_ours(self, new: dict[str, dict[str, Any]]) -> bool:
        """Tells whether the file changed. One with nothing left in it is removed."""
        hooks = {}
        for event, groups in self.value.get("hooks", {}).items():
            if (kept := [rest for group in groups if (rest := _without_ours(group)) is not None]) or not groups:
                hooks[event] = kept
        for event, handler in new.items():
            hooks.setdefault(event, []).append({"hooks": [handler]})
        if hooks == self.value.get("hooks", {}):
            return False
        value = {name: each for name, each in (self.value | {"hooks": hooks}).items() if name != "hooks" or hooks}
        if value or self.file.is_symlink():
            self._write(value)
        else:
            self.file.unlink()
            if not self.file.parent.is_symlink() and not any(self.file.parent.iterdir()):
                self.file.parent.rmdir()
        return True

    def _write(self, value: dict[str, Any]) -> None:
        indent = re.search(r'\n([ \t]+)"', self._text)
        text = json.dumps(value, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "" if self._text.endswith("}") else "\n"
        text = text.replace("\n", "\r\n") if b"\r\n" in self._data else text
        real = self.file.resolve()
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o600
        real.parent.mkdir(exist_ok=True)
        write_private(real, codecs.BOM_UTF8 * self._data.startswith(codecs.BOM_UTF8) + text.encode())
        real.chmod(mode)


def _without_ours(group: dict[str, Any]) -> dict[str, Any] | None:
    given = group.get("hooks", [])
    kept = [each for each in given if not _OURS.search(str(each.get("command")))]
    return group if kept == given else group | {"hooks": kept} if kept else None


def _check_shape(value: Any) -> None:
    def are_objects(items: Any) -> bool:
        return isinstance(items, list) and all(isinstance(each, dict) for each in items)

    if not (isinstance(value, dict) and isinstance(hooks := value.get("hooks", {}), dict)):
        raise ValueError("it must be a JSON object, and so must its `hooks`")
    for event, groups in hooks.items():
        if not (are_objects(groups) and all(are_objects(group.get("hooks", [])) for group in groups)):
            raise ValueError(f"hooks.{event} must be a list of objects, each with a list of `hooks`")
