"""Shell commands: alone on a line, or within a sentence."""

import re
from collections.abc import Iterable
from itertools import takewhile

from ayenay_services.platform.scanning import any_of
from ayenay_services.tone.floor.shapes import END, START, Shape
from ayenay_services.tone.floor.vocabulary import (
    PROGRAMS,
    PROSE,
    SUBCOMMANDS,
    TELLING_SUBCOMMANDS,
    WORD_PROGRAMS,
    WORD_TOOLS,
)


def _one_of(words: Iterable[str]) -> str:
    return any_of(" ".join(sorted(words)))


_NAME = r"[a-z][\w.+-]*"
_PROGRAM = rf"(?:{_one_of(PROGRAMS)}|[a-z]+ctl|[a-z]+-cli|apt-[a-z]+|docker-compose|ssh-[a-z]+)"
_ANY_PROGRAM = rf"(?:{_PROGRAM}|{_one_of(WORD_PROGRAMS)})"
_TOOL = any_of("""
    git npm pnpm pip3? pipx uv conda docker docker-compose podman [a-z]+ctl helm terraform pulumi apt apt-get dnf yum
    apk gh aws gcloud az mvn gradle dotnet deno rustup heroku vercel ayenay
""")
_SUBCOMMAND = _one_of(SUBCOMMANDS)
_FLAG = r"(?:--[a-z][\w-]+(?:=\S+)?|-[a-zA-Z][\w-]*)"
_FLAGS = rf"(?: {_FLAG})*"
_RUN = r"(?i:run|runs|running|ran|rerun|execute|executing|invoke|type|typing)"
_POWERSHELL_VERB = any_of("Get Set New Remove Start Stop Restart Invoke Test Import Export Select Where Write Copy")

# What only a shell takes: a flag, an operator or a variable.
_SHELL_SYNTAX = re.compile(r"^(?:--?[A-Za-z]|\|+$|&&|2>)|\$[A-Za-z_{(]")
# What a sentence sometimes has too: a path, a file, a glob, an identifier, a quotation.
_OPERAND = re.compile(r"""^(?:[<>]+$|\.\.?(?:$|/)|[~*"'`{\[]|\+[a-z%])|[a-z]{2}[_=@|/\\]\w|[a-z]{2}[.:][a-z]""")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_UNLIKE_A_WORD = re.compile(
    r"[a-z]\d+[a-z]|[_.+]\w|^[^aeiouy\d]{4,}$|[^aeiouy\d-]{5}|q[^u\d]|[jq]$"
    r"|^(?:ls|mk|pg|pp|pn|pb|pk|lv|vg|nm|rp|cs|js|sv)[a-z]{2}|\w(?:ctl|cli|cmd|cfg|conf|db|env|fmt|pkg|adm|stat|tool|utils?|info|dump)$"
)
_INFLECTED = re.compile(r"[a-z]{2,}(?:[^e]ed|ing|ly)")


def _is_prose(word: str) -> bool:
    return word in PROSE or bool(_INFLECTED.fullmatch(word))


def _is_command_line(line: str) -> bool:
    """A line that starts in lower case and does not end as a sentence does. So do many chat messages."""
    program, *arguments = line.split()
    known = program.partition("-")[0] in PROGRAMS or program.endswith("ctl")
    if not arguments:
        return known
    if not known and program not in WORD_PROGRAMS and (len(program) == 1 or program[-1] == "." or _is_prose(program)):
        return False
    bare = list(takewhile(lambda word: not _is_prose(word) and not word.endswith(","), arguments))
    if any(map(_SHELL_SYNTAX.search, bare)):
        return not re.search(r"^\S+ [=+*^] ", line)
    if any(_is_prose(word) or word.endswith(",") for word in _QUOTED.sub("", line).split()[1:]):
        return known and any(map(_OPERAND.search, bare))
    if known or any(map(_OPERAND.search, bare)):
        return not re.search(r"^\S+ [=+*^] |^\S+ [<>] \d", line)
    return len(arguments) <= 4 and _are_plain_words_a_command(program, arguments)


def _are_plain_words_a_command(program: str, arguments: list[str]) -> bool:
    first, last = arguments[0], arguments[-1]
    if program in WORD_PROGRAMS:
        return (
            (program in WORD_TOOLS and first in SUBCOMMANDS)
            or (program in ("sleep", "kill", "ping") and first[0].isdigit())
            or (program in ("man", "which", "type", "watch", "time") and first in PROGRAMS | WORD_PROGRAMS)
            or last in ("filename", "command")
            or bool(re.fullmatch(r"file\d?|-\d+", last))
        )
    return (
        bool(_UNLIKE_A_WORD.search(program))
        or first in TELLING_SUBCOMMANDS
        or last in ("install", "hostname", "filename", "command")
        or (first.partition("-")[0] in SUBCOMMANDS and ("-" in program or "-" in first))
        or (len(arguments) > 1 and SUBCOMMANDS.issuperset(arguments[-2:]))
    )


