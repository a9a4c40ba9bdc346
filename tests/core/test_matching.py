"""Which rule takes a proposal. Arguments are given as JSON text, as they arrive."""

import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ayenay.core import limits, values
from ayenay.core.directory import Rulebook
from ayenay.core.policy.conditions import glob
from tests.support.deployment import refused


def match(policy, args="{}", action="act", proposer="bot"):
    return Rulebook(1, policy).match(action, proposer, values.parse("args", args.encode()).value)


def rule(when, *more):
    return "\n".join(["[[rules]]", 'action = "act"', f"when = [{when}]", *more, ""])


def test_the_first_rule_that_fits_the_action_and_the_proposer_wins():
    policy = """rules = [
        { action = "db.drop", proposer = ["ci-*", "ash"] },
        { action = "db.*" },
        { action = "db.drop" },
        { action = "f?.read" },
    ]"""
    asked = [("db.drop", "ci-7"), ("db.drop", "ash"), ("db.drop", "ashen"), ("fs.read", "bot"), ("dbXdrop", "ash")]

    assert [match(policy, action=action, proposer=by).number for action, by in asked] == [1, 1, 2, 4, None]


def test_with_no_rule_an_action_is_critical_and_takes_a_vote_in_the_default_council():
    found = match('default_council = "ops"\n[councils.dev]\n[councils.ops]\nthreshold = "policy"')

    terms = found.terms
    assert found.number is None
    assert (terms.class_, terms.procedure, terms.council, terms.threshold) == ("critical", "active", "ops", "4/5")


@pytest.mark.parametrize(
    ("test", "fits", "misses"),
    [
        ('equals = "é"', ['"é"', '"\\u00e9"'], ['"É"', '"e\\u0301"', '"é\\u0000"']),
        ("equals = 1", ["1", "1.0", "10e-1"], ["1.00000000000000000001", "-1"]),
        ("equals = 1.0", ["1"], ["2"]),
        ("equals = 1e23", [str(10**23)], [str(int(1e23))]),
        ("equals = true", ["true"], ["false"]),
        ('in = [1, false, "x"]', ["1.0", "false", '"x"'], ["true", "0", '"1"']),
        ("equals = [1, { a = true }]", ['[1.0, {"a": true}]'], ['[true, {"a": true}]', '[1, {"a": 1}]', "[1]"]),
        ("equals = 9007199254740993", ["9007199254740993", "9007199254740993.0"], ["9007199254740992"]),
        ("equals = 0.10000000000000000001", ["0.10000000000000000001"], ["0.1"]),
        ("lt = 0.1", ["0.09999999999999999999", "-1e400"], ["0.1", "0.10000000000000000001", "1e400"]),
        ("lt = 0.10000000000000000001", ["0.1"], ["0.10000000000000000001"]),
        ("gt = 9007199254740992", ["9007199254740993"], ["9007199254740992"]),
        ("gt = 0, lt = 10", ["0.5"], ["0", "10"]),
        ('glob = "v[1].?*"', ['"v[1].0"', '"v[1].0/a b"'], ['"v1.0"', '"v[1]."', '"V[1].0"']),
        ('under = "/tmp/"', ['"/tmp"', '"//tmp/./a/../b"'], ['"/tmpfoo"', '"/tmp/../etc"', '"/tmp/.."', '"/"']),
        ('under = "/"', ['"/"', '"/../etc"'], []),
    ],
)
def test_a_condition_compares_exact_values(test, fits, misses):
    policy = rule(f'{{ arg = "x", {test} }}')

    assert [value for value in fits + misses if match(policy, f'{{"x": {value}}}').number] == fits


@pytest.mark.parametrize(
    ("when", "args", "cause"),
    [
        ('arg = "x", equals = "prod"', "{}", "'x' is missing"),
        ('arg = "x", equals = "prod"', '{"x": null}', "must be a string, not null"),
        ('arg = "x", equals = "prod"', '{"x": ["prod"]}', "must be a string, not a list"),
        ('arg = "x", equals = 1', '{"x": true}', "must be a number, not a boolean"),
        ('arg = "x", equals = true', '{"x": 1}', "must be a boolean, not a number"),
        ('arg = "x", in = [1, "a"]', '{"x": {}}', "must be a number or a string, not an object"),
        ('arg = "x", gt = 5', '{"x": "6"}', "must be a number, not a string"),
        ('arg = "x", glob = "*"', '{"x": 6}', "must be a string, not a number"),
        ('arg = "x", under = "/etc"', '{"x": "../etc"}', "must be an absolute path"),
        ('arg = "x", under = "/tmp"', '{"x": "/etc/passwd\\u0000/../../tmp"}', "must be an absolute path"),
        ('arg = "x.y", equals = 1', '{"x": {}}', "'x.y' is missing"),
        ('arg = "x.0", equals = 1', '{"x": []}', "must lie in an object, not in a list"),
        ('arg = "x[0]", equals = "ls"', '{"x": "ls"}', "must lie in a list, not in a string"),
        ('arg = "x[0]", equals = "ls"', '{"x": {"0": "ls"}}', "must lie in a list, not in an object"),
    ],
)
def test_a_missing_or_mistyped_argument_is_refused_and_dodges_no_rule(when, args, cause):
    with refused("bad_argument", f"{re.escape(cause)}, since rule 1"):
        match(rule(f"{{ {when} }}"), args)


