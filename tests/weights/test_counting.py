"""The count itself, against known answers and a brute-force oracle."""

import random
from collections import Counter
from fractions import Fraction
from itertools import product

import pytest

from ayenay.core.policy.document import parse_policy
from ayenay.core.policy.matching import terms_of
from ayenay.core.procedures.tally import Result, contest_of
from ayenay.core.procedures.weighing import earned_verdict, stated_weight
from ayenay.wire.words import Choice, Roster
from tests.support import vectors

YES, NO = Choice.APPROVE, Choice.REJECT


def terms(**keys):
    policy = parse_policy('[[rules]]\naction = "*"\n' + "".join(f"{key} = {keys[key]!r}\n" for key in keys))
    return terms_of(policy.rules[0], policy)


def count(rule, roster, votes):
    """`votes` has a choice and a confidence for each member that voted."""
    stated = {member: stated_weight(*vote) for member, vote in votes.items()}
    return contest_of(rule, roster, "bot").count({member: vote[0] for member, vote in votes.items()}, stated).result


def test_the_known_tallies():
    cases = vectors.load("weighted_tally.json")

    assert len(cases) == 111
    for case in cases:
        share = Fraction(str(case["threshold"]))
        rule = terms(
            tally="confidence" if case["use_confidence"] else "earned",
            threshold=f"{share.numerator}/{share.denominator}",
            min_votes=case["min_votes"],
        )
        votes = {each["agent"]: (YES if each["approve"] else NO, str(each["confidence"])) for each in case["votes"]}
        roster = Roster(tuple(votes))

        assert count(rule, roster, votes) is (Result.WON if case["outcome"] == "approved" else Result.LOST), case
        too_few = case["outcome"] == "insufficient" and case["name"] != "all_zero"
        assert bool(contest_of(rule, roster, "bot").out_of_reach) == too_few, case


def passes(rule, roster, votes):
    """The rule as the manual states it, once no more votes will come."""
    weights = {}
    for member in roster.members:
        choice, confidence = votes.get(member, (None, None))
        if rule.tally == "earned":
            weights[member] = roster.weights[member] if any(roster.weights.values()) else 1
        else:
            weights[member] = 1 if confidence is None or choice == "abstain" else Fraction(confidence)
    approving = {member for member in votes if votes[member][0] is YES}
    if len(votes) < rule.min_votes or not any(weights.values()) or not approving >= set(rule.veto):
        return False
    share = Fraction(sum(weights[member] for member in approving)) / sum(weights.values())
    return share > Fraction(1, 2) if rule.threshold == ">1/2" else share >= Fraction(rule.threshold)


def test_a_verdict_falls_exactly_when_the_missing_votes_cannot_change_it():
    pick, seen = random.Random(8), Counter()
    possible = [None, (Choice.ABSTAIN, "0"), *product((YES, NO), ("0", "0.4", "1"))]
    for _ in range(600):
        members = tuple("abcde"[: pick.randint(1, 5)])
        keys = {"tally": pick.choice(["confidence", "earned"]), "min_votes": pick.randint(1, 4)}
        keys |= pick.choice([{}, {}, {"threshold": "1/2"}, {"threshold": "1/1"}, {"veto": ["a"]}])
        rule, roster = terms(**keys), Roster(members, weights={m: pick.choice([0, 0, 1, 2, 3, 7]) for m in members})
        voters = pick.sample(members, pick.randint(max(0, len(members) - 3), len(members)))
        votes = {m: (pick.choice([YES] * 5 + [*Choice]), pick.choice([None, "0", "0.1", "0.6", "1"])) for m in voters}
        missing = [member for member in members if member not in votes]

        endings = {
            passes(rule, roster, votes | {m: vote for m, vote in zip(missing, rest, strict=True) if vote})
            for rest in product(possible, repeat=len(missing))
        }

        expected = Result.PENDING if len(endings) == 2 else Result.WON if True in endings else Result.LOST
        assert count(rule, roster, votes) is expected, (rule, roster, votes)
        seen[rule.tally, expected, bool(missing)] += 1
    assert len(seen) == 10


@pytest.mark.parametrize("confidence", ["0.1", "0.7", "0.8", "0.000001", "0.333333"])
def test_three_of_five_equal_votes_meet_three_fifths(confidence):
    votes = {member: (YES if member in "abc" else NO, confidence) for member in "abcde"}

    assert count(terms(tally="confidence"), Roster(tuple(votes)), votes) is Result.WON


@pytest.mark.parametrize(
    ("weights", "approving", "verdict"),
    [
        ((5, 1, 1, 1, 1), "a", True),
        ((5, 1, 1, 1, 1), "bcde", False),
        ((4, 1, 1, 1, 1), "a", False),
        ((0, 0, 0, 0, 0), "abc", True),
        ((0, 0, 0, 0), "ab", False),
        ((1, 0, 0), "bcz", False),
        ((), "a", False),
    ],
)
def test_an_earned_verdict_needs_more_than_half_of_the_weight_or_else_of_the_heads(weights, approving, verdict):
    assert earned_verdict(dict(zip("abcde", weights, strict=False)), set(approving)) is verdict
