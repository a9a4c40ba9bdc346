"""Shapley values, against known answers and against the definition."""

import random
from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ayenay_services.trust.shapley import affordable, margins, shapley
from tests.support import vectors


def by_every_order(game, strict):
    orders, values = list(permutations(range(len(game)))), [0] * len(game)
    for order in orders:
        lead, won = 0, False
        for voter in order:
            lead += game[voter]
            wins = lead > 0 if strict else lead >= 0
            values[voter] += wins - won
            won = wins
    return [Fraction(value, len(orders)) for value in values]


def test_the_known_answers_hold():
    cases = vectors.load("shapley.json")
    assert len(cases) == 65
    for case in cases:
        weights = [round(vote["confidence"] * 10**6) for vote in case["votes"]]
        game = margins(weights, [vote["approve"] for vote in case["votes"]], Fraction(str(case["threshold"])))
        assert list(map(float, shapley(game))) == pytest.approx(case["shapley"], abs=1e-12)


@given(
    st.lists(st.integers(-3, 3), max_size=6) | st.lists(st.integers(-(10**7), 10**7), max_size=6),
    st.booleans(),
)
def test_counting_coalitions_gives_what_trying_every_order_does(game, strict):
    assert shapley(game, strict) == by_every_order(game, strict)


@pytest.mark.parametrize("approving", [0, 38, 39, 64])
def test_the_values_of_the_largest_council_sum_to_exactly_its_verdict(approving):
    game = margins([1] * 64, [each < approving for each in range(64)], Fraction(3, 5))
    assert sum(shapley(game)) == (approving >= 39)


def test_three_digits_are_never_rounded_and_six_not_up_to_twenty_voters():
    widest = margins(range(1000, 936, -1), [False] * 64, Fraction(2, 3))
    assert affordable([1000 * margin for margin in widest]) == [margin // 2 for margin in widest]
    fine = [999_983 * 2, *range(-2_999_999, -2_999_980)]
    assert affordable(fine) == fine


def test_rounding_six_digits_in_a_large_council_barely_moves_the_values():
    chance = random.Random(1)
    exact = margins([chance.randint(300, 1000) for _ in range(30)], [each < 20 for each in range(30)], Fraction(3, 5))
    fine = [1000 * margin + chance.randint(0, 1) for margin in exact]
    assert list(map(float, shapley(fine))) == pytest.approx(list(map(float, shapley(exact))), abs=1e-3)
