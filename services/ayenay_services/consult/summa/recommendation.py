"""What to do next about a decision. It never picks a side, nor a point between the sides."""

from collections.abc import Sequence

from ayenay.wire.summa import Summa

_NAMED = 3


def recommend(summa: Summa) -> str:
    return f"{_next_step(summa)} This authorises nothing."


def _next_step(summa: Summa) -> str:
    answered, asked = len(summa.answered), len(summa.answered) + len(summa.absent)
    if answered < 2:
        return "Too few nodes answered to decide by. Ask again, or ask others."
    steps = []
    certain = [each.axis for each in summa.dissensus if not each.possible]
    if summa.question in certain:
        steps.append("The nodes are split on the question itself, so read each side.")
    if certain := [axis for axis in certain if axis != summa.question]:
        steps.append(f"Before you decide, settle what the nodes dispute: {_listed(certain)}.")
    if possible := [each.axis for each in summa.dissensus if each.possible]:
        steps.append(f"Check whether they really differ on: {_listed(possible)}.")
    if summa.agreement and not summa.dissensus:
        steps.append(
            f"Decide from what the nodes share and none denies: {_listed([a.claim for a in summa.agreement])}."
        )
    if not summa.agreement and not summa.dissensus:
        steps.append("The nodes reach no agreement to decide by. Narrow the question, or give them more context.")
    if _has_a_lone_position(summa):
        steps.append("Read each position: not all were found to be shared or denied.")
    if summa.emergence:
        steps.append("Weigh what one node alone raised.")
    if summa.absent:
        steps.append(f"Only {answered} of {asked} answered, and the others may dissent.")
    return " ".join(steps)


def _has_a_lone_position(summa: Summa) -> bool:
    quotes = [quote for each in summa.agreement for quote in each.quotes]
    quotes += [quote for each in summa.partial for quote in each.quotes]
    quotes += [position for each in summa.dissensus for position in each.positions]
    return not all(any(q.node == each.node and q.claim in each.claim for q in quotes) for each in summa.positions)


def _listed(titles: Sequence[str]) -> str:
    named = "; ".join(f'"{title.removesuffix(".")}"' for title in titles[:_NAMED])
    return f"{named}; and {len(titles) - _NAMED} more" if titles[_NAMED:] else named
