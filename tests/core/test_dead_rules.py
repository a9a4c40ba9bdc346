"""Rules that can never match are pointed out, and no other rule is."""

from itertools import product

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ayenay import Error
from ayenay.core.policy.conditions import Condition, Fit
from ayenay.core.policy.dead_rules import dead_rules
from ayenay.core.policy.document import Policy, Rule, parse_policy
from ayenay.core.policy.matching import Matcher
from ayenay.core.policy.sieve import Sieve
from ayenay.wire.words import Procedure

STRINGS = ["ls", "ls a", "ls a;b", "ls a;b;c", "/t", "/t/a", "/t/a/..", "/t/../e", "/ta"]
NUMBERS = [-1, 0, 0.5, 1, 1.0, 1.5, 2, 3]


def on_x(**test):
    return Rule("a", when=(Condition("x", **test),))


def waived(pattern):
    return Rule("a", when=(Condition("x", glob=pattern),), procedure=Procedure.NONE)


def policy_of(rules):
    return Policy("default", parse_policy("").councils, tuple(rules))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (Rule("db.*"), Rule("db.drop", "ash")),
        (Rule("a", "ci-*"), Rule("a", ("ci-1", "ci-2*"))),
        (Rule("a"), on_x(equals=1)),
        (on_x(among=[1, 2]), on_x(equals=2.0)),
        (on_x(lt=10), on_x(lt=5, gt=0)),
        (on_x(lt=10, gt=0), on_x(equals=5, lt=20)),
        (on_x(lt=10), Rule("a", when=(Condition("x", lt=5), Condition("x", lt=20)))),
        (on_x(under="/tmp"), on_x(under="/tmp/a")),
        (on_x(under="/"), on_x(under="/tmp")),
        (on_x(under="/tmp"), on_x(among=["/tmp/a", "/tmp/b"])),
        (on_x(glob="ls*"), on_x(glob="ls -l*")),
        (waived("ls*"), waived("ls -l*")),
        (waived("ls*"), on_x(equals="ls -l")),
    ],
)
def test_a_rule_behind_a_wider_one_is_pointed_out(earlier, later):
    assert list(dead_rules(policy_of([earlier, later]))) == [
        f"rule 2 ({later.action}) can never match: rule 1 ({earlier.action}) takes all of its proposals first"
    ]
    assert list(dead_rules(policy_of([later, earlier]))) == []


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Rule("a", ()), "its list of proposers is empty"),
        (on_x(among=[]), "no value of 'x'"),
        (on_x(lt=1, gt=1), "no value of 'x'"),
        (Rule("a", when=(Condition("x", equals="dev"), Condition("x", equals="prod"))), "no value of 'x'"),
    ],
)
def test_a_rule_that_contradicts_itself_is_pointed_out(rule, cause):
    [warning] = dead_rules(policy_of([rule]))

    assert warning.startswith(f"rule 1 (a) can never match: {cause}")


def conditions(options, **tests):
    tests |= {"equals": st.sampled_from(options), "among": st.lists(st.sampled_from(options), max_size=3)}
    chosen = st.lists(st.sampled_from(sorted(tests)), min_size=1, max_size=2)
    return chosen.flatmap(lambda names: st.builds(Condition, st.just("x"), **{name: tests[name] for name in names}))


def policies(condition):
    rule = st.builds(
        Rule,
        st.sampled_from(["*", "a*", "a?", "ab", "a"]),
        st.sampled_from(["*", "*", "b*", ("ash", "bot")]),
        st.lists(condition, max_size=2).map(tuple),
        procedure=st.sampled_from([Procedure.ACTIVE, Procedure.NONE, Procedure.DENY]),
    )
    return st.lists(rule, min_size=3, max_size=6)


GLOBS = st.sampled_from(["*", "ls*", "ls ?", "ls *;*", "ls a;*", "/t/*"])
ON_STRINGS = conditions(STRINGS, glob=GLOBS, under=st.sampled_from(["/", "/t", "/t/a"]))
ON_NUMBERS = conditions([*NUMBERS, True], lt=st.sampled_from(NUMBERS), gt=st.sampled_from(NUMBERS))


@settings(max_examples=300)
@given(policies(ON_STRINGS) | policies(ON_NUMBERS) | policies(st.builds(Condition, st.just("x"), glob=GLOBS)))
@example([waived("ls*"), waived("ls a;*")])
@example([waived("ls*"), on_x(glob="ls*")])
def test_a_rule_reported_dead_never_matches(rules):
    policy = policy_of(rules)
    dead = {int(warning.split()[1]) for warning in dead_rules(policy)}
    matcher = Matcher(policy)

    for action, proposer, value in product(["a", "ab", "abc", "z"], ["ash", "bot", "bay"], [*STRINGS, *NUMBERS, True]):
        try:
            assert matcher.match(action, proposer, {"x": value}).number not in dead
        except Error as error:
            assert error.code == "bad_argument"


@given(st.lists(ON_STRINGS | ON_NUMBERS, min_size=1, max_size=6))
def test_a_rule_that_the_sieve_passes_over_would_neither_match_nor_refuse(firsts):
    sieve = Sieve(firsts)

    for args in ({}, *({"x": value} for value in (*STRINGS, "//t/./a/", "/t\0", "", *NUMBERS, True, None, ["ls"]))):
        tried = sieve.worth_trying(args)
        assert tried == sorted(set(tried))
        assert all(first.fit(args, {}) is Fit.NONE for index, first in enumerate(firsts) if index not in tried)


def test_the_sieve_leaves_only_the_rules_that_can_fit():
    tests = [{"equals": "/a"}, {"equals": "/b/c"}, {"under": "/a"}, {"under": "/b"}, {"glob": "/a*"}, {"glob": "/b/*"}]

    assert Sieve([*(Condition("x", **test) for test in tests), None]).worth_trying({"x": "/b/c"}) == [1, 3, 5, 6]


def test_the_sieve_leaves_only_the_ranges_that_hold_the_number():
    sieve = Sieve([Condition("x", **test) for test in ({"gt": 1}, {"lt": 1}, {"gt": 0, "lt": 2}, {"lt": 1.5})])

    assert sieve.worth_trying({"x": 1}) == [2, 3]
    assert sieve.worth_trying({"x": True}) == sieve.worth_trying({}) == [0, 1, 2, 3]


@pytest.mark.parametrize("test", ["equals", "under", "glob"])
def test_a_long_list_of_rules_is_checked_to_its_end(test):
    rules = [on_x(**{test: f"/srv/{number}"}) for number in range(5000)]

    [warning] = dead_rules(policy_of([*rules, rules[7]]))

    assert warning.startswith("rule 5001 (a) can never match: rule 8 ")


def test_a_policy_too_long_to_check_says_so():
    [warning] = dead_rules(policy_of(Rule(f"*.a{number}") for number in range(1100)))

    assert warning == "the policy is too long to check that the rules from 1001 on can match"
