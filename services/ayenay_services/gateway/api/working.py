"""The operations on messages, consultations and intents that take more than one request of the bus."""

from contextlib import nullcontext
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from ayenay.client.answerer import give
from ayenay.core import values
from ayenay.wire import consult, intent
from ayenay.wire.consult import Advice, Consultation, Inquiry, Question
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import Intent, Task
from ayenay.wire.tone import Draft, Message, Review
from ayenay.wire.words import Key
from ayenay_services.gateway.api.operation import Caller, Input

Globs = Annotated[tuple[Key, ...], Meta(max_length=64)]


class KeyedDraft(Draft, frozen=True, kw_only=True):
    key: Key


class KeyedInquiry(Inquiry, frozen=True, kw_only=True):
    key: Key


class Answered(consult.GiveAnswer, frozen=True, kw_only=True):
    id: Key
    # That of the question that the member read.
    turn: int


class Offered(Input, frozen=True):
    performs: Globs = ()
    verifies: Globs = ()


async def send(caller: Caller, draft: KeyedDraft) -> Message:
    return await caller.me.send(draft.channel, draft.text, kind=draft.kind, key=draft.key)


async def review(caller: Caller, draft: Draft) -> Review:
    return await caller.me.review(draft.channel, draft.text, kind=draft.kind)


async def ask(caller: Caller, given: KeyedInquiry) -> Consultation:
    fields = asdict(given)
    opened = await caller.me.link.call(consult.Consult(fields.pop("key"), Inquiry(**fields)))
    return await caller.me.consultation(opened.id, wait=caller.wait) if caller.wait else opened


async def check_inquiry(caller: Caller, inquiry: Inquiry) -> Advice:
    return await caller.me.link.call(consult.CheckInquiry(inquiry))


async def show_consultation(caller: Caller, request: consult.ShowConsultation) -> Consultation:
    return await caller.me.consultation(request.id, wait=caller.wait)


async def list_questions(caller: Caller, _: Input) -> list[Question]:
    return await caller.presence.poll(caller.me.name, consult.QUESTION_TOPIC, caller.me.questions, caller.wait)


async def answer(caller: Caller, given: Answered) -> None:
    question = await caller.me.question(given.id)
    if question.turn != given.turn:
        raise Error(Code.WRONG_STATE, f"{question.id} is now at turn {question.turn}; read its question again")
    await give(caller.me.link, question, consult.GiveAnswer(given.answer, given.cause, given.tokens))


async def submit(caller: Caller, request: intent.Submit) -> Intent:
    args = values.parse("args", request.args).value
    return await caller.me.intent(
        request.action, args, key=request.key, rationale=request.rationale, timeout=request.timeout_s, wait=caller.wait
    )


async def show_intent(caller: Caller, request: intent.ShowIntent) -> Intent:
    return await caller.me.show_intent(request.id, wait=caller.wait)


async def settle(caller: Caller, request: intent.Settle) -> Intent:
    """With no attempt named, a ruling that is repeated or late would fall on one that its sender has not seen."""
    if request.proposal is None and (await caller.me.show_intent(request.id)).proposals:
        raise Error(Code.MALFORMED, "give `proposal`: the last of the intent's `proposals`, as you read them")
    return await caller.me.link.call(request)


async def list_tasks(caller: Caller, offered: Offered) -> list[Task]:
    me, presence = caller.me, caller.presence

    async def look() -> list[Task]:
        tasks = []
        for name in await me.link.call(intent.ListTasks()):
            try:
                tasks.append(await me.link.call(intent.ShowTask(*name)))
            except Error as error:
                # It ended after it was listed.
                if error.code != Code.WRONG_STATE:
                    raise
        return tasks

    offers = offered.performs or offered.verifies
    async with presence.offering(me.name, offered.performs, offered.verifies) if offers else nullcontext():
        return await presence.poll(me.name, intent.TASK_TOPIC, look, caller.wait)
