"""The tables of policy and of outages in the manual stay true."""

import re
from pathlib import Path

import msgspec
import pytest

from ayenay.core.policy.conditions import Condition
from ayenay.core.policy.document import Council, Policy, Rule, parse_policy
from ayenay.core.procedures.self_review import QUESTIONS
from ayenay.wire.words import Audit, Trigger, UndoState

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "policy.md").read_text("utf-8")
OUTAGE = "".join((DOCS / name).read_text("utf-8") for name in ("outage.md", "reference/policy.md"))


@pytest.mark.parametrize("table", [Council, Rule, Condition])
def test_every_key_is_described(table):
    keys = [field.encode_name for field in msgspec.structs.fields(table)]

    assert [key for key in keys if not re.search(rf"`(councils\.NAME\.)?{key}[` ]", MANUAL)] == []


def leaves(value, path):
    if not isinstance(value, msgspec.Struct):
        return [path]
    return [leaf for name in value.__struct_fields__ for leaf in leaves(getattr(value, name), f"{path}.{name}")]


def test_every_key_for_an_outage_is_listed_with_its_default():
    defaults = dict(re.findall(r"^\| `((?:councils|classes|triggers)\.\S+)` \| `(.+?)` \|", OUTAGE, re.MULTILINE))
    tables = {f"councils.NAME.{name}": getattr(Council(), name) for name in ("health", "budget", "ratification")}
    tables |= {"classes": Policy().classes, "triggers": Policy().triggers}

    assert list(defaults) == [leaf for path, table in tables.items() for leaf in leaves(table, path)]
    assert defaults.pop("councils.NAME.health.idle_for") == "degrade_after"
    written_out = "".join(f"{key.replace('NAME', 'default')} = {value}\n" for key, value in defaults.items())
    assert parse_policy(written_out) == parse_policy("")


def test_every_fact_is_listed_with_the_answer_that_defers():
    listed = re.findall(r"^\| `(\w+)` \| .+\? \| `(true|false)` \|$", OUTAGE, re.MULTILINE)

    assert listed == [(fact, str(answer).lower()) for fact, (answer, _) in QUESTIONS.items()]


@pytest.mark.parametrize("words", [Audit, Trigger, UndoState])
def test_every_word_of_an_outage_is_described(words):
    assert [word for word in words if f"`{word}`" not in OUTAGE] == []
