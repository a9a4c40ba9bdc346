"""A faulty policy is refused with the place and the cause."""

import re

import pytest

from ayenay.core.durations import format_duration, parse_duration
from ayenay.core.policy.document import parse_policy
from tests.support.deployment import refused

SECOND_RULE = '[councils.ops]\n[[rules]]\naction = "a"\n[[rules]]\naction = "b"\n'


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('treshold = "1/2"', "rules #2: unknown key 'treshold'; did you mean 'threshold'?"),
        ('class = "rutine"', "rules #2.class: unknown value 'rutine'; did you mean 'routine'?"),
        ('procedure = "allow"', "rules #2.procedure: unknown value 'allow'; the choices are active, deny, lazy, none"),
        ('threshold = "4/3"', "rules #2.threshold: '4/3' is no threshold"),
        ('threshold = "0/3"', "rules #2.threshold: '0/3' is no threshold"),
        ('threshold = "1/0"', "rules #2.threshold: '1/0' is no threshold"),
        ("threshold = 0.66", "rules #2.threshold: 0.66 is no threshold"),
        ("deadline = 30", "rules #2.deadline: '30' is no duration"),
        ('deadline = "6M"', "rules #2.deadline: '6M' is no duration"),
        ('deadline = "-1h"', "rules #2.deadline: '-1h' is no duration"),
        ('grant = "0s"', "rules #2.grant: '0s' is no time at all"),
        ('grant = "400d"', "rules #2.grant: '400d' is longer than the limit"),
        ("humans = true", "rules #2.humans: Expected `int`, got `bool`"),
        ("humans = -1", "rules #2.humans: Expected `int` >= 0"),
        ('proposer = "ash, birch"', "rules #2: proposer = 'ash, birch' fits no member name"),
        ('procedure = "none"\nhumans = 1', 'rules #2: with procedure = "none", humans cannot apply: it takes no vote'),
        ('when = [{ arg = "x", equal = 1 }]', "rules #2.when #1: unknown key 'equal'; did you mean 'equals'?"),
        ('when = [{ arg = "x" }]', "rules #2.when #1: a condition needs one of"),
        ('when = [{ arg = "x[-1]", lt = 1 }]', "rules #2.when #1: 'x[-1]' names no argument"),
        ('when = [{ arg = "x", lt = "5" }]', "rules #2.when #1: lt must be a number, not a string"),
        ('when = [{ arg = "x", gt = true }]', "rules #2.when #1: gt must be a number, not a boolean"),
        ('when = [{ arg = "x", lt = nan }]', "rules #2.when #1: no JSON argument can be compared with nan"),
        ('when = [{ arg = "x", equals = 2027-01-01 }]', "rules #2.when #1: no JSON argument can be compared"),
        ('when = [{ arg = "x", under = "tmp" }]', "rules #2.when #1: under = 'tmp' must be an absolute path"),
        ('[[rules]]\naction = "db.{a,b}"', "rules #3: action = 'db.{a,b}' fits no action name"),
        ("[[rules]]", "rules #3: Object missing required field `action`"),
        ("[[rule]]", "top level: unknown key 'rule'; did you mean 'rules'?"),
        ('[councils.dev]\nthreshold = "half"', "councils.dev.threshold: 'half' is no threshold"),
        ('[councils.dev]\napprovers = "ash"', "councils.dev.approvers: Expected `array | null`, got `str`"),
        ("[councils.dev]", "with several councils, default_council must name one"),
        ("class = routine", "not valid TOML: Invalid value (at line 6, column 9)"),
        ("humans = 1e99999999999999999999", "not valid TOML: a number's exponent is out of range"),
        pytest.param("when = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_bad_key_or_value_is_placed_and_explained(line, message):
    with refused("bad_policy", rf"^(line \d+: )?{re.escape(message)}"):
        parse_policy(SECOND_RULE + line)


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        (SECOND_RULE + 'council = "opz"', "unknown_council", "rules #2.council: .* 'opz'; did you mean 'ops'"),
        ('default_council = "ops"', "unknown_council", "default_council: .* 'ops'"),
        (SECOND_RULE + 'veto = ["*"]', "bad_name", "rules #2.veto: '.' is no member name"),
        ('[councils."a.b"]', "bad_name", "councils: 'a.b' is no council name"),
        ('[councils.ops]\napprovers = ["a b"]', "bad_name", "councils.ops.approvers: 'a b' is no member name"),
        pytest.param("#" * 600_000, "too_large", "the policy: .* limit of 512 KiB", id="large"),
    ],
)
def test_a_bad_name_or_size_is_placed_and_explained(text, code, message):
    with refused(code, rf"^(line \d+: )?{message}"):
        parse_policy(text)


@pytest.mark.parametrize(
    ("text", "seconds", "shown"),
    [("250ms", 0.25, "250ms"), ("90s", 90, "1m30s"), ("1.5h", 5400, "1h30m"), ("2d 1 h", 176_400, "2d1h")],
)
def test_durations_are_read_and_shown(text, seconds, shown):
    assert (parse_duration(text), format_duration(seconds)) == (seconds, shown)
