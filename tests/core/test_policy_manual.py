"""docs/policy.md stays true."""

import re
from pathlib import Path

import msgspec
import pytest

from ayenay.core.policy.conditions import Condition
from ayenay.core.policy.dead_rules import dead_rules
from ayenay.core.policy.document import Council, Rule, parse_policy

MANUAL = (Path(__file__).parents[2] / "docs" / "policy.md").read_text("utf-8")


def test_every_example_is_a_policy_with_no_dead_rule():
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)

    assert examples
    for example in examples:
        assert list(dead_rules(parse_policy(example))) == [], example


@pytest.mark.parametrize("table", [Council, Rule, Condition])
def test_every_key_is_described(table):
    keys = [field.encode_name for field in msgspec.structs.fields(table)]

    assert [key for key in keys if not re.search(rf"`(councils\.NAME\.)?{key}[` ]", MANUAL)] == []
