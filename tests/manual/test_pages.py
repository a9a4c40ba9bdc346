"""What can be checked of a page without running it: its links, its files, and the commands that it names."""

import ast
import json
import re
import subprocess

import click
import pytest

from ayenay.core.policy.dead_rules import dead_rules
from ayenay.core.policy.document import parse_policy
from ayenay_services.cli.main import cli
from ayenay_services.platform.settings import load_settings
from tests.manual.pages import MANUAL, PAGES, ROOT, examples, name_of, prose

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def resolves(link, origin):
    path, _, anchor = link.partition("#")
    target = origin.parent / path if path else origin
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.+)", prose(target), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def unknown_words(line):
    """The subcommands and options in what follows `ayenay` that the command line does not have."""
    words = re.sub(r"'[^']*'|\"[^\"]*\"", "TEXT", line).split(" -- ")[0].replace("[", " ").replace("]", " ").split()
    command, options = cli, {"--help"}
    while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        # A word after `trust` that is no subcommand is a member's name.
        default = command.commands.get("show") if command.name == "trust" else None
        if not (command := command.get_command(None, words[0]) or default):
            return words[:1]
        del words[0]
    options |= {name for param in command.params for name in param.opts + param.secondary_opts}
    return [word for word in words if re.match(r"--?[a-z]", word) and word.partition("=")[0] not in options]


@each_page
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    assert set(MANUAL[1:]) - {ROOT / link.partition("#")[0] for link in links(MANUAL[0])} == set()


def test_every_page_that_code_or_a_deployment_names_exists():
    folders = [ROOT / name for name in ("shared", "services", "deploy", "benchmarks")]
    files = [file for folder in folders for kind in ("py", "toml", "y*ml") for file in folder.rglob(f"*.{kind}")]
    text = "".join(file.read_text("utf-8") for file in [*files, ROOT / "docker-compose.yml"])
    named = set(re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", text))

    assert named and [link for link in named if not resolves(link, MANUAL[0])] == []


@each_page
def test_every_command_and_option_exists(page):
    # A label such as `ayenay keys v1` is text to sign, and no command.
    lines = [span for span in re.findall(r"`([^`\n]+)`", prose(page)) if not span.endswith(" v1")]
    for example in examples(page):
        if example.language == "sh":
            lines += example.text.replace("\\\n", " ").splitlines()
        lines += [command.replace("\\\n", " ") for command, _ in example.exchanges()]
    pattern = r"(?:^|(?<=[\s('])(?<!-n )(?<!username ))ayenay ((?:'[^']*'|\"[^\"]*\"|[^|;&#)>])+)"
    commands = [command for line in lines for command in re.findall(pattern, line)]

    assert {command: unknown for command in commands if (unknown := unknown_words(command))} == {}


def test_a_wrong_command_option_or_anchor_is_noticed():
    assert unknown_words("member enrol ash") == ["enrol"]
    assert unknown_words("run --action x --patience 3 -- rm --force") == ["--patience"]
    assert not resolves("docs/policy.md#no-such-heading", MANUAL[0])


@each_page
def test_every_example_is_well_formed(page, tmp_path):
    for example in examples(page):
        if example.file == "ayenay.toml":
            (tmp_path / example.file).write_text(example.text, "utf-8")
            load_settings(tmp_path / example.file)
        elif example.language == "toml":
            assert list(dead_rules(parse_policy(example.text))) == [], example.text
        elif example.language == "json":
            json.loads(example.text)
        elif example.language == "python":
            ast.parse(example.text)
        elif example.language == "sh":
            subprocess.run(["sh", "-n"], input=example.text, text=True, check=True)
        else:
            assert example.language in ("console", "text", "csv"), "nothing checks an example in this language"
