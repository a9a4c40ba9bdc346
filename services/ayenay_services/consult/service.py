"""Wires consultations: asking, answering and reading."""

import re
from hashlib import sha256

import msgspec

from ayenay.client import tracing
from ayenay.core import limits, signing
from ayenay.core.directory import Directory
from ayenay.core.names import WHOLE_ID
from ayenay.wire import consult
from ayenay.wire.consult import Advice, AnswerPage, Consultation, ConsultationPage, Given, Inquiry, Question
from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Answer, Isolation, Summa
from ayenay_services.consult import rules, store
from ayenay_services.consult.conductor import Conductor
from ayenay_services.consult.questions import questions
from ayenay_services.consult.run import Heard, Run
from ayenay_services.consult.store import CONSULTATIONS, Table, Want
from ayenay_services.platform.agenda import PAGE_ROWS
from ayenay_services.platform.database import Connection
from ayenay_services.platform.redaction import Redactor, refuse_credential
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.scanning import aside

_REPLY_SUBJECT = re.compile(rf"({WHOLE_ID.pattern})\.([0-9]{{1,2}})")
_PAGE_ANSWERS = limits.PAGE_BYTES // (2 * limits.TEXT_BYTES)


async def wire_up(runtime: Runtime) -> None:
    service = Consultations(runtime)
    runtime.bus.route(consult.Consult, service.ask)
    runtime.bus.route(consult.CheckInquiry, service.check)
    runtime.bus.route(consult.StopWaiting, service.stop)
    runtime.bus.route(consult.ShowConsultation, service.show)
    runtime.bus.route(consult.ListConsultations, service.page)
    runtime.bus.route(consult.ReadAnswers, service.answers)
    runtime.bus.route(consult.ListQuestions, service.inbox)
    runtime.bus.route(consult.ShowQuestion, service.question)
    runtime.bus.route_under(consult.GiveAnswer, service.answer)


