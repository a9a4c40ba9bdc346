"""Sorts what a synthesizer found into agreement, dissensus, partial support and emergence."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import replace

from ayenay.wire.summa import (
    Agreement,
    Dissensus,
    Emergence,
    Isolation,
    Meta,
    Mode,
    Panel,
    Partial,
    Position,
    Quote,
    Summa,
)
from ayenay_services.consult.summa.flags import flags_of
from ayenay_services.consult.summa.recommendation import recommend
from ayenay_services.consult.summa.topics import Topic

LEAST_RELEVANCE = 0.5
MOST_EMERGENT = 8
# Whole positions of many nodes would make a summa too large for one message.
LONGEST_POSITION = 600
# The greatest share of dissent among the matters on which several nodes spoke.
_HIGH_UP_TO, _MEDIUM_UP_TO = 0.15, 0.4
_WEIGHT_OF_POSSIBLE = 0.5


def summarise(panel: Panel, topics: Sequence[Topic], synthesizer: str, *, model_failed: str | None = None) -> Summa:
    """`model_failed` says why the configured model did not find these topics."""
    answered = tuple(said.node for said in panel.answers)
    # Absent nodes count, so that two answers out of five are never a majority.
    asked = len(answered) + len(panel.absent)
    stated = stated_positions(panel)
    dissensus: list[Dissensus] = []
    agreement: list[Agreement] = []
    partial: list[Partial] = []
    lone: list[Emergence] = []

    for topic in sorted(_with_denials_joined(topics), key=lambda topic: _rank(topic, stated)):
        quotes = _quotes(topic)
        spoke = {quote.node for quote in quotes}
        provenance = tuple(node for node in answered if node in spoke)
        silent = tuple(node for node in answered if node not in spoke)
        if len(spoke) == 1:
            lone.append(Emergence(quotes[0].node, quotes[0].claim, round(topic.relevance, 2)))
        elif len(topic.sides) > 1:
            sides = enumerate(topic.sides)
            positions = tuple(Position(each.node, each.claim, number) for number, side in sides for each in side)
            dissensus.append(Dissensus(topic.title, topic.kind, positions, silent, topic.possible))
        elif len(spoke) >= asked - 1:
            confidence: Literal["unanimous", "majority"] = "unanimous" if len(spoke) == asked else "majority"
            agreement.append(Agreement(topic.title, confidence, provenance, quotes, silent))
        else:
            partial.append(Partial(topic.title, provenance, quotes, silent))

    summa = Summa(
        question=panel.question,
        answered=answered,
        families=len({said.family for said in panel.answers if said.family}),
        absent=panel.absent,
        dissensus=tuple(dissensus),
        agreement=tuple(agreement),
        partial=tuple(partial),
        # With one answer there is nothing for a claim to be new against.
        emergence=_most_relevant(lone) if len(answered) > 1 else (),
        meta=Meta(1, Isolation.STRICT, _quality(dissensus, agreement, partial, stated), (), synthesizer),
        positions=tuple(replace(each, claim=each.claim[:LONGEST_POSITION]) for each in stated),
    )
    recommendation = recommend(summa) if panel.mode is Mode.DECISIONAL else None
    meta = replace(summa.meta, flags=flags_of(panel, summa, model_failed), recommendation=recommendation)
    return replace(summa, meta=meta)


def stated_positions(panel: Panel) -> tuple[Quote, ...]:
    stated = (Quote(said.node, (said.answer.position or "").strip()) for said in panel.answers)
    return tuple(each for each in stated if each.claim)


def _quotes(topic: Topic) -> tuple[Quote, ...]:
    return tuple(quote for side in topic.sides for quote in side)


def _speakers(topic: Topic) -> int:
    return len({quote.node for quote in _quotes(topic)})


def _with_denials_joined(topics: Iterable[Topic]) -> list[Topic]:
    """Words that are denied in one topic stand undisputed in no other: who shares them joins their side."""
    disputed: list[Topic] = []
    calm: list[Topic] = []
    for topic in topics:
        if sides := tuple(tuple(dict.fromkeys(side)) for side in topic.sides if side):
            tidy = replace(topic, sides=sides)
            (disputed if len(sides) > 1 and _speakers(tidy) > 1 else calm).append(tidy)

    for index, topic in enumerate(disputed):
        joined = []
        for side in topic.sides:
            quotes = dict.fromkeys(side)
            while sharing := next((each for each in calm if not quotes.keys().isdisjoint(_quotes(each))), None):
                calm.remove(sharing)
                quotes |= dict.fromkeys(each for each in _quotes(sharing) if each not in _quotes(topic))
            joined.append(tuple(quotes))
        disputed[index] = replace(topic, sides=tuple(joined))
    return disputed + calm


def _holds_a_position(quotes: Iterable[Quote], stated: Sequence[Quote]) -> bool:
    return any(quote.node == each.node and quote.claim in each.claim for quote in quotes for each in stated)


def _rank(topic: Topic, stated: Sequence[Quote]) -> tuple[bool, bool, int]:
    """The answer to the question comes before its reasons, and what is certain before what is possible."""
    possible = topic.possible and len(topic.sides) > 1
    return not _holds_a_position(_quotes(topic), stated), possible, -_speakers(topic)


def _most_relevant(lone: Iterable[Emergence]) -> tuple[Emergence, ...]:
    relevant = dict.fromkeys(each for each in lone if each.relevance_score >= LEAST_RELEVANCE)
    return tuple(sorted(relevant, key=lambda each: -each.relevance_score)[:MOST_EMERGENT])


def _quality(
    dissensus: Sequence[Dissensus], agreement: Sequence[Agreement], partial: Sequence[Partial], stated: Sequence[Quote]
) -> Literal["high", "medium", "low"]:
    """Shared reasons, however many, do not make up for a split on the answer itself."""
    shared = len(agreement) + len(partial)
    dissent = sum(_WEIGHT_OF_POSSIBLE if each.possible else 1 for each in dissensus)
    if not shared or (density := dissent / (dissent + shared)) > _MEDIUM_UP_TO:
        return "low"
    split = any(_holds_a_position(each.positions, stated) for each in dissensus)
    return "high" if agreement and not split and density <= _HIGH_UP_TO else "medium"
