"""What one round's summa owes to the rounds before it, and whether another is worth asking for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from ayenay.wire.summa import Answer, Dissensus, Flag, Quote, Stop, Summa
from ayenay_services.consult.summa.local.wording import Wording
from ayenay_services.consult.summa.rules import LONGEST_POSITION
from ayenay_services.consult.transcript import Transcript
from ayenay_services.consult.words import phrases, wordings, words

_SAME_WORDS = 0.5
# An echo is nearly all the summa's wording, and mostly not the node's own of before.
_ECHOED, _OWN = 0.8, 0.5

# For each group of nodes that say the same, with their stances, the words that they use.
Shape = dict[frozenset[object], set[str]]


def why_stop(transcript: Transcript, summa: Summa, now: datetime) -> Stop | None:
    run, before = transcript.run, transcript.summa
    if run.turn.closed and run.turn.closed.by:
        return "request"
    if len(run.turn.answered) < 2:
        return "too_few"
    if before and (stable := _stability(before, summa)):
        return stable
    if run.turn.asked.round >= run.opened.max_rounds:
        return "max_rounds"
    return "deadline" if now >= run.deadline else None


def _stability(before: Summa, after: Summa) -> Stop | None:
    """A part that is empty both times has not stopped moving, unless the other is too."""
    agreed, differed = (
        [[_shape([each.quotes]) for each in summa.agreement] for summa in (before, after)],
        [[_shape(_sides(each)) for each in summa.dissensus] for summa in (before, after)],
    )
    if any(differed) and _same(*differed):
        return "dissent_stable"
    return "agreement_stable" if (any(agreed) or not any(differed)) and _same(*agreed) else None


def _sides(dissensus: Dissensus) -> Iterable[Sequence[Quote]]:
    sides = defaultdict(list)
    for position in dissensus.positions:
        sides[position.side].append(position)
    return sides.values()


def _shape(sides: Iterable[Sequence[Quote]]) -> Shape:
    return {frozenset(map(_stance, side)): {word for q in side for word in words(q.claim)} for side in sides}


def _stance(quote: Quote) -> object:
    """What can turn a claim around while nearly all of its words stay."""
    wording = Wording(quote.claim)
    return quote.node, wording.negated, wording.yes, wording.letter, frozenset(wording.numbers)


def _likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 1


def _same(before: list[Shape], after: list[Shape]) -> bool:
    def alike(one: Shape, other: Shape) -> bool:
        return one.keys() == other.keys() and all(
            _likeness(one[side], other[side]) >= _SAME_WORDS
            # It has not stayed put if its words are now nearer to those of another side.
            and all(_likeness(one[side], other[side]) >= _likeness(words, other[side]) for words in one.values())
            for side in one
        )

    return all(any(alike(one, other) for other in b) for a, b in ((before, after), (after, before)) for one in a)


def in_context(transcript: Transcript, summa: Summa, still_tainted: tuple[str, ...]) -> Summa:
    """Adds what only the whole consultation shows."""
    run, round = transcript.run, transcript.run.turn.asked.round
    gone = tuple(node for node in summa.answered if node not in run.turn.answered)
    first = [Quote(each.node, _position(each.answer)) for each in transcript.said(1)] if round > 1 else []
    flags = (*_isolation_flags(transcript, still_tainted), *_later_flags(transcript, gone), *summa.meta.flags)
    meta = replace(summa.meta, rounds=round, isolation=run.opened.isolation, flags=flags, first_positions=tuple(first))
    agreement = tuple(replace(each, confidence="majority") for each in summa.agreement) if gone else summa.agreement
    return replace(summa, agreement=agreement, meta=meta)


def ended(summa: Summa, stop: Stop, max_rounds: int) -> Summa:
    flags, rounds = summa.meta.flags, summa.meta.rounds
    if stop in ("agreement_stable", "dissent_stable") and rounds < max_rounds:
        what = "agreement" if stop == "agreement_stable" else "dissent"
        rest = "; the nodes still differ" if summa.dissensus else ""
        message = f"Converged early: the {what} stopped moving at round {rounds} of {max_rounds}{rest}."
        flags = (*flags, Flag("converged_early", message))
    elif stop in ("deadline", "budget"):
        flags = (*flags, Flag(f"out_of_{stop}", f"The {stop} allowed {rounds} of {max_rounds} rounds."))
    return replace(summa, meta=replace(summa.meta, stopped=stop, flags=flags))


def _position(answer: Answer) -> str:
    """The start of it, if it is long. The whole answer is kept."""
    return next(iter(answer.passages), "")[:LONGEST_POSITION]


def _isolation_flags(transcript: Transcript, still_tainted: tuple[str, ...]) -> Iterator[Flag]:
    for asked in (turn.asked for turn in transcript.run.turns if turn.asked.tainted):
        message = f"Contaminated round: {', '.join(asked.tainted)} saw another's answer in round {asked.round}"
        yield Flag("contaminated", f"{message}, so it was run again with strict isolation.", asked.tainted)
    if still_tainted:
        asked = transcript.run.turn.asked
        when = "also when it was run again" if asked.tainted else "and it could not be run again"
        message = f"Contaminated round: {', '.join(still_tainted)} saw another's answer in round {asked.round}, {when}"
        yield Flag("not_independent", f"{message}. Their agreement is no second opinion.", still_tainted)


def _later_flags(transcript: Transcript, gone: tuple[str, ...]) -> Iterator[Flag]:
    turn = transcript.run.turn
    if gone:
        yield Flag("fell_silent", f"{', '.join(gone)} did not answer again, so their earlier answers stand.", gone)
    if (shown := transcript.summa) is None:
        return
    offered = phrases(wordings(shown), 2)
    before = {said.node: phrases(said.answer.passages, 2) for said in transcript.said(turn.asked.round - 1)}
    now = {node: phrases(transcript.answer(turn.heard[node].event).passages, 2) for node in turn.answered}
    echoes = tuple(
        node
        for node, said in now.items()
        if len(said & offered) > _ECHOED * len(said) and len(said & before.get(node, set())) <= _OWN * len(said)
    )
    if echoes:
        yield Flag("echo", f"{', '.join(echoes)} only echoed the summa, which adds no evidence.", echoes)
