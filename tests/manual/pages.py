"""The manual's pages, and the examples on them.

An example is a fenced block, and its language says what is done with it:

    sh        Runs in the page's one shell, and must succeed.
    console   Each `$ command` must print the lines under it, in that order. `...` stands for any text, and an id
              such as 42d2b5d6 for the real one, there and in later examples.
    python    Is saved if its first line is `# NAME.py`, for the shell to run. Otherwise it runs, with `me` as bot.
    toml      Is a policy, or settings if its first line is `# ayenay.toml`. It is saved if that line names a file.

`not-run` after the language marks one that needs what a test lacks, such as a cluster or a vendor's key.
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# tests/test_examples.py, tests/test_javascript.py and tests/integrations run the examples' own programs.
PAGES = [*MANUAL, *sorted(ROOT.glob("examples/*/README.md"))]

_FENCED = re.compile(r"^```(\w*)( not-run)?\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass
class Example:
    language: str
    runs: bool
    text: str

    @property
    def file(self):
        named = re.match(r"# ([\w-]+\.(?:py|toml))\n", self.text)
        return named and named[1]

    def exchanges(self):
        """A console's commands, each with the lines that it is shown to print."""
        found = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", self.text, re.MULTILINE)
        return [(command, shown.splitlines()) for command, shown in found]


def name_of(page):
    return str(page.relative_to(ROOT))


def examples(page):
    found = _FENCED.findall(page.read_text("utf-8"))
    return [Example(language, not marked, text) for language, marked, text in found]


def prose(page):
    return _FENCED.sub("", page.read_text("utf-8"))
