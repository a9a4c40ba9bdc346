"""Consultations: the list, a question to answer, and the summa."""

from ayenay.wire.consult import ListConsultations, Question
from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Answer
from ayenay.wire.words import Seq
from ayenay_services.gateway.console.visits import Context, Page, Visit, unless_refused


async def listing(visit: Visit) -> Context:
    return {"page": await visit.me.link.call(ListConsultations(visit.field("before", Seq | None)))}


async def read(visit: Visit) -> Context:
    seen = await visit.me.consultation(visit.id)
    asked = visit.me.name in seen.waiting_on
    return {
        "seen": seen,
        "question": await unless_refused(visit.me.question(seen.id), Code.WRONG_STATE) if asked else None,
        "answers": await visit.me.answers(seen.id) if seen.ended and seen.question is not None else [],
    }


async def _as_shown(visit: Visit) -> Question:
    question = await visit.me.question(visit.id)
    if question.turn != visit.field("turn", int):
        raise Error(Code.WRONG_STATE, "another round has begun since that page was shown; read it again")
    return question


async def answer(visit: Visit) -> None:
    def lines(name: str) -> tuple[str, ...]:
        return tuple(line for line in visit.form.get(name, "").split("\n") if line.strip())

    said = visit.text("text") or "", visit.text("position"), lines("claims"), lines("missing")
    given = Answer(*said, saw_draft="saw_draft" in visit.form)
    if not given.passages:
        raise Error(Code.MALFORMED, "give a position, a claim or some reasoning, or else decline")
    await visit.me.answer(await _as_shown(visit), given)


async def decline(visit: Visit) -> None:
    await visit.me.answer(await _as_shown(visit), None)


PAGES = [
    Page("/consultations", "consultations", listing),
    Page("/consultations/{id:str}", "consultation", read, {"answer": answer, "decline": decline}),
]
