"""A voter's record and the weight that it earns. The service and `trust replay` both use this, and nothing else."""

import math

from msgspec import Struct

# A weight of 1, in the whole numbers that a tally uses.
UNIT = 1000
# Each vote ages the earlier ones, so a record is of about the latest 200, and a voter that changes is found out.
_KEEP = 0.995
# A voter starts as if right once and wrong three times, so one lucky vote cannot give it all of a council's weight.
_RIGHT_AT_FIRST, _WRONG_AT_FIRST = 1, 3


class VotingRecord(Struct):
    right: float = 0.0
    wrong: float = 0.0
    votes: int = 0
    # How many votes have been added, including those since taken back.
    added: int = 0

    @property
    def weight(self) -> int:
        """The log-odds that its next vote is right, and never less than nothing."""
        return max(0, round(UNIT * math.log((self.right + _RIGHT_AT_FIRST) / (self.wrong + _WRONG_AT_FIRST))))

    def add(self, right: bool) -> int:
        """Give the vote's place, by which it can be taken back."""
        self.right = self.right * _KEEP + right
        self.wrong = self.wrong * _KEEP + (not right)
        self.votes += 1
        self.added += 1
        return self.added

    def take_back(self, right: bool, place: int) -> None:
        left = _KEEP ** (self.added - place)
        self.right = max(0.0, self.right - left * right)
        self.wrong = max(0.0, self.wrong - left * (not right))
        self.votes -= 1
