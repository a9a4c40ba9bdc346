"""Wires intents: submitting, tasks and their reports, and a person's last word."""

from hashlib import sha256

from msgspec import Raw

from ayenay.client import tracing
from ayenay.core import limits, signing, values
from ayenay.core.names import check_action
from ayenay.wire import intent
from ayenay.wire.entries import IntentSubmitted, TaskReported
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import Intent, IntentPage, Phase, Task, Word
from ayenay.wire.words import Execution, Kind, Role
from ayenay_services.intent import plan, rules, store, views
from ayenay_services.intent.driver import Driver
from ayenay_services.intent.store import INTENTS, Board, Want
from ayenay_services.intent.work import Work
from ayenay_services.platform.agenda import PAGE_ROWS
from ayenay_services.platform.database import Connection
from ayenay_services.platform.models.client import ModelClient
from ayenay_services.platform.redaction import Redactor, refuse_credential
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.scanning import aside


async def wire_up(runtime: Runtime) -> None:
    redactor, arbiter = Redactor(runtime.identity.wall_key), runtime.settings.arbiter
    model = await runtime.exits.enter_async_context(ModelClient(arbiter)) if arbiter else None
    driver = Driver(runtime, redactor, model)
    await driver.start()
    service = Intents(runtime, redactor, driver)
    runtime.bus.route(intent.Submit, service.submit)
    runtime.bus.route(intent.ShowIntent, service.show)
    runtime.bus.route(intent.ListIntents, service.page)
    runtime.bus.route(intent.Settle, service.settle)
    runtime.bus.route(intent.ListTasks, service.inbox)
    runtime.bus.route(intent.ShowTask, service.task)
    runtime.bus.route(intent.Report, service.report)


