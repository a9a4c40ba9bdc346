"""A round of voting, and the votes in it."""

from datetime import datetime

from msgspec import Struct

from ayenay.core.procedures.weighing import stated_weight
from ayenay.wire.words import Choice, Purpose

OBJECTIONS = frozenset({Choice.REJECT, Choice.REQUEST_CHANGES})
# From the lowest forum to the highest.
APPEALS = (Purpose.APPEAL, Purpose.COMMITTEE, Purpose.FULL_APPEAL)
ADVISORY = frozenset({Purpose.SHADOW, Purpose.REVISIT, Purpose.SCORE})
# Rounds that have a deadline of their own, beside that of a grant or a lease.
ON_THE_SIDE = frozenset({*APPEALS, *ADVISORY})
# Rounds in which silence may count as consent, so that delivery must be on record.
WITH_A_WINDOW = frozenset({Purpose.LAZY, Purpose.RATIFICATION})

_POINT_DIGITS = 8


class Cast(Struct, frozen=True, omit_defaults=True):
    """A vote on the record. Its signature is in the entry at `seq`."""

    seq: int
    at: datetime
    vote: Choice
    confidence: str | None = None
    reason: str | None = None
    late: bool = False
    shadow: bool = False
    remarks: str | None = None
    replies_to: tuple[str, ...] = ()
    echoes: str | None = None
    review_at: int | None = None
    attested: bool = False

    @property
    def counts(self) -> bool:
        return not (self.late or self.shadow)

    @property
    def point(self) -> str | None:
        """The id by which a reply names this vote's reason. It gives no member away."""
        return self.reason[:_POINT_DIGITS] if self.reason else None


class Round(Struct, omit_defaults=True):
    purpose: Purpose
    seq: int
    # In a round with a window this is the earliest end, since a window runs only while quorum is up.
    deadline: datetime | None
    votes: dict[str, Cast] = {}
    closed: bool = False
    # Who is known to have got the ballot, and why those of them that tried could not judge it.
    delivered: dict[str, str | None] = {}
    # The people to whom a settlement or an appeal is put.
    approvers: tuple[str, ...] = ()
    # Its place in a deliberation of several rounds, and when the last of those must end.
    step: int = 1
    bound: datetime | None = None

    def tally(self) -> dict[str, Choice]:
        """The votes that count."""
        return {member: cast.vote for member, cast in self.votes.items() if not (cast.late or cast.shadow)}

    def stated(self) -> dict[str, int]:
        """What each vote that counts weighs by its confidence."""
        return {member: stated_weight(cast.vote, cast.confidence) for member, cast in self.votes.items() if cast.counts}

    def approving(self) -> set[str]:
        return {member for member, vote in self.tally().items() if vote is Choice.APPROVE}

    def failures(self) -> dict[str, str]:
        """Who could not judge, and has not voted since."""
        return {member: cause for member, cause in self.delivered.items() if cause and member not in self.votes}

    def points(self) -> dict[str, str]:
        """What the next round may reply to, and whose each point is."""
        return {cast.point: member for member, cast in self.votes.items() if cast.point and not cast.shadow}
