"""What each vote weighs, and whether a side has enough of the weight. All of it is in whole numbers."""

from collections.abc import Mapping, Set
from fractions import Fraction

from msgspec import Struct

from ayenay.wire.words import Choice, Roster, Terms, Weighting

# The one threshold that must be passed, and not just reached.
MORE_THAN_HALF = ">1/2"
# A confidence has at most six decimals, so it is a whole number of millionths.
CERTAIN = 1_000_000
# Earned weights are in thousandths.
EARNED_UNIT = 1000


class Weighing(Struct, frozen=True):
    """Each voter's weight, and the share of their sum that a side must reach or, if `strict`, pass."""

    weights: Mapping[str, int]
    threshold: Fraction
    strict: bool = False

    @property
    def total(self) -> int:
        return sum(self.weights.values())

    def weight_of(self, side: Set[str]) -> int:
        return sum(weight for member, weight in self.weights.items() if member in side)

    def carries(self, side: Set[str]) -> bool:
        """All other voters count against it. A side with no weight carries nothing."""
        weight = self.weight_of(side)
        margin = weight * self.threshold.denominator - self.total * self.threshold.numerator
        return weight > 0 and (margin > 0 if self.strict else margin >= 0)


def share(threshold: str) -> tuple[Fraction, bool]:
    """A threshold's fraction, and whether it is strict."""
    return Fraction(threshold.removeprefix(">")), threshold.startswith(">")


def earned(weights: Mapping[str, int], threshold: str = MORE_THAN_HALF) -> Weighing:
    """Until somebody has earned a weight, heads are counted."""
    return Weighing(weights if any(weights.values()) else dict.fromkeys(weights, 1), *share(threshold))


def earned_verdict(weights: Mapping[str, int], approving: Set[str]) -> bool:
    """The final verdict of these voters by the default `earned` rule, apart from its head count."""
    return earned(weights).carries(approving)


def stated_weight(vote: Choice, confidence: str | None) -> int:
    """An abstention weighs in full, or not knowing would help a proposal more than staying away does."""
    return CERTAIN if confidence is None or vote is Choice.ABSTAIN else int(Fraction(confidence) * CERTAIN)


def weigh(terms: Terms, roster: Roster, stated: Mapping[str, int]) -> Weighing:
    """`stated` has the `stated_weight` of each vote cast. A missing voter has the most that it could have."""
    if terms.tally is Weighting.CONFIDENCE:
        return Weighing({member: stated.get(member, CERTAIN) for member in roster.members}, *share(terms.threshold))
    return earned({member: roster.weights.get(member, 0) for member in roster.members}, terms.threshold)
