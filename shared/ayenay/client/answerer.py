"""Answers the questions that are put to a member. The inbox is the truth; a push only saves the wait."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from ayenay.client import tracing
from ayenay.client.ballots import CannotJudge
from ayenay.client.broker import Headers, log
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S, as_async, keep_reading
from ayenay.wire import subjects
from ayenay.wire.consult import QUESTION_TOPIC, GiveAnswer, ListQuestions, Question, ShowQuestion
from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Answer

# Prose, an answer, or an answer and the tokens that it took. None declines.
Reply = str | Answer | tuple[str | Answer, int | None] | None
Consultant = Callable[[Question], Awaitable[Reply] | Reply]

_decode = msgspec.json.Decoder(Question).decode


async def give(link: Link, question: Question, reply: GiveAnswer, timeout_s: float | None = None) -> None:
    await link.call(reply, timeout_s, question.reply_to.removeprefix(subjects.request(link.name, "")))


def as_request(reply: Reply) -> GiveAnswer:
    answer, tokens = reply if isinstance(reply, tuple) else (reply, None)
    if answer is None:
        return GiveAnswer(cause="declined")
    if not isinstance(answer, str | Answer):
        raise TypeError(f"an answer is a str or an ayenay.Answer, not {type(answer).__name__}")
    return GiveAnswer(Answer(answer) if isinstance(answer, str) else answer, tokens=tokens)


class Answerer:
    def __init__(self, link: Link, consultant: Consultant, concurrency: int) -> None:
        self._link = link
        self._threads = ThreadPoolExecutor(concurrency)
        self._consultant = as_async(consultant, self._threads)
        self._slots = asyncio.Semaphore(concurrency)
        self._tasks: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._stale = asyncio.Event()

    async def run(self) -> None:
        try:
            await keep_reading(self._link, QUESTION_TOPIC, self._pushed, self._stale, self._reread)
        finally:
            for task in self._tasks.values():
                task.cancel()
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _pushed(self, _subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        if data:
            question = _decode(data)
            self._take(question.id, question.turn, question)
        else:
            self._stale.set()

    async def _reread(self) -> None:
        """Work on a question that no longer waits is given up, since it may cost money."""
        known = set(self._tasks)
        waiting = await self._link.call(ListQuestions())
        for gone in known.difference(waiting):
            self._tasks.pop(gone).cancel()
        for id, turn in waiting:
            self._take(id, turn, None)

    def _take(self, id: str, turn: int, question: Question | None) -> None:
        if (id, turn) not in self._tasks:
            self._tasks[id, turn] = asyncio.create_task(self._answer(id, turn, question))

    async def _answer(self, id: str, turn: int, question: Question | None) -> None:
        async with self._slots:
            try:
                question = question or await self._link.call(ShowQuestion(id), DELIVERY_S)
            except Error:
                return
            if question.turn != turn:
                return
            with tracing.span_within(question.trace, "answer", "CONSUMER"):
                await self._think_and_give(question)

    async def _think_and_give(self, question: Question) -> None:
        try:
            await give(self._link, question, as_request(await self._consultant(question)), DELIVERY_S)
        except Exception as error:
            # Too late, or another process of the same member got there first.
            if isinstance(error, Error) and error.code in (Code.WRONG_STATE, Code.CONFLICT):
                return
            # Any other exception's message might quote free text, or a secret.
            stated = isinstance(error, CannotJudge) and error.cause
            cause = stated or (error.code if isinstance(error, Error) else f"raised {type(error).__name__}"[:64])
            log.error("%s gave no answer to %s (%s)", self._link.name, question.id, cause, exc_info=not stated)
            with suppress(Error):
                await give(self._link, question, GiveAnswer(cause=cause), DELIVERY_S)