class Consultations:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._redactor = Redactor(runtime.identity.wall_key)
        self._journal = Conductor(runtime).journal

    async def ask(self, sender: str, request: consult.Consult) -> Consultation:
        id = sha256(f"consult {sender} {request.key}".encode()).hexdigest()[:20]
        inquiry = await self._clean(request.inquiry)
        given = inquiry.question, msgspec.json.encode(inquiry.context).decode() if inquiry.context else None
        digests, texts = signing.attach(*given)
        input_tokens, trace = rules.asking_tokens(inquiry.question, inquiry.context), tracing.traceparent()

        def step(table: Table) -> Run:
            table.batch.directory.member(sender)
            if id in table.runs:
                return table.run(id)
            rules.check_room(sender, table.open_by[sender])
            opened, advice = rules.open_consultation(id, sender, inquiry, digests, table.batch.directory)
            run = table.open(opened, texts, advice, trace if tracing.is_sampled(trace) else None)
            return table.record(run, rules.ask(run, table.batch.now, input_tokens))

        run = await self._journal.submit(Want(id, sender), step)
        if run.opened.question == digests[0]:
            return _view(run, inquiry.question, None)
        async with self._runtime.reads.connection() as db:
            stored = [digest and await store.text(db, run.seq, digest) for digest in run.opened.attachments]
            if not rules.is_same(run.opened, inquiry) or (stored[0] is not None and tuple(stored) != given):
                raise Error(Code.CONFLICT, f"this key already names {id}, which is another consultation")
            return await _read(db, run)

    async def check(self, sender: str, request: consult.CheckInquiry) -> Advice:
        inquiry = await self._clean(request.inquiry)
        async with self._runtime.reading(sender) as (_, directory):
            return rules.open_consultation("", sender, inquiry, [None, None], directory)[1]

    async def answer(self, sender: str, request: consult.GiveAnswer, subject: str) -> None:
        """The node is the sender, and the question is that of the subject, so nobody can answer for another."""
        if not (named := _REPLY_SUBJECT.fullmatch(subject)):
            raise Error(Code.MALFORMED, "an answer goes to the `reply_to` of its question")
        if (request.answer is None) == (request.cause is None):
            raise Error(Code.MALFORMED, "give either an answer, or the cause why there is none")
        refuse_credential("the cause", request.cause)
        id, turn = named[1], int(named[2])
        answer = request.answer and rules.clean_answer(request.answer, self._redactor)
        text = msgspec.json.encode(answer).decode() if answer else None
        [digest], texts = signing.attach(text)

        def step(table: Table) -> Heard | None:
            table.batch.directory.member(sender)
            rules.check_asked(run := table.run(id), sender, turn)
            if earlier := run.turns[turn - 1].heard.get(sender):
                return earlier
            guess = run.turn.asked.input_tokens + rules.tokens_in(text) if text else 0
            tokens = guess if request.tokens is None else request.tokens
            table.record(run, rules.answer(run, sender, turn, digest, request.cause, tokens), texts)
            table.run(id)
            return None

        if earlier := await self._journal.submit(Want(id), step):
            async with self._runtime.reads.connection() as db:
                stored = earlier.event.answer and await store.text(db, earlier.seq, earlier.event.answer)
            if (stored, earlier.event.cause) != (text, request.cause):
                raise Error(Code.CONFLICT, f"{sender} has already given another answer to this question")

    async def stop(self, sender: str, request: consult.StopWaiting) -> Consultation:
        async with self._runtime.reading(sender) as (db, _):
            id = (await CONSULTATIONS.find(db, request.id)).id

        def step(table: Table) -> None:
            table.record(run := table.run(id), rules.stop(run, table.batch.directory, sender))

        await self._journal.submit(Want(id), step)
        return await self.show(sender, consult.ShowConsultation(id))

    async def show(self, sender: str, request: consult.ShowConsultation) -> Consultation:
        async with self._runtime.reading(sender) as (db, directory):
            return await _read(db, await _readable(db, directory, sender, request.id))

    async def page(self, sender: str, request: consult.ListConsultations) -> ConsultationPage:
        async with self._runtime.reading(sender) as (db, directory):
            runs = await CONSULTATIONS.page(db, request.before, None if directory.audits(sender) else sender)
            views = [_view(run, await store.text(db, run.seq, run.opened.question), None) for run in runs]
        return ConsultationPage(views, runs[-1].seq if len(runs) == PAGE_ROWS else None)

    async def answers(self, sender: str, request: consult.ReadAnswers) -> AnswerPage:
        async with self._runtime.reading(sender) as (db, directory):
            run = await _readable(db, directory, sender, request.id)
            if not run.ended and run.turn.asked.isolation is Isolation.STRICT:
                raise Error(Code.WRONG_STATE, f"the answers are sealed until {run.id} has ended")
            heard = [
                (turn.asked.round, each)
                for turn in run.turns
                for each in turn.heard.values()
                if each.event.answer and each.seq > request.after
            ]
            given = []
            for round, each in heard[:_PAGE_ANSWERS]:
                event = each.event
                if text := await store.text(db, each.seq, str(event.answer)):
                    answer, family = msgspec.json.decode(text, type=Answer), run.opened.families.get(event.node)
                    given.append(Given(event.node, family, event.turn, round, answer, run.is_set_aside(event)))
        return AnswerPage(given, heard[_PAGE_ANSWERS - 1][1].seq if len(heard) > _PAGE_ANSWERS else None)

    async def inbox(self, sender: str, _: consult.ListQuestions) -> list[tuple[str, int]]:
        async with self._runtime.reading(sender) as (db, _directory):
            return await store.waiting_for(db, sender)

    async def question(self, sender: str, request: consult.ShowQuestion) -> Question:
        async with self._runtime.reading(sender) as (db, _):
            run = await CONSULTATIONS.find(db, request.id)
            asked_in = [turn.asked.turn for turn in run.turns if sender in turn.asked.nodes]
            rules.check_awaited(run, sender, max(asked_in, default=0))
            return questions(await store.transcript(db, run), [sender])[0]

    async def _clean(self, inquiry: Inquiry) -> Inquiry:
        size = len(inquiry.question) + sum(len(each.text) + 1 for each in inquiry.context)
        return await aside(size, rules.clean_inquiry, inquiry, self._redactor)


async def _readable(db: Connection, directory: Directory, member: str, prefix: str) -> Run:
    run = await CONSULTATIONS.find(db, prefix)
    if member in run.parties or directory.audits(member) or await store.is_cited_for(db, run.id, member):
        return run
    raise Error(Code.FORBIDDEN, f"{member} has no part in {run.id}, and is neither an admin nor an auditor")


async def _read(db: Connection, run: Run) -> Consultation:
    made = run.summed if run.ended else None
    text = await store.text(db, made.summa_seq, made.summa.summa) if made and made.summa else None
    summa = msgspec.json.decode(text, type=Summa) if text else None
    return _view(run, await store.text(db, run.seq, run.opened.question), summa)


def _view(run: Run, question: str | None, summa: Summa | None) -> Consultation:
    opened, turn = run.opened, run.turn
    return Consultation(
        run.id,
        run.at,
        opened.by,
        question,
        opened.mode,
        opened.isolation,
        run.stage,
        turn.asked.round,
        opened.max_rounds,
        (*opened.nodes, *opened.widen),
        turn.answered,
        turn.waiting_on,
        run.absent(),
        None if turn.closed else turn.asked.due_at,
        run.spent,
        run.advice,
        summa,
        run.ended.problem if run.ended else None,
    )
