"""What a node is shown."""

from collections.abc import Iterable
from string import ascii_uppercase
from typing import TypeVar

from msgspec.structs import replace

from ayenay.wire import subjects
from ayenay.wire.consult import GiveAnswer, Question
from ayenay.wire.summa import Agreement, Dissensus, Emergence, Isolation, Meta, Mode, Partial, Quote, Summa
from ayenay_services.consult.run import Run
from ayenay_services.consult.transcript import Transcript

_ASK = "Give your position, the short claims that it rests on, and what the question misses."
_BY_MODE = {
    Mode.FACTUAL: "Say what is so, and how sure you are.",
    Mode.INTERPRETIVE: "Say what you make of it.",
    Mode.DECISIONAL: "Say what should be done.",
}
_ALONE = "Answer alone. If you have seen another node's answer, other than in this question, say so."
_AGAIN = (
    "The summa shows what the nodes said in the last round. Does your position change, and what do you now see?"
    " State all that you still hold, in your own words. Nobody expects you to agree."
)
_RERUN = "The last attempt was not isolated. Set aside all that you saw of the others' answers to it."

Signed = TypeVar("Signed", bound=Quote | Emergence)
Shared = TypeVar("Shared", Agreement, Partial)


def questions(transcript: Transcript, nodes: Iterable[str]) -> list[Question]:
    run, asked = transcript.run, transcript.run.turn.asked
    summa = (latest := transcript.summa) and _nameless(latest, run)
    notes = (_BY_MODE[run.opened.mode], _ASK, _ALONE, _AGAIN if summa else "", _RERUN if asked.tainted else "")
    own = {said.node: said.answer for said in transcript.said(asked.round - 1)}
    earlier = transcript.said() if asked.isolation is Isolation.RELAXED else ()
    context = transcript.context
    return [
        Question(
            run.id,
            asked.turn,
            asked.round,
            run.opened.by,
            transcript.question,
            context,
            run.opened.mode,
            asked.isolation,
            " ".join(filter(None, notes)),
            asked.due_at,
            subjects.request(node, f"{GiveAnswer.verb}.{run.id}.{asked.turn}"),
            asked.max_tokens,
            summa,
            own.get(node),
            tuple(said for said in earlier if said.node != node),
            run.trace,
        )
        for node in nodes
    ]


def _nameless(summa: Summa, run: Run) -> Summa:
    """Labels follow the digests of the answers, which are random and sealed, and so does every order."""
    meta = summa.meta
    standing = run.standing(meta.rounds)
    shuffled = sorted(summa.answered, key=lambda node: str(standing[node].answer) if node in standing else "")
    label = {node: f"node {ascii_uppercase[n % 26]}{n // 26 or ''}" for n, node in enumerate(shuffled)}

    def names(nodes: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(label[node] for node in nodes if node in label))

    def signed(quotes: Iterable[Signed]) -> tuple[Signed, ...]:
        return tuple(sorted((replace(each, node=label[each.node]) for each in quotes), key=lambda each: each.node))

    def shared(claims: Iterable[Shared]) -> tuple[Shared, ...]:
        hidden = (
            replace(each, provenance=names(each.provenance), quotes=signed(each.quotes), silent=names(each.silent))
            for each in claims
        )
        return tuple(sorted(hidden, key=lambda each: (-len(each.provenance), each.claim)))

    def disputed(each: Dissensus) -> Dissensus:
        positions = signed(each.positions)
        sides = list(dict.fromkeys(position.side for position in positions))
        positions = tuple(replace(position, side=sides.index(position.side)) for position in positions)
        return replace(each, positions=positions, silent=names(each.silent))

    # Built field by field, so that a new one cannot bring a name along.
    return Summa(
        question=summa.question,
        families=summa.families,
        positions=signed(summa.positions),
        answered=names(summa.answered),
        absent=(),
        dissensus=tuple(sorted(map(disputed, summa.dissensus), key=lambda each: (-len(each.positions), each.axis))),
        agreement=shared(summa.agreement),
        partial=shared(summa.partial),
        emergence=signed(summa.emergence),
        meta=Meta(meta.rounds, meta.isolation, meta.convergence_quality, (), meta.synthesizer),
    )
