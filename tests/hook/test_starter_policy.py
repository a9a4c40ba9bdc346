import pytest

from ayenay.client.home import Home
from ayenay.core.directory import Rulebook
from ayenay.core.policy.document import parse_policy
from ayenay_services.cli.hook import starter
from ayenay_services.cli.hook.calls import Call, action_of, arguments
from tests.support.deployment import refused

THEIRS = '# Ours.\r\n[councils.ops]\r\nthreshold = "4/5"\r\n\r\n[[rules]]\r\naction = "db.*"\r\nhumans = 1\r\n'


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    for folder in ("app/src", "app/.claude", "app/.git/hooks", "other", "data/stack"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "app/out").symlink_to(tmp_path / "other")
    (tmp_path / "app/keys").symlink_to(tmp_path / "data/stack")
    (tmp_path / "app/.claude/settings.json").symlink_to(tmp_path / "app/shared.json")
    (tmp_path / "app/.git/hooks/pre-push").symlink_to("../../src/check.sh")
    return tmp_path


def installed(root, *projects, policy="", home="data/stack", by_model=True):
    for name in projects:
        policy = starter.with_project(policy, Home(root / home), root / name, by_model=by_model)
    return policy


def args_of(cwd, tool, tool_input):
    return arguments(Call(tool_use_id="t", tool_name=tool, tool_input=tool_input, cwd=str(cwd)))


def treatment(policy, cwd, tool, tool_input):
    terms = Rulebook(1, policy).match(action_of(tool), "claude-code", args_of(cwd, tool, tool_input)).terms
    return "review" if (terms.council, terms.escalate) == ("claude-code", True) else terms.procedure


CALLS = {
    "none": [
        ("Read", {"file_path": "{root}/app/src/a (1).py"}),
        ("Read", {"file_path": ".claude/settings.local.json"}),
        ("Edit", {"file_path": "src/../a.py"}),
        ("Write", {"file_path": ".github/new/.gitignore"}),
        ("Edit", {"file_path": ".claude/worktrees/fix/src/a.py"}),
        ("NotebookEdit", {"notebook_path": "a.ipynb"}),
        ("Grep", {"pattern": "/etc/.."}),
        ("Glob", {"pattern": "**/*.{py,md}"}),
        ("Glob", {"pattern": "{root}/app/src/*"}),
        ("TodoWrite", {}),
        ("TaskUpdate", {}),
    ],
    "review": [
        ("Read", {"file_path": "../other/a"}),
        ("Read", {"file_path": "{root}/app2/a"}),
        ("Read", {"file_path": "~/.ssh/id_ed25519"}),
        ("Write", {"file_path": "out/a"}),
        ("Write", {"file_path": "../other/a", "cwd": "{root}/other"}),
        ("Write", {"file_path": ".git/hooks/pre-commit"}),
        *(("Write", {"file_path": each}) for each in (".git/hooks/pre-push", "src/check.sh", ".husky/pre-commit")),
        *(("Write", {"file_path": each}) for each in (".githooks/pre-commit", ".pre-commit-config.yaml")),
        *(("Write", {"file_path": f".claude/{each}"}) for each in ("a", "worktrees/b/.git", "worktrees/b/.claude/c")),
        ("Edit", {"file_path": "src/.mcp.json"}),
        ("NotebookEdit", {"notebook_path": "/a.ipynb", "file_path": "a"}),
        ("Grep", {"pattern": "a", "path": ".."}),
        *(("Glob", {"pattern": each}) for each in ("/etc/*", "/*", "../*", "*/../../*", "{/etc,src}/*", "out/*")),
        ("Bash", {"command": "ls"}),
        ("WebFetch", {"url": "https://example.com"}),
        ("mcp__db__query", {}),
    ],
    "deny": [
        ("Read", {"file_path": "keys/members/ash.creds"}),
        ("Grep", {"pattern": "SU", "path": "~/data/stack"}),
        ("Write", {"file_path": ".claude/settings.local.json"}),
        ("Write", {"file_path": "shared.json"}),
        ("Edit", {"file_path": "~/.claude/settings.json"}),
        ("Bash", {"command": "'ayenay' vote 1 approve", "argv": ["ls"]}),
        ("Bash", {"command": "cd src && uv run ayenay vote 1 approve"}),
        ("Bash", {"command": "python -m ayenay_services.cli down"}),
        ("Bash", {"command": "python -c 'import ayenay; ayenay.connect()'"}),
        ("Bash", {"command": "ls ~/data/stack"}),
        ("Monitor", {"command": "echo > .claude/settings.local.json"}),
    ],
}


@pytest.mark.parametrize("expected", CALLS)
def test_each_call_passes_is_reviewed_or_is_denied(root, expected):
    policy = installed(root, "app", "other")

    for tool, given in CALLS[expected]:
        filled = {name: each.replace("{root}", str(root)) if name != "argv" else each for name, each in given.items()}
        assert treatment(policy, root / "app", tool, filled) == expected, (tool, given)


def test_a_search_that_would_reach_a_stack_inside_the_project_is_reviewed(root):
    policy = installed(root, "app", home="app/var/stack")

    assert treatment(policy, root / "app", "Grep", {"pattern": "SU"}) == "review"
    assert treatment(policy, root / "app", "Grep", {"pattern": "SU", "path": "src"}) == "none"


@pytest.mark.parametrize("path", ["out/../app/keys/../a", " /etc/passwd", "a\0", 7])
def test_a_path_that_could_be_read_in_two_ways_is_refused(root, path):
    with refused("malformed"):
        args_of(root / "app", "Read", {"file_path": path})


@pytest.mark.parametrize("path", [".GIT/hooks/pre-commit", ".Claude/settings.json", ".claude/Settings.local.json"])
def test_another_case_is_no_way_past_a_guard_where_the_file_system_ignores_case(root, path):
    with refused("malformed", "in lower case"):
        args_of(root / "app", "Write", {"file_path": path})


def test_an_argv_of_the_models_own_does_not_survive(root):
    assert args_of(root, "Bash", {"command": "rm x", "argv": ["ls"]})["argv"] == ["rm", "x"]
    assert "argv" not in args_of(root, "Read", {"file_path": "a", "argv": ["ls"]})
    assert args_of(root, "mcp__a__b", {"argv": 1, "given_argv": 2}) == {"given_argv": 1, "given_given_argv": 2}


@pytest.mark.parametrize("theirs", [THEIRS, '[[rules]]\naction = "db.*"\n', 'default_council = "a"\n[councils.a]\n'])
def test_an_existing_policy_keeps_its_text_and_meaning_and_comes_back_whole(root, theirs):
    both = installed(root, "app", "other", policy=theirs)
    before, after = parse_policy(theirs), parse_policy(both)

    assert theirs in both
    assert (after.default_council, after.rules[: len(before.rules)]) == (before.default_council, before.rules)
    assert installed(root, "app", "other", policy=both) == both
    assert (one := starter.without_project(both, root / "app")) == installed(root, "other", policy=theirs)
    assert starter.without_project(one, root / "other") == theirs


def test_edits_to_the_starter_rules_outlast_a_new_install(root):
    edited = installed(root, "app").replace("claude.TodoWrite", "claude.WebSearch")

    assert installed(root, "app", policy=edited) == edited


def test_a_key_that_comes_later_turns_escalation_on(root):
    assert installed(root, "app", policy=installed(root, "app", by_model=False)) == installed(root, "app")


def test_a_policy_that_cannot_be_added_to_is_refused(root):
    with refused("bad_policy", "cannot take more"):
        installed(root, "app", policy='rules = [{ action = "db.*" }]\n')