def _runs_a_program(command: str) -> bool:
    program = command.split()[1].rstrip(".")
    return not _is_prose(program) and program not in ("access", "rights", "privileges", "password", "permissions")


def _is_run_by_name(command: str) -> bool:
    """What follows "run" is as often a thing, such as "smoke test", which ends in a word that is also a noun."""
    *names, verb = command.split()
    return not any(map(_is_prose, names)) and verb not in ("test", "check", "audit", "search", "scale", "load", "run")


def _starts_with_a_name(command: str) -> bool:
    return not _is_prose(command.split()[0])


_NOUNS = {
    "branch",
    "commit",
    "tag",
    "log",
    "logs",
    "version",
    "cache",
    "config",
    "remote",
    "update",
    "upgrade",
    "setup",
}
_VERB = _one_of(
    SUBCOMMANDS - _NOUNS - PROSE - {"link", "plan", "new", "compose", "s3", "help", "build", "set", "top", "sync"}
)

_PLUMBING = r"(?:ls|rev|cat|for|merge|show|update)-[a-z]+|boot(?:out|strap)|kickstart|cherry|gc|fsck"
_ACTION = any_of("login logout get set create start stop")

SHAPES = (
    Shape(
        "command",
        rf"(?m)^[ \t]*(?:[$>] )?({_NAME}(?: [^\n]*[^\s.?!:,]|(?: [^\n]*)? \.+| [^\n]*/\.+)?)[ \t\r]*$",
        _is_command_line,
    ),
    Shape("command", rf"(?m)^[ \t]*\$ ({_NAME}[^\n]*)"),
    Shape("command", rf"`({_ANY_PROGRAM} [^`\n]+)`"),
    Shape("command", rf"{START}((?:{_NAME} )?--[a-z][a-z0-9]+[\w-]*(?:=\S+)?){END}"),
    Shape("command", rf"{START}({_ANY_PROGRAM}(?: {_SUBCOMMAND})? {_FLAG}{_FLAGS})"),
    Shape("command", rf"{START}([a-z][\w-]+ -[a-zA-Z]\w* {_FLAG}{_FLAGS})", _starts_with_a_name),
    Shape("command", rf"{START}(kill(?:all)? -\d+|chmod (?:[0-7]{{3,4}}|[ugoa]*[+-][rwx]+)|ssh \w+@[\w.-]+)"),
    Shape("command", rf"{START}((?:sudo|npx|uvx|bunx|xargs|nohup) {_NAME})", _runs_a_program),
    Shape("command", rf"{START}({_TOOL} (?:{_VERB}|{_PLUMBING}|compose (?:up|down)))(?:/|{END})"),
    Shape("command", rf"{START}((?:brew|cargo|gem|yarn|bun|go|poetry) (?:install|uninstall|fmt|vet|mod|init))\b"),
    Shape("command", rf"\b{_RUN}:? [\"'`]?((?:{_PROGRAM}|{_one_of(WORD_TOOLS)}) {_SUBCOMMAND}){END}"),
    Shape(
        "command",
        rf"\b{_RUN}:? [\"'`]?({_NAME} (?:{_NAME} )?(?:{_VERB}|{_SUBCOMMAND}(?:-[a-z]+)+)){END}",
        _is_run_by_name,
    ),
    Shape(
        "command",
        rf"{START}({_NAME} (?:init|whoami|auth status|(?:auth|config|server|worktree) {_ACTION})){END}",
        _starts_with_a_name,
    ),
    Shape("command", rf"(\S+ (?:\|\|?|&&) ?{_PROGRAM} [-'\"a-z]|\| ?(?:sort|head|tail|cut|tee|less|cat) -\w+)"),
    Shape("command", rf"(\$\({_NAME}[ )]|\b[12]>&[12]|; ?(?:do|then) [^;\n]+; ?(?:done|fi)\b|^#!/\S+)"),
    Shape("command", rf"\b({_POWERSHELL_VERB}-(?:[A-Z][a-z]+(?:[A-Z][a-z]+)+|Item|Process|Service|Content|Object))\b"),
)
