"""How a window runs down, and which undo is next."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.wire.words import UndoState

TICK_S = 0.5
# Of a longer gap between ticks nothing is known, so it does not count.
_LONGEST_TICK_S = 3.0


class Unsettled(Struct, frozen=True):
    """A decision that went ahead without its votes, with its window if that has begun."""

    id: str
    council: str
    proposer: str
    claim_seq: int
    waits_for: str
    undo: str | None
    window_s: float | None
    ruled_at: datetime | None
    quorum_is_up: bool
    left_s: float | None
    ticked_at: datetime | None


def left_s(review: Unsettled, directory: Directory, now: datetime, can_vote: bool) -> float:
    """What is left of a window. It runs only while the council has quorum and its votes can be taken."""
    if review.left_s is None or review.ticked_at is None:
        return review.window_s or 0
    passed_s = (now - review.ticked_at).total_seconds()
    running = can_vote and review.quorum_is_up and not directory.degraded(review.council)
    return review.left_s - passed_s if running and 0 < passed_s <= _LONGEST_TICK_S else review.left_s


def next_undos(unsettled: Sequence[Unsettled], directory: Directory, now: datetime) -> list[str]:
    """For each proposer, one undo at a time, newest first.

    An undo also waits a little for newer decisions that are still before the council, since they may be next.
    """
    busy = {each.proposer for each in unsettled if each.undo in (UndoState.OFFERED, UndoState.CLAIMED)}
    with_newer_reviews: set[str] = set()
    ids = []
    for each in sorted(unsettled, key=lambda each: -each.claim_seq):
        if each.waits_for in ("council", "outcome"):
            with_newer_reviews.add(each.proposer)
        elif each.undo == UndoState.DUE and each.proposer not in busy:
            busy.add(each.proposer)
            grace = timedelta(seconds=directory.rulebook.policy.council(each.council).ratification.undo_grace)
            if each.proposer not in with_newer_reviews or now >= (each.ruled_at or now) + grace:
                ids.append(each.id)
    return ids