class Intents:
    def __init__(self, runtime: Runtime, redactor: Redactor, driver: Driver) -> None:
        self._runtime = runtime
        self._redactor = redactor
        self._journal = driver.journal

    async def submit(self, sender: str, request: intent.Submit) -> Intent:
        """A performer needs the very arguments, so a credential in them cannot be replaced, and is refused."""
        check_action(request.action)
        args = await aside(len(request.args), self._redactor.without_credential, "args", request.args)
        limits.check_text("the rationale", request.rationale)
        refuse_credential("the rationale", request.rationale)
        id, trace = sha256(f"intent {sender} {request.key}".encode()).hexdigest()[:20], tracing.traceparent()
        (args_digest, rationale), texts = signing.attach(args.text, request.rationale)

        def step(board: Board) -> Work:
            board.batch.directory.member(sender)
            if id in board.works:
                return board.works[id]
            rules.check_room(sender, board.open_by[sender])
            rule, terms = rules.rule_for(board.batch.directory, board.batch.now, sender, request.action, args.value)
            verifiers = rule.performers if rule.verifiers is None else rule.verifiers
            pool = terms.council, rule.read_only, verifiers, rule.answers, rule.checks, request.timeout_s
            event = IntentSubmitted(id, sender, request.action, str(args_digest), rationale, *pool)
            return board.submit(event, texts, trace if tracing.is_sampled(trace) else None)

        work = await self._journal.submit(Want(id, sender), step)
        if work.submitted.args == args_digest:
            return views.outline(work, texts)
        async with self._runtime.reads.connection() as db:
            first = work.submitted
            stored = await store.some_texts(db, work, *first.attachments)
            # What has been erased cannot be compared.
            old_args, why = stored.get(first.args), stored.get(first.rationale or "")
            other_texts = old_args and (
                not values.same(values.decode(old_args.text), args.value)
                or (why and why.text) != (request.rationale or None)
            )
            if first.action != request.action or other_texts:
                raise Error(Code.CONFLICT, f"this key already names {id}, which is another intent")
            return await _view(db, work)

    async def show(self, sender: str, request: intent.ShowIntent) -> Intent:
        async with self._runtime.reading(sender) as (db, directory):
            rules.check_reader(work := await INTENTS.find(db, request.id), directory, sender)
            return await _view(db, work)

    async def page(self, sender: str, request: intent.ListIntents) -> IntentPage:
        async with self._runtime.reading(sender) as (db, directory):
            councils = [store.approvers(name, request.waiting) for name in rules.councils_of(directory, sender)]
            if request.waiting:
                member = directory.member(sender)
                admin = member.kind is Kind.HUMAN and Role.ADMIN in member.roles
                parties = [store.approvers(waiting=True)] if admin else councils
            else:
                parties = [sender, *councils]
            if directory.audits(sender) and not request.waiting:
                works = await INTENTS.page(db, request.before, None)
            else:
                works = await INTENTS.page(db, request.before, *parties) if parties else []
        return IntentPage(
            [views.outline(work, {}) for work in works], works[-1].seq if len(works) == PAGE_ROWS else None
        )

    async def settle(self, sender: str, request: intent.Settle) -> Intent:
        async with self._runtime.reading(sender) as (db, directory):
            rules.check_reader(seen := await INTENTS.find(db, request.id), directory, sender)
            proposal = await store.proposal_of(db, seen) if seen.attempts else None
        if proposal and proposal.execution is Execution.UNKNOWN:
            raise Error(
                Code.WRONG_STATE, f"first say whether it ran: `ayenay outcome {proposal.id[:8]} succeeded|failed`"
            )
        found = plan.results(seen, seen.attempt, proposal) if proposal else []

        def step(board: Board) -> None:
            if (work := board.work(seen.id)).seqs != seen.seqs:
                raise Error(Code.BUSY, f"{work.id} has moved on meanwhile")
            board.record(work, rules.settle(work, found, board.batch.directory, sender, request))

        await self._journal.submit(Want(seen.id), step)
        return await self.show(sender, intent.ShowIntent(seen.id))

    async def inbox(self, sender: str, _: intent.ListTasks) -> list[tuple[str, int]]:
        async with self._runtime.reading(sender) as (db, _directory):
            return await store.tasks_for(db, sender)

    async def task(self, sender: str, request: intent.ShowTask) -> Task:
        async with self._runtime.reading(sender) as (db, _):
            job = rules.job_of(work := await INTENTS.find(db, request.id), sender, request.number)
            rules.check_in_hand(work, job, await store.now(db))
            return views.task(work, job, await store.some_texts(db, work, *work.needed_for(job.result)))

    async def report(self, sender: str, request: intent.Report) -> None:
        text, fingerprint = self._redactor.optional("the reason", request.reason), None
        if request.word is Word.DONE:
            given = Raw(b'{"result":%b}' % bytes(request.result))
            result = await aside(len(given), self._redactor.arguments, "the result", given)
            text, fingerprint = result.text, values.fingerprint(result.value)
        [digest], texts = signing.attach(text)

        def step(board: Board) -> TaskReported | None:
            board.batch.directory.member(sender)
            job = rules.job_of(work := board.work(request.id), sender, request.number)
            if job.report:
                return job.report
            board.record(work, rules.report(work, job, request.word, digest, fingerprint, board.batch.now), texts)
            job.fingerprint = fingerprint
            return None

        if earlier := await self._journal.submit(Want(request.id), step):
            async with self._runtime.reads.connection() as db:
                stored = (await store.texts_of(db, await INTENTS.find(db, request.id))).get(earlier.text or "")
            if earlier.word is not request.word or (stored and stored.text != text):
                raise Error(Code.CONFLICT, f"{sender} has already reported something else on this task")


async def _view(db: Connection, work: Work) -> Intent:
    if work.phase in (Phase.VOTING, Phase.WORKING) or not work.attempts:
        return views.outline(work, await store.some_texts(db, work, work.args))
    found = plan.results(work, work.attempt, await store.proposal_of(db, work))
    return views.whole(work, found, await store.texts_of(db, work))
