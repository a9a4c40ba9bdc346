"""The one table of a proposal's states: each event, and what it may follow.

Nothing leads back to `unclaimed`, or to an undo that is not yet claimed. So an action and its undo each have at
most one claim, ever.
"""

from collections.abc import Collection

from msgspec import Struct

from ayenay.wire import entries
from ayenay.wire.words import Execution, Ratification, State, UndoState

UNDECIDED = frozenset({State.PENDING, State.ESCALATED, State.DEFERRED})
GRANTED = frozenset({State.APPROVED, State.PROVISIONAL})
RUNNING = frozenset({Execution.CLAIMED, Execution.UNKNOWN})
UNDER_REVIEW = frozenset({Ratification.PENDING, Ratification.OVERDUE})
UNDO_UNDER_WAY = frozenset({UndoState.DUE, UndoState.OFFERED, UndoState.CLAIMED})
UNDO_NOT_DONE = frozenset({UndoState.FAILED, UndoState.IMPOSSIBLE, UndoState.UNKNOWN})


class After(Struct, frozen=True):
    """What is left out may be anything."""

    state: Collection[State] | None = None
    execution: Collection[Execution] | None = None
    ratification: Collection[Ratification | None] | None = None
    undo: Collection[UndoState] | None = None


_UNCLAIMED = {Execution.UNCLAIMED}
_APPEALABLE = {State.APPROVED, State.REJECTED}

FOLLOWS: dict[type[entries.Event], After] = {
    entries.VoteCast: After(),
    entries.BallotDelivered: After(),
    entries.JudgingFailed: After(),
    entries.AttachmentErased: After(),
    entries.HindsightGiven: After(set(State) - UNDECIDED),
    entries.ProposalEscalated: After({State.PENDING}),
    entries.VerdictReached: After({State.PENDING, State.ESCALATED}),
    entries.ProposalWithdrawn: After(UNDECIDED | GRANTED, _UNCLAIMED),
    entries.GrantExpired: After(GRANTED, _UNCLAIMED),
    entries.GrantRouted: After(GRANTED, _UNCLAIMED),
    entries.GrantClaimed: After(GRANTED, _UNCLAIMED),
    entries.LeaseRenewed: After(GRANTED, {Execution.CLAIMED}),
    entries.LeaseLapsed: After(GRANTED, {Execution.CLAIMED}),
    entries.RestoreRecorded: After(),
    entries.OutcomeReported: After(GRANTED, RUNNING),
    entries.SelfReviewed: After({State.PENDING}),
    entries.ProposalDeferred: After({State.PENDING}),
    entries.ProvisionalGranted: After({State.PENDING}),
    entries.GlassBroken: After(UNDECIDED),
    entries.VoteResumed: After({State.PENDING, State.DEFERRED, State.PROVISIONAL}, _UNCLAIMED),
    entries.ReviewOpened: After({State.PROVISIONAL}, ratification={Ratification.PENDING}),
    entries.ReviewReferred: After(ratification=UNDER_REVIEW),
    entries.ReviewConcluded: After(ratification=UNDER_REVIEW),
    entries.UndoOffered: After(undo={UndoState.DUE}),
    entries.UndoClaimed: After(undo={UndoState.OFFERED}),
    entries.UndoEnded: After(undo=UNDO_UNDER_WAY | UNDO_NOT_DONE),
    entries.RoundTurned: After({State.PENDING, *_APPEALABLE}),
    entries.ProposalAmended: After(),
    entries.AppealFiled: After(_APPEALABLE),
    entries.AppealOpened: After(_APPEALABLE),
    entries.AppealDecided: After(_APPEALABLE),
    entries.DecisionRevisited: After(set(State) - UNDECIDED),
    entries.AdviceGiven: After(set(State) - UNDECIDED),
}
