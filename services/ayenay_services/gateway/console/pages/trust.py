"""Trust today, and one member's over time. Places in a plot are percentages, from its top left."""

from collections.abc import Iterable, Sequence

from ayenay.wire.trust import Change
from ayenay.wire.words import Seq
from ayenay_services.gateway.console.visits import Context, Page, Visit

# The last score stays in force, so its step runs on for this much of the width.
_LAST_STEP = 6


async def everyone(visit: Visit) -> Context:
    return {"trust": await visit.me.trust()}


async def one(visit: Visit) -> Context:
    history = await visit.me.trust_history(visit.id, before=visit.field("before", Seq | None))
    return {"history": history, "plot": plot(history.changes) if history.changes else None}


def plot(changes: Sequence[Change]) -> Context:
    """Steps, since a score moves only when evidence comes."""
    first = changes[0].cause.at
    span_s = (changes[-1].cause.at - first).total_seconds() or 1
    starts = [(each.cause.at - first).total_seconds() / span_s * (100 - _LAST_STEP) for each in changes]

    def steps(heights: Iterable[float]) -> list[str]:
        spans = zip(starts, [*starts[1:], 100], heights, strict=True)
        return [f"{x:.2f},{100 - 100 * height:.2f}" for start, end, height in spans for x in (start, end)]

    band = [*steps(each.high for each in changes), *reversed(steps(each.low for each in changes))]
    return {
        "line": " ".join(steps(each.score for each in changes)),
        "band": " ".join(band),
        "losses": [
            (x, 100 - 100 * each.score)
            for x, each in zip(starts, changes, strict=True)
            if each.cause.right is each.cause.withdrawn
        ],
    }


PAGES = [Page("/trust", "trust", everyone), Page("/trust/{id:str}", "member", one)]
