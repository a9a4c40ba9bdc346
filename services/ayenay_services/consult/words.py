"""Compares texts by their words alone, which needs no model."""

import re
from collections.abc import Iterable, Iterator

from ayenay.wire.summa import Agreement, Partial, Summa

_WORD = re.compile(r"\w+")


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def phrases(texts: Iterable[str], length: int) -> set[int]:
    """Every run of so many words that lies within one text. A hash stands for each, in a fraction of the memory."""
    found: set[int] = set()
    for text in texts:
        each = words(text)
        found.update(map(hash, zip(*(each[start:] for start in range(length)), strict=False)))
    return found


def wordings(summa: Summa) -> Iterator[str]:
    supported: list[Agreement | Partial] = [*summa.agreement, *summa.partial]
    for shared in supported:
        yield shared.claim
        yield from (quote.claim for quote in shared.quotes)
    for dissensus in summa.dissensus:
        yield dissensus.axis
        yield from (position.claim for position in dissensus.positions)
    yield from (each.claim for each in summa.emergence)
    yield from (each.claim for each in summa.positions)
