"""The tally beside a naive one that tries every way in which the missing votes could fall."""

from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from ayenay.core.policy.document import Rule, parse_policy
from ayenay.core.policy.matching import terms_of
from ayenay.core.procedures.tally import Result, contest_of, needed
from ayenay.wire.words import Choice, Purpose, Roster

NAMES = ["ash", "birch", "cedar", "elm", "fir", "oak", "yew"]
TERMS = terms_of(Rule("*"), parse_policy(""))


def some(names, **sizes):
    return st.lists(st.sampled_from(names), unique=True, **sizes).map(tuple) if names else st.just(())


@st.composite
def contests(draw, purpose):
    proposer = draw(st.sampled_from([*NAMES, "bot"]))
    members = draw(some(NAMES, min_size=1, max_size=5))
    approvers = draw(some([name for name in NAMES if name != proposer], max_size=3))
    humans = tuple(name for name in members if name in approvers or draw(st.booleans()))
    families = {name: family for name in members if (family := draw(st.sampled_from(["a", "b", "c", None])))}
    counts = st.sampled_from([0, 0, 1, 2])
    terms = replace(
        TERMS,
        threshold=draw(st.sampled_from(["1/5", "1/3", "1/2", "3/5", "2/3", "4/5", "1/1"])),
        humans=draw(counts),
        families=draw(counts),
        veto=draw(some(NAMES, max_size=draw(counts))),
    )
    consented = frozenset(draw(some(terms.veto)) if purpose is Purpose.OVERRIDE else ())
    contest = contest_of(terms, Roster(members, approvers, humans, families), proposer, purpose, consented)
    choices = st.sampled_from([Choice.APPROVE] * 5 + [None] * 3 + list(Choice))
    return contest, {name: vote for name in sorted(electorate(contest)) if (vote := draw(choices))}


def electorate(contest):
    terms, roster = contest.terms, contest.roster
    if contest.purpose is Purpose.OVERRIDE:
        return set(roster.approvers) | set(terms.veto) - contest.consented
    people = set(roster.approvers) if terms.humans else set()
    return set(roster.members) | people | set(terms.veto) - {contest.proposer}


def passes(contest, yes):
    terms, roster = contest.terms, contest.roster
    backers = [name for name in yes if name != contest.proposer]
    if any(holder not in yes | contest.consented for holder in terms.veto):
        return False
    if contest.purpose is Purpose.OVERRIDE:
        people = [name for name in backers if name in roster.approvers]
        return bool(people) and len(people) >= terms.humans
    return (
        Fraction(len(yes & set(roster.members)), len(roster.members)) >= Fraction(terms.threshold)
        and any(name in roster.members for name in backers)
        and len([name for name in backers if name in roster.humans + roster.approvers]) >= terms.humans
        and len({roster.families[name] for name in backers if name in roster.families}) >= terms.families
    )


def oracle(contest, votes):
    yes = {name for name, vote in votes.items() if vote == "approve"}
    missing = sorted(electorate(contest) - set(votes))
    endings = {
        passes(contest, yes | {name for name, approves in zip(missing, ending, strict=True) if approves})
        for ending in product([True, False], repeat=len(missing))
    }
    return Result.PENDING if len(endings) == 2 else Result.WON if True in endings else Result.LOST


@settings(max_examples=1000)
@given(contests(Purpose.VOTE))
def test_a_vote_is_decided_exactly_when_the_missing_votes_cannot_change_it(case):
    contest, votes = case

    assert contest.voters == electorate(contest)
    assert contest.count(votes).result is oracle(contest, votes)


@settings(max_examples=400)
@given(contests(Purpose.OVERRIDE))
def test_an_override_is_counted_likewise_but_one_rejection_ends_it(case):
    contest, votes = case

    assert contest.voters == electorate(contest)
    assert contest.count(votes).result is (Result.LOST if "reject" in votes.values() else oracle(contest, votes))


def test_a_threshold_is_the_least_count_that_reaches_the_exact_fraction():
    for size, denominator in product(range(1, 65), range(1, 13)):
        for numerator in range(1, denominator + 1):
            count = needed(f"{numerator}/{denominator}", size)
            assert Fraction(count - 1, size) < Fraction(numerator, denominator) <= Fraction(count, size)


@pytest.mark.parametrize("purpose", Purpose)
def test_an_empty_roster_never_approves(purpose):
    assert contest_of(TERMS, Roster(), "bot", purpose).count({}).result is Result.LOST
