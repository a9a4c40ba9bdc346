"""Exact Shapley values of a weighted vote, by counting coalitions and not orders.

A voter's margin is what it adds to a side's lead over the threshold. A coalition wins if it is not empty and its
margins sum to 0 or more, or in a strict game to more than 0. Its size and that sum are all that matter of it.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

# Up to this many voters, every coalition can be listed, whatever the margins are.
_LISTED = 20
# With more voters there is a counter for each size and sum. 64 earned weights or three-digit confidences fit.
_MOST_SUMS = 300_000

Numbers = NDArray[np.int64]


def margins(weights: Sequence[int], in_favour: Sequence[bool], threshold: Fraction) -> list[int]:
    return [
        weight * (threshold.denominator * side - threshold.numerator)
        for weight, side in zip(weights, in_favour, strict=True)
    ]


def affordable(margins: Sequence[int]) -> list[int]:
    """The same game in its lowest terms. One too fine to count is rounded, each margin by under 2 ppm of their sum."""
    divisor = math.gcd(*margins) or 1
    lowest = [margin // divisor for margin in margins]
    span, room = sum(map(abs, lowest)), 2**56 if len(lowest) <= _LISTED else _MOST_SUMS
    return lowest if span <= room else [round(Fraction(margin * room, span)) for margin in lowest]


def shapley(margins: Sequence[int], strict: bool = False) -> list[Fraction]:
    """Each voter's value, for up to 64 voters."""
    game = affordable(margins)
    values = _values(tuple(sorted(game)), int(strict)) if game else {}
    return [values[margin] for margin in game]


@lru_cache(maxsize=1024)
def _values(game: tuple[int, ...], quota: int) -> dict[int, Fraction]:
    size, distinct = len(game), sorted(set(game))
    # reach[k, i, j]: the coalitions of k voters that reach the quota with j times the i-th margin added.
    targets = quota - np.outer(np.array(distinct, dtype=np.int64), np.arange(size + 1))
    reach = (_by_listing if size <= _LISTED and _span(game) > 2**size else _by_counting)(game, targets)
    # The same for coalitions without that voter: those with it are the ones a size smaller, with its margin added.
    for k in range(1, size):
        reach[k, :, :-1] -= reach[k - 1, :, 1:]
    swings = reach[:size, :, 1] - reach[:size, :, 0]
    # The empty coalition never wins, whatever the quota.
    swings[0] = reach[0, :, 1]
    orders = [math.factorial(k) * math.factorial(size - 1 - k) for k in range(size)]
    return {
        margin: Fraction(sum(ways * count for ways, count in zip(orders, counts, strict=True)), math.factorial(size))
        for margin, counts in zip(distinct, swings.T.tolist(), strict=True)
    }


def _span(game: Sequence[int]) -> int:
    return sum(map(abs, game))


def _by_listing(game: Sequence[int], targets: Numbers) -> Numbers:
    """For each size, how many coalitions have a sum of at least each target."""
    sums, sizes = np.zeros(1, np.int64), np.zeros(1, np.int8)
    for margin in game:
        sums, sizes = np.concatenate((sums, sums + margin)), np.concatenate((sizes, sizes + 1))
    rows = (np.sort(sums[sizes == k]) for k in range(len(game) + 1))
    return np.array([len(row) - np.searchsorted(row, targets) for row in rows], dtype=np.int64)


def _by_counting(game: Sequence[int], targets: Numbers) -> Numbers:
    """As `_by_listing`. A coalition of over half is counted by its complement. No count passes C(64, 32) < 2**63."""
    size, half = len(game), len(game) // 2
    # Column 0 stays empty, so that once summed it answers for everything below the least sum.
    zero = 1 - sum(margin for margin in game if margin < 0)
    counts = np.zeros((half + 1, _span(game) + 2), np.int64)
    counts[0, zero] = 1
    low, high = zero, zero + 1
    for seen, margin in enumerate(sorted(game, key=abs), 1):
        for k in range(min(seen, half), 0, -1):
            counts[k, low + margin : high + margin] += counts[k - 1, low:high]
        low, high = low + min(margin, 0), high + max(margin, 0)
    np.cumsum(counts, axis=1, out=counts)

    def at_most(k: int, sums: Numbers) -> Numbers:
        return np.take(counts[k], zero + sums, mode="clip")

    small = [math.comb(size, k) - at_most(k, targets - 1) for k in range(half + 1)]
    large = [at_most(size - k, sum(game) - targets) for k in range(half + 1, size + 1)]
    return np.array(small + large, dtype=np.int64)
