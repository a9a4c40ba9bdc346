"""Going ahead without the votes, and settling up afterwards."""

from ayenay.wire.entries.event import ProposalEvent
from ayenay.wire.words import (
    Choice,
    Ratification,
    ReviewBasis,
    UndoState,
)


class SelfReviewed(ProposalEvent, frozen=True):
    """The six questions as the proposer's facts answer them, and those whose answer defers the proposal."""

    answers: dict[str, bool | None]
    concerns: tuple[str, ...]

    @property
    def sealed(self) -> bool:
        return True


class ProposalDeferred(ProposalEvent, frozen=True):
    episode: int
    cause: str
    why: str
    tally: dict[str, Choice]


class ProvisionalGranted(ProposalEvent, frozen=True):
    """`spent` counts the proposer's budget with this grant, and is 0 for an emergency, which takes none of it."""

    council: str
    proposer: str
    episode: int
    spent: int
    why: str
    tally: dict[str, Choice]


class GlassBroken(ProposalEvent, frozen=True):
    """Signed like a vote in that round, with `break_glass` for the vote."""

    by: str
    round: int
    reason: str
    key: bytes
    signature: bytes
    attested: bool = False

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.reason,)


class VoteResumed(ProposalEvent, frozen=True):
    """A deferred proposal, or an unused provisional grant, returns to a normal vote in a new round.

    With `active`, a lazy consensus has become an active vote.
    """

    why: str
    active: bool = False


class ReviewOpened(ProposalEvent, frozen=True):
    council: str
    window_s: float
    silence_ratifies: bool


class ReviewReferred(ProposalEvent, frozen=True):
    """The council gave no answer, and a new round puts the question to these people."""

    approvers: tuple[str, ...]
    overdue: bool
    why: str
    tally: dict[str, Choice]


class ReviewConcluded(ProposalEvent, frozen=True):
    ratification: Ratification
    basis: ReviewBasis
    ratifiers: tuple[str, ...]
    tally: dict[str, Choice]


class UndoOffered(ProposalEvent, frozen=True):
    pass


class UndoClaimed(ProposalEvent, frozen=True):
    member: str
    key: str


class UndoEnded(ProposalEvent, frozen=True):
    """`by` is None where no member said so: there was no undo to run, or its time ran out."""

    result: UndoState
    by: str | None = None
    why: str = ""
    detail: str | None = None
    # A person has dealt with an undo that was not done.
    settles: bool = False

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.detail,)
