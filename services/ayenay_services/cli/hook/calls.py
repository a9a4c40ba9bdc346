"""A tool call as an action and its arguments."""

import codecs
import os
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ayenay.core.values import too_deep
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.hook.shell import argv_of

SHELLS = ("Bash", "Monitor")
# By tool: the argument that says where it acts.
EDITS = {"Edit": "file_path", "Write": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"}
SEARCHES = {"Glob": "path", "Grep": "path"}
READS = {"Read": "file_path", "LSP": "filePath", **SEARCHES}
PATHS = READS | EDITS

# Names that the starter policy treats apart. Where the file system ignores case, `.GIT` would be a way past it.
_GUARDED = re.compile(
    r"/(\.(git|githooks|husky|pre-commit-config\.yaml|mcp\.json)|\.claude(/settings[^/]*\.json)?)(?=/|$)", re.IGNORECASE
)

# Linux opens no longer path, and resolving one takes quadratic time.
_PATH_CHARACTERS = 4096

Text = Annotated[str, Meta(min_length=1)]


class Event(Struct, frozen=True, kw_only=True):
    """The fields of Claude Code's events that we read."""

    session_id: str = ""
    # Set within a subagent.
    agent_id: str | None = None


class Finished(Event, frozen=True, kw_only=True):
    tool_use_id: Text
    is_interrupt: bool | None = None


class Call(Event, frozen=True, kw_only=True):
    tool_use_id: Text
    tool_name: Text
    tool_input: dict[str, Any]
    cwd: str = "."


AnyEvent = TypeVar("AnyEvent", bound=Event)


def read_event(data: bytes, kind: type[AnyEvent]) -> AnyEvent:
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=kind)
    except RecursionError:
        raise too_deep("the event") from None


def action_of(tool: str) -> str:
    return f"claude.{tool}"


def arguments(call: Call) -> dict[str, Any]:
    """The tool's input, with what policy must be able to trust worked out here."""
    tool, args, cwd = call.tool_name, dict(call.tool_input), _resolve(".", call.cwd)
    if tool in SHELLS:
        # The model words it anew each time, and a retry must be the same proposal.
        args.pop("description", None)
        return args | {"argv": argv_of(_text(args, "command")), "cwd": cwd}
    if field := PATHS.get(tool):
        args.pop("argv", None)
        path = _resolve(cwd, "." if tool in SEARCHES and not args.get(field) else _text(args, field))
        if tool in EDITS and (odd := [each[0] for each in _GUARDED.finditer(path) if each[0] != each[0].casefold()]):
            raise Error(Code.MALFORMED, f"write {odd[0].lstrip('/')} in lower case")
        return args | {field: _start_of(path, _text(args, "pattern")) if tool == "Glob" else path, "cwd": cwd}
    # Another tool may well act on an `argv` of its own, so voters still see it.
    return {f"given_{name}" if re.fullmatch("(given_)*argv", name) else name: value for name, value in args.items()}


def _text(args: dict[str, Any], name: str) -> str:
    if not isinstance(value := args.get(name), str):
        raise Error(Code.MALFORMED, f"tool_input.{name} must be a string")
    return value


def _resolve(folder: str, path: str) -> str:
    """Where it really leads. One that the tool and the system could take to different places is refused."""
    if "\0" in folder + path or path != path.strip():
        raise Error(Code.MALFORMED, "a path may hold no NUL, and no white space at either end")
    if max(len(folder), len(path)) > _PATH_CHARACTERS:
        raise Error(Code.TOO_LARGE, f"a path is over the limit of {_PATH_CHARACTERS:,} characters")
    whole = Path(folder, Path(path).expanduser() if path.partition("/")[0] == "~" else path)
    real = os.path.realpath(whole)
    if ".." in whole.parts and real != os.path.realpath(os.path.normpath(whole)):
        raise Error(Code.MALFORMED, "the path has `..` after a symbolic link; give it without `..`")
    return real


def _start_of(folder: str, pattern: str) -> str:
    """The folder that holds all that a pattern can match."""
    fixed = re.split(r"[*?\[{(\\]", pattern, maxsplit=1)[0].rpartition("/")
    start = fixed[0] + fixed[1]
    rest = pattern[len(start) :]
    return "/" if ".." in rest or re.search(r"(^|[{,(|])[/~]", rest) else _resolve(folder, start or ".")
