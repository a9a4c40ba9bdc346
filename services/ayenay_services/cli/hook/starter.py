"""The starter policy, as marked sections of the policy in force. No line outside them is changed."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ayenay.client.home import Home
from ayenay.core.policy.document import parse_policy
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.hook.calls import EDITS, PATHS, READS, SHELLS, action_of
from ayenay_services.cli.hook.host_settings import files_of
from ayenay_services.cli.hook.reviewer import COUNCIL

# They touch nothing but the conversation. A subagent's own calls come through the hook.
_BOOKKEEPING = ("Task*", "TodoWrite", "Agent", "ToolSearch", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode")
# An edit of these makes a command run later, with no call to review.
_RUN_BY_THEMSELVES = ("*/.git", "*/.git/*", "*/.githooks/*", "*/.husky/*", "*/.pre-commit-config.yaml", "*/.mcp.json")
_HOSTS_OWN = "*/.claude/*"
_SETTINGS = "*/.claude/settings*.json"
_DENY, _PASS, _READ = 'procedure = "deny"', 'procedure = "none"', "read_only = true"
_BEGIN, _END = "# BEGIN claude-code: ", "# END claude-code: "
_DEFAULT, _GUARDS, _REST, _PROJECT = "default council", "guards", "all other calls", "project "


def with_project(policy: str, home: Home, project: Path, *, by_model: bool) -> str:
    """A section that is there already is kept as the user has edited it."""
    before, review = parse_policy(policy), _review(by_model)
    text = policy
    text += "\n" * bool(text and not text.endswith("\n"))
    if not _find(text, _GUARDS):
        tables = [] if "councils" in tomllib.loads(policy) else ["[councils.default]\n"]
        # A call waits while the reviewer starts again, so the council must not be slow to take it back.
        tables += [] if COUNCIL in before.councils else [f'[councils.{COUNCIL}]\nhealth.restore_after = "1s"\n']
        text = _insert(text, _GUARDS, [*tables, *_guards(home)], before=(_PROJECT, _REST))
        if "default_council" not in tomllib.loads(policy):
            text = _section(_DEFAULT, [f'default_council = "{before.default_council}"\n']) + text
    if not _find(text, name := _PROJECT + _quoted(project)):
        text = _insert(text, name, _project(home, project, review), before=(_REST,))
    if not _find(text, _REST):
        text += _section(_REST, [*(_rule(tool, _READ) for tool in _BOOKKEEPING), _rule("*", review)])
    text = text.replace(_review(not by_model), review)
    try:
        parse_policy(text)
    except Error as error:
        why = f"the policy in force cannot take more [[rules]] and [councils.NAME] tables at its end ({error})"
        raise Error(Code.BAD_POLICY, f"{why}; write its own in that form, and apply it first") from None
    return text


def without_project(policy: str, project: Path) -> str:
    """With the last project go the shared sections, unless the user's own rules have come to need them."""
    text = _remove(policy, _PROJECT + _quoted(project))
    if has_projects(text):
        return text
    text = _remove(text, _REST)
    for names in ((_GUARDS, _DEFAULT), (_GUARDS,)):
        with suppress(Error):
            parse_policy(bare := _remove(text, *names))
            return bare if bare.strip() else "[councils.default]\n"
    return text


def has_projects(policy: str) -> bool:
    return _BEGIN + _PROJECT in policy


def _guards(home: Home) -> Iterable[str]:
    folder = home.path.resolve()
    spellings = {str(home.path), str(folder)}
    if home.path.is_relative_to(Path.home()) and len((short := home.path.relative_to(Path.home())).parts) > 1:
        spellings.add(str(short))
    words = ["ayenay ", "import ayenay", "ayenay_services", "AYENAY_", ".creds", ".claude/settings", *sorted(spellings)]
    for tool in SHELLS:
        yield from (_rule(tool, _DENY, _test("argv[0]", "glob", each)) for each in ("ayenay", "*/ayenay"))
        yield from (_rule(tool, _DENY, _test("command", "glob", f"*{each}*")) for each in words)
    for tool, field in PATHS.items():
        yield _rule(tool, _DENY, _test(field, "under", folder))
    for tool, field in EDITS.items():
        yield _rule(tool, _DENY, _test(field, "glob", _SETTINGS))
        if sys.prefix != sys.base_prefix:
            yield _rule(tool, _DENY, _test(field, "under", Path(sys.prefix).resolve()))


def _project(home: Home, project: Path, review: str) -> Iterable[str]:
    folder, working_here = home.path.resolve(), _test("cwd", "under", project)
    # A link, or CLAUDE_CONFIG_DIR, can put settings under any name.
    if elsewhere := [str(real) for file in files_of(project) if not (real := file.resolve()).match(_SETTINGS)]:
        yield from (_rule(tool, _DENY, _test(field, "in", elsewhere)) for tool, field in EDITS.items())
    if above := [str(each) for each in folder.parents if each.is_relative_to(project)]:
        yield _rule("Grep", review, _test("path", "in", above))
    linked = sorted(_linked(project))
    for tool, field in EDITS.items():
        inside = _test(field, "under", project)
        for pattern in _RUN_BY_THEMSELVES:
            yield _rule(tool, review, inside, _test(field, "glob", f"{project}{pattern}"))
        yield from (_rule(tool, review, _test(field, "under", each)) for each in linked)
        # Claude Code keeps its worktrees in its own folder, and an edit there is ordinary work.
        for root in (project / ".claude/worktrees", project):
            within = _test(field, "under", root)
            yield _rule(tool, review, within, _test(field, "glob", f"{root}{_HOSTS_OWN}"))
            yield _rule(tool, _PASS, within, working_here)
    yield from (_rule(tool, _READ, _test(field, "under", project), working_here) for tool, field in READS.items())


def _linked(project: Path) -> set[Path]:
    """Where links lead from what runs by itself, as from a git hook to a script that is under version control."""
    hooks = project / ".git/hooks"
    ours = (project / ".claude", project / ".mcp.json", hooks, *hooks.glob("*"))
    targets = {Path(os.path.realpath(each)) for each in ours if each.is_symlink()}
    return {each for each in targets if project in each.parents}


def _review(by_model: bool) -> str:
    """With no model the user sits on the council, and must not be asked a second time."""
    return f'council = "{COUNCIL}"\ndeadline = "10m"\nescalate = {json.dumps(by_model)}'


def _rule(tool: str, treatment: str, *tests: str) -> str:
    when = f"when = [{', '.join(tests)}]\n" if tests else ""
    return f'[[rules]]\naction = "{action_of(tool)}"\n{when}{treatment}\n'


def _test(arg: str, test: str, value: object) -> str:
    return f'{{ arg = "{arg}", {test} = {_quoted(value)} }}'


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _section(name: str, tables: Iterable[str]) -> str:
    return f"{_BEGIN}{name}\n" + "\n".join(tables) + f"{_END}{name}\n"


def _find(text: str, name: str) -> re.Match[str] | None:
    return re.search(rf"(?ms)^{_BEGIN}{re.escape(name)}\r?\n.*?^{_END}{re.escape(name)}\r?$\n?", text)


def _insert(text: str, name: str, tables: Iterable[str], before: tuple[str, ...]) -> str:
    at = min((text.index(_BEGIN + each) for each in before if _BEGIN + each in text), default=len(text))
    return text[:at] + _section(name, tables) + text[at:]


def _remove(text: str, *names: str) -> str:
    for name in names:
        if found := _find(text, name):
            text = text[: found.start()] + text[found.end() :]
    return text