def test_an_index_past_the_end_just_does_not_match():
    policy = rule('{ arg = "steps[1].verb", equals = "push" }')

    assert match(policy, '{"steps": [{}]}').number is None
    assert match(policy, '{"steps": [{}, {"verb": "push"}]}').number == 1


def test_a_condition_that_fails_spares_the_later_ones():
    policy = rule('{ arg = "env", equals = "prod" }, { arg = "rows", gt = 9 }')

    assert match(policy, '{"env": "dev"}').number is None
    with refused("bad_argument", "'rows' is missing"):
        match(policy, '{"env": "prod"}')


@pytest.mark.parametrize("tail", ["; rm x", "&& rm x", "| sh", "> f", "< f", "`id`", "$(id)", "\\nrm x", "../x"])
def test_a_stretched_wildcard_waives_no_vote(tail):
    policy = rule('{ arg = "x", glob = "ls *" }', 'procedure = "none"') + rule("")

    found = match(policy, f'{{"x": "ls {tail}"}}')

    assert (found.number, found.terms.procedure) == (2, "active")
    assert "waives no vote" in found.notes[0]


def test_an_operator_that_the_pattern_spells_out_stretches_nothing():
    policy = rule('{ arg = "x", glob = "ls * | wc" }', 'procedure = "none"')

    assert match(policy, '{"x": "ls a | wc"}').number == 1
    assert match(policy, '{"x": "ls a | sh | wc"}').number is None


@pytest.mark.parametrize(("threshold", "applied"), [("1/3", "2/3"), ("4/5", "4/5")])
def test_a_stretched_wildcard_keeps_a_rules_demands_and_loses_its_leniency(threshold, applied):
    policy = rule('{ arg = "x", glob = "ls *" }', 'class = "routine"', f'threshold = "{threshold}"', "humans = 1")

    plain, stretched = (match(policy, f'{{"x": "{line}"}}').terms for line in ("ls a", "ls a; rm b"))

    assert (plain.class_, plain.threshold, plain.humans) == ("routine", threshold, 1)
    assert (stretched.class_, stretched.threshold, stretched.humans) == ("critical", applied, 1)


def test_a_stretched_wildcard_is_still_denied():
    policy = rule('{ arg = "x", glob = "rm *" }', 'procedure = "deny"')

    assert match(policy, '{"x": "rm a; ls"}').terms.procedure == "deny"


def naive_glob(pattern, text):
    if pattern.startswith("*"):
        return any(naive_glob(pattern[1:], text[start:]) for start in range(len(text) + 1))
    if not pattern or not text:
        return pattern == text
    return pattern[0] in ("?", text[0]) and naive_glob(pattern[1:], text[1:])


@given(st.text("a*?[]!\\\n", max_size=6), st.data())
def test_only_the_star_and_the_question_mark_are_wildcards(pattern, data):
    text = "".join(data.draw(st.just(each) | st.text("a[]\n", max_size=2)) for each in pattern)

    assert bool(glob(pattern)(text)) == naive_glob(pattern, text)


def test_a_glob_of_many_stars_gets_through_the_largest_argument():
    # A rulebook that backtracked would never finish.
    policy = rule(f'{{ arg = "x", glob = "{"*a" * 200}*b" }}')
    text = "a" * (limits.ARGS_BYTES - 20)

    assert match(policy, f'{{"x": "{text}"}}').number is None
    assert match(policy, f'{{"x": "{text}b"}}').number == 1


def test_actions_with_the_same_rules_share_what_is_built_for_them():
    hosts = ", ".join(f'"host{number}"' for number in range(2000))
    rulebook = Rulebook(1, (f'[[rules]]\naction = "http.*"\nwhen = [{{ arg = "host", in = [{hosts}] }}]'))

    tracemalloc.start()
    numbers = {rulebook.match(f"http.{number}", "bot", {"host": "host7"}).number for number in range(200)}
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert numbers == {1}
    assert held_bytes < 2_000_000
