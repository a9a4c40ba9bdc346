"""Requests to the trust service. No reply draws on a round that is still open."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ayenay.wire.entries import HindsightGiven
from ayenay.wire.request import Request
from ayenay.wire.words import Label, Note, Seq

Part = Literal["voter", "proposer", "executor", "performer", "checker"]


class Evidence(StrEnum):
    """From the weakest to the strongest."""

    SELF_REPORT = "self_report"
    OUTCOME = "outcome"
    RED_TEAM = "red_team"
    REVIEW = "review"
    HINDSIGHT = "hindsight"


class Score(Struct, frozen=True):
    """Beta(alpha, beta), with its mean, and the interval that holds nine tenths of it."""

    alpha: float
    beta: float
    score: float
    low: float
    high: float


class MemberTrust(Score, frozen=True):
    member: str
    prior: tuple[float, float]
    # Its weight in an `earned` tally, and how many judged votes it has cast.
    weight: float
    votes: int
    # Its recent success as a performer, by action.
    affinities: dict[str, float]


class Cause(Struct, frozen=True):
    """What moved a member's trust. `amount` went to alpha if it was `right`, and otherwise to beta.

    That is `share` times `factor`, unless a bound cut it short. If `withdrawn`, it is an earlier amount taken back.
    """

    seq: int
    at: datetime
    proposal: str
    action: str
    evidence: Evidence
    part: Part
    right: bool
    share: float
    factor: float
    amount: float
    why: str
    withdrawn: bool = False
    breaker: bool = False


class Change(Score, frozen=True):
    """A member's trust just after its cause."""

    cause: Cause


class Trust(Struct, frozen=True):
    """The serving members, the most trusted first. It takes in every entry before `next_seq`."""

    members: list[MemberTrust]
    breaker_until: datetime | None
    next_seq: int
    rebuilding: bool


class TrustHistory(MemberTrust, frozen=True):
    """`changes` run from old to new. If there are older ones, `earlier` is the `before` that gives them."""

    changes: list[Change]
    earlier: int | None


class ShowTrust(Request[Trust], frozen=True):
    verb = "trust.show"


class ShowTrustHistory(Request[TrustHistory], frozen=True):
    verb = "trust.history"
    member: Label
    before: Seq | None = None


class GiveHindsight(Request[HindsightGiven], frozen=True):
    verb = "trust.judge"
    id: Label
    good: bool
    note: Note | None = None


class RebuildTrust(Request[Trust], frozen=True):
    verb = "trust.rebuild"
