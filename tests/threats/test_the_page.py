"""docs/reference/threats.md promises nothing that no test holds."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/reference/threats.md").read_text()
NAMED = re.compile(r"`(tests/[\w/]+\.py)::(test_\w+)`")


def test_every_test_that_it_names_exists():
    named = NAMED.findall(PAGE)
    assert len(named) == PAGE.count("::") > 0
    for file, test in named:
        assert test in {getattr(node, "name", None) for node in ast.parse((ROOT / file).read_text()).body}, file


def test_every_cannot_names_a_test():
    tables = re.findall(r"(?m)^\| Cannot \| Test \|\n\|---\|---\|\n((?:\|.*\n)+)", PAGE)
    assert len(tables) == len(re.findall(r"(?m)^\| Cannot", PAGE)) == PAGE.count("\nCan:\n") > 0
    for row in "".join(tables).splitlines():
        assert NAMED.search(row.split("|")[2]), row
