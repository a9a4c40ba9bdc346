"""One member's trust as Beta(alpha, beta): how it moves, how it fades, and how sure it is."""

import math
from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate
from typing import Self

from msgspec import Struct

PRIOR = (2.0, 2.0)
PROBATION = (1.0, 3.0)
FLOOR = 0.05
WINDOW_S = 300
# The view `trust.scores` has this too.
HALF_LIFE_DAYS = 90

_DAMPING = (1.0, 0.75, 0.5, 0.25)
_NEW_BELOW = 20
_LEAST_DAMPED_WHILE_NEW = 0.5
_TAIL = 0.05
_SLICES = 400


def day_of(at_s: float) -> int:
    return int(at_s // 86_400)


def kept(days: int) -> float:
    """How much of a piece of evidence is left. It fades by whole days, so a score stands still between entries."""
    return math.pow(0.5, max(0, days) / HALF_LIFE_DAYS)


class Beta(Struct):
    prior: tuple[float, float]
    alpha: float
    beta: float
    day: int
    # The present run of like outcomes.
    run_right: bool | None = None
    run_began_s: float = 0.0
    run_length: int = 0

    @classmethod
    def start(cls, prior: tuple[float, float], at_s: float) -> Self:
        return cls(prior, *prior, day_of(at_s))

    @property
    def score(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    def fade(self, at_s: float) -> None:
        left = kept(day_of(at_s) - self.day)
        self.alpha = self.prior[0] + (self.alpha - self.prior[0]) * left
        self.beta = self.prior[1] + (self.beta - self.prior[1]) * left
        self.day = max(self.day, day_of(at_s))

    def damp(self, right: bool, at_s: float) -> float:
        """Count one more outcome in its run, and give the factor for it. A run's window starts with the run."""
        if right != self.run_right or at_s - self.run_began_s >= WINDOW_S:
            self.run_right, self.run_began_s, self.run_length = right, at_s, 0
        factor = _DAMPING[min(self.run_length, len(_DAMPING) - 1)]
        self.run_length += 1
        return max(factor, _LEAST_DAMPED_WHILE_NEW) if self.alpha + self.beta < _NEW_BELOW else factor

    def add(self, right: bool, amount: float) -> float:
        """Give what was added, which is less than `amount` where the floor is in the way."""
        if right:
            self.alpha += amount
            return amount
        amount = max(0.0, min(amount, self._most_beta - self.beta))
        self.beta += amount
        return amount

    def take_back(self, right: bool, amount: float) -> None:
        if right:
            self.alpha = max(self.prior[0], self.alpha - amount)
            self.beta = min(self.beta, self._most_beta)
        else:
            self.beta = max(self.prior[1], self.beta - amount)

    @property
    def _most_beta(self) -> float:
        return self.alpha * (1 / FLOOR - 1)


@lru_cache(maxsize=4096)
def interval(alpha: float, beta: float) -> tuple[float, float]:
    """The 5th and 95th percentiles, to three decimals. Neither parameter is ever below 1, so the density is bounded."""
    mean = alpha / (alpha + beta)
    reach = 10 * math.sqrt(mean * (1 - mean) / (alpha + beta + 1))
    start = max(0.0, mean - reach)
    step = (min(1.0, mean + reach) - start) / _SLICES
    middles = (start + (index + 0.5) * step for index in range(_SLICES))
    logs = ((alpha - 1) * math.log(x / mean) + (beta - 1) * math.log((1 - x) / (1 - mean)) for x in middles)
    below = [0.0, *accumulate(map(math.exp, logs))]

    def percentile(share: float) -> float:
        mass = share * below[-1]
        end = bisect_left(below, mass)
        return round(start + step * (end - (below[end] - mass) / (below[end] - below[end - 1])), 3)

    return percentile(_TAIL), percentile(1 - _TAIL)
