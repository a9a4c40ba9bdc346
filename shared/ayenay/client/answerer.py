"""Answers the questions that are put to a member."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from ayenay.client import tracing
from ayenay.client.ballots import CannotJudge
from ayenay.client.broker import log
from ayenay.client.errands import Errands, Name
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S, as_async
from ayenay.wire import subjects
from ayenay.wire.consult import MOST_TOKENS, QUESTION_TOPIC, GiveAnswer, ListQuestions, Question, ShowQuestion
from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Answer

# Prose, an answer, or an answer and the tokens that it took. None declines.
Reply = str | Answer | tuple[str | Answer, int | None] | None
Consultant = Callable[[Question], Awaitable[Reply] | Reply]


class CannotAnswer(CannotJudge):
    """There is no answer, though tokens were spent on one. They count toward the consultation's budget."""

    def __init__(self, cause: str, tokens: int) -> None:
        super().__init__(cause)
        self.tokens = tokens


async def give(link: Link, question: Question, reply: GiveAnswer, timeout_s: float | None = None) -> None:
    await link.call(reply, timeout_s, question.reply_to.removeprefix(subjects.request(link.name, "")))


def as_request(reply: Reply) -> GiveAnswer:
    answer, tokens = reply if isinstance(reply, tuple) else (reply, None)
    if answer is None:
        return GiveAnswer(cause="declined", tokens=tokens)
    if not isinstance(answer, str | Answer):
        raise TypeError(f"an answer is a str or an ayenay.Answer, not {type(answer).__name__}")
    return GiveAnswer(Answer(answer) if isinstance(answer, str) else answer, tokens=tokens)


class Answerer(Errands[Question]):
    def __init__(self, link: Link, consultant: Consultant, concurrency: int) -> None:
        super().__init__(link, QUESTION_TOPIC, Question, ListQuestions(), concurrency)
        self._consultant = as_async(consultant, self._threads)

    def _name(self, item: Question) -> Name:
        return item.id, item.turn

    def _request(self, name: Name) -> ShowQuestion:
        return ShowQuestion(name[0])

    async def _handle(self, item: Question) -> None:
        with tracing.span_within(item.trace, "answer", "CONSUMER"):
            await self._think_and_give(item)

    async def _think_and_give(self, question: Question) -> None:
        reply = GiveAnswer()
        try:
            reply = as_request(await self._consultant(question))
            await give(self._link, question, reply, DELIVERY_S)
        except Exception as error:
            # Too late, or another process of the same member got there first.
            if isinstance(error, Error) and error.code in (Code.WRONG_STATE, Code.CONFLICT):
                return
            # Any other exception's message might quote free text, or a secret.
            stated = isinstance(error, CannotJudge) and error.cause
            cause = stated or (error.code if isinstance(error, Error) else f"raised {type(error).__name__}"[:64])
            log.error("%s gave no answer to %s (%s)", self._link.name, question.id, cause, exc_info=not stated)
            spent = error.tokens if isinstance(error, CannotAnswer) else reply.tokens
            # A count that the service would refuse must not keep it from learning the cause.
            tokens = spent if type(spent) is int and 0 <= spent <= MOST_TOKENS else None
            with suppress(Error):
                await give(self._link, question, GiveAnswer(cause=cause, tokens=tokens), DELIVERY_S)
