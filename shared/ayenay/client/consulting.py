"""The client's calls for asking several members at once, and for answering by hand."""

import math
import secrets
from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict, Unpack

import msgspec

from ayenay.client import tracing
from ayenay.client.answerer import Reply, as_request, give
from ayenay.client.link import Link
from ayenay.client.paging import read_pages
from ayenay.client.proposing import Names, listed
from ayenay.client.serving import watch
from ayenay.wire import consult
from ayenay.wire.consult import Advice, Consultation, Given, Inquiry, Question
from ayenay.wire.errors import Code, Error

Progress = Callable[[Consultation], object]


class Terms(TypedDict, total=False):
    """`context` is a text, or texts by their names. `deadline` is in seconds, for all rounds together."""

    context: str | Mapping[str, str] | None
    mode: str
    max_rounds: int
    isolation: str
    widen: Names
    territories: Names
    deadline: float | None
    tokens: int | None


class Consulting:
    link: Link

    async def consult(
        self,
        question: str,
        nodes: Names,
        *,
        key: str | None = None,
        wait: float = math.inf,
        progress: Progress | None = None,
        **terms: Unpack[Terms],
    ) -> Consultation:
        """Ask all nodes at once, each in isolation, and wait for the summa. The same `key` finds it again."""
        request = consult.Consult(secrets.token_hex(16) if key is None else key, _inquiry(question, nodes, terms))
        with tracing.span("consult", "CLIENT"):
            opened = await self.link.call(request)
            return await self.consultation(opened.id, wait=wait, progress=progress) if wait else opened

    async def check_inquiry(self, question: str, nodes: Names, **terms: Unpack[Terms]) -> Advice:
        """Whether the question is worth a consultation. Nobody is asked."""
        return await self.link.call(consult.CheckInquiry(_inquiry(question, nodes, terms)))

    async def consultation(self, id: str, *, wait: float = 0, progress: Progress | None = None) -> Consultation:
        """A consultation as it stands, after waiting up to `wait` seconds for its end."""

        async def look() -> Consultation:
            seen = await self.link.call(consult.ShowConsultation(id))
            if progress:
                progress(seen)
            return seen

        return await watch(self.link, consult.PROGRESS_TOPIC, id, look, lambda seen: seen.ended, wait)

    async def consultations(self, *, limit: int = 20) -> list[Consultation]:
        """The newest in which this member has a part, or for an admin or auditor the newest of all."""
        return await read_pages(self.link, consult.ListConsultations, lambda page: page.consultations, limit)

    async def stop_consultation(self, id: str) -> Consultation:
        """Wait for no more answers. The summa is made of those that have come."""
        return await self.link.call(consult.StopWaiting(id))

    async def answers(self, id: str) -> list[Given]:
        """Every answer, whole, once the consultation has ended."""
        return await read_pages(self.link, lambda after: consult.ReadAnswers(id, after or 0), lambda page: page.answers)

    async def questions(self, *, timeout: float | None = None) -> list[Question]:
        """The questions that wait for this member, oldest first."""
        found = []
        for id, _ in await self.link.call(consult.ListQuestions(), timeout):
            try:
                found.append(await self.question(id))
            except Error as error:
                if error.code != Code.WRONG_STATE:
                    raise
        return found

    async def question(self, id: str) -> Question:
        return await self.link.call(consult.ShowQuestion(id))

    async def answer(self, question: Question | str, answer: Reply) -> None:
        """Answer a question, in hand or by its id. None declines."""
        asked = await self.question(question) if isinstance(question, str) else question
        await give(self.link, asked, as_request(answer))


def _inquiry(question: str, nodes: Iterable[str], terms: Terms) -> Inquiry:
    fields: dict[str, object] = {name: value for name, value in terms.items() if value is not None}
    context = terms.get("context") or {}
    texts = {"context": context} if isinstance(context, str) else context
    fields |= {
        "question": question,
        "nodes": listed(nodes),
        "context": [{"name": name, "text": text} for name, text in texts.items()],
        "widen": listed(terms.get("widen", ())),
        "territories": listed(terms.get("territories", ())),
        "deadline_s": fields.pop("deadline", None),
    }
    try:
        return msgspec.convert(fields, Inquiry)
    except msgspec.ValidationError as error:
        raise Error(Code.MALFORMED, f"the consultation is malformed: {error}") from None
