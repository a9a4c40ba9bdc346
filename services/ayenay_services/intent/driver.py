"""Takes each intent's next step, until it must wait."""

import asyncio
import random
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import structlog
from msgspec import Raw, Struct

from ayenay.client import tracing
from ayenay.core import signing, values
from ayenay.core.directory import Directory
from ayenay.core.names import INTENT
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire import entries, quorum, subjects
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import NEWS_TOPIC, TASK_TOPIC, Duty, Phase
from ayenay.wire.request import Request
from ayenay_services.intent import arbiter, plan, rules, store, views
from ayenay_services.intent.pool import Pool
from ayenay_services.intent.store import INTENTS, Board, IntentStore, Want
from ayenay_services.intent.work import Job, Work
from ayenay_services.platform.agenda import DUE_ROWS
from ayenay_services.platform.batch import Texts
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.models.client import ModelClient
from ayenay_services.platform.redaction import Redactor
from ayenay_services.platform.runtime import Runtime

log = structlog.get_logger()

_LOOK_EVERY_S = 0.5
# With this many intents in hand, more that are due wait for the next look.
_BUSY_AT = 512
# A push from quorum may be lost, and a freeze ends with none.
_LONGEST_SLEEP = timedelta(seconds=10)
# The service reports a read's outcome itself, and takes that up again after a restart.
_READ_LEASE_S = 86_400


class Scene(Struct, frozen=True):
    work: Work
    proposal: Proposal | None
    directory: Directory
    now: datetime


class Driver:
    def __init__(self, runtime: Runtime, redactor: Redactor, model: ModelClient | None) -> None:
        self._runtime = runtime
        self._redactor = redactor
        self._model = model
        self._pool = Pool(runtime.bus.link)
        self._dice = random.Random()
        self._driving: dict[str, asyncio.Task[None]] = {}
        self._nudged: set[str] = set()
        self.journal = runtime.journal(IntentStore(), self._committed)

    async def start(self) -> None:
        await self._pool.listen()
        news = subjects.to(INTENT, f"{quorum.VERDICT_TOPIC}.*")
        await self._runtime.bus.link.nats.listen(
            news, lambda subject, *_: self._nudge(subject.rpartition(".")[2]), INTENT
        )
        self._runtime.exits.callback(self._stop)
        self._runtime.poll(_LOOK_EVERY_S, self._look)

    def _stop(self) -> None:
        for task in self._driving.values():
            task.cancel()

    def _committed(self, board: Board) -> None:
        for work in board.changed.values():
            if work.id in board.news:
                self._runtime.bus.spawn(self._runtime.bus.push(work.submitted.by, f"{NEWS_TOPIC}.{work.id}", b""))
            if not (work.ended or work.reports_due(board.batch.now)):
                self._nudge(work.id)

    async def _look(self) -> bool:
        async with self._runtime.reads.connection() as db:
            if self._driving:
                self._runtime.activity.stir()
                await INTENTS.put_off(db, list(self._driving))
            due = await INTENTS.take_due(db)
        for id in due:
            self._nudge(id)
        return len(due) == DUE_ROWS and len(self._driving) < _BUSY_AT

    def _nudge(self, id: str) -> None:
        self._nudged.add(id)
        if id not in self._driving:
            self._driving[id] = asyncio.create_task(self._drive(id))

    async def _drive(self, id: str) -> None:
        try:
            while id in self._nudged:
                self._nudged.discard(id)
                if (scene := await self._read(id)).work.ended:
                    return
                with tracing.span_within(scene.work.trace, "step", "INTERNAL"):
                    await self._take(scene)
        except Error as error:
            log.warning("a step of an intent will be tried again", id=id, error=str(error))
        finally:
            self._nudged.discard(id)
            del self._driving[id]

    async def _read(self, id: str) -> Scene:
        async with self._runtime.reading() as (db, directory):
            work, now = await store.work_now(db, id)
            proposal = await store.proposal_of(db, work) if work.attempts and not work.ended else None
            return Scene(work, proposal, directory, now)

    async def _texts(self, work: Work, *digests: str | None) -> Texts:
        async with self._runtime.reads.connection() as db:
            return await store.some_texts(db, work, *digests)

    async def _args(self, work: Work) -> Raw:
        return Raw((await self._texts(work, work.args))[work.args].text.encode())

    async def _take(self, scene: Scene) -> None:
        work, proposal = scene.work, scene.proposal
        if proposal is None:
            await self._propose(scene, plan.Propose())
            return
        new_policy = proposal.unspent and proposal.opened.policy_version != scene.directory.rulebook.version
        args = values.decode(await self._args(work)) if new_policy else None
        step = plan.next_step(work, proposal, scene.directory, scene.now, lambda: args)
        match step:
            case plan.Wait():
                sleep = min(step.until - scene.now, _LONGEST_SLEEP) if step.until else _LONGEST_SLEEP
                async with self._runtime.reads.connection() as db:
                    await INTENTS.put_off(db, [work.id], sleep)
            case plan.Propose():
                await self._propose(scene, step)
            case plan.ClaimRead():
                await self._ask_quorum(scene, quorum.Claim(proposal.id, await self._args(work), work.id, _READ_LEASE_S))
            case plan.Assign():
                await self._assign(scene, proposal, step)
            case plan.Arbitrate():
                await self._arbitrate(scene, proposal, step.fault)
            case Request():
                await self._ask_quorum(scene, step)
            case _:
                await self._record(scene, step)

    async def _ask_quorum(self, scene: Scene, request: Request[Any]) -> None:
        await self._runtime.bus.link.call(request)
        self._nudged.add(scene.work.id)
        if isinstance(request, quorum.Route):
            await self._send_tasks(scene.work, scene.work.attempt.jobs[-1:])

    async def _propose(self, scene: Scene, step: plan.Propose) -> None:
        work, submitted = scene.work, scene.work.submitted
        pool = scene.proposal.opened.rule.performers if scene.proposal else ()
        if step.tried and not await self._offering(scene, "perform", pool, step.tried):
            await self._record(scene, entries.TasksAssigned(work.id, "perform", (), scene.now))
            return
        texts = await self._texts(work, work.next_args, submitted.rationale)
        rationale = texts[submitted.rationale].text if submitted.rationale else ""
        if work.attempts:
            changed = ", with arguments that an arbiter changed" * (work.next_args != submitted.args)
            rationale = f"Another try after {work.attempt.proposal[:8]}{changed}. {rationale[:16_000]}".strip()
        key = f"{work.id} {len(work.attempts)}"
        request = quorum.Propose(submitted.action, Raw(texts[work.next_args].text.encode()), key, rationale or None)
        try:
            rules.rule_for(scene.directory, scene.now, submitted.by, submitted.action, values.decode(request.args))
            id = await self._runtime.bus.link.call(quorum.ProposeFor(submitted.by, work.id, request))
        except Error as error:
            if error.passing or error.code == Code.INTERNAL:
                raise
            await self._record(scene, entries.IntentEnded(work.id, Phase.REJECTED, f"it was refused: {error.code}"))
        else:
            await self._record(scene, entries.IntentProposed(work.id, id))

    async def _offering(self, scene: Scene, duty: Duty, patterns: Iterable[str], excluded: frozenset[str]) -> list[str]:
        """A submitter has no part in its own intent, or it could earn trust from itself."""
        submitted, directory = scene.work.submitted, scene.directory
        allowed = {name for name in directory.members if directory.serves(name) and rules.fits(patterns, name)}
        return await self._pool.offering(duty, submitted.action, allowed - excluded - {submitted.by})

    async def _assign(self, scene: Scene, proposal: Proposal, step: plan.Assign) -> None:
        submitted, performs = scene.work.submitted, step.duty == "perform"
        patterns = proposal.opened.rule.performers if performs else submitted.verifiers
        offering = await self._offering(scene, step.duty, patterns, step.excluded)
        async with self._runtime.reads.connection() as db:
            merits, now = await store.merits_now(db, submitted.action, offering)
        due_at = now + timedelta(seconds=submitted.timeout_s)
        members = rules.pick(merits, step.count, performs and submitted.read_only, self._dice)
        after = await self._record(scene, entries.TasksAssigned(submitted.id, step.duty, members, due_at, step.result))
        # The performer of an effect is told once the grant is routed to it.
        if after and members and (submitted.read_only or not performs):
            await self._send_tasks(after, after.jobs[len(scene.work.jobs) :][: len(members)])

    async def _send_tasks(self, work: Work, jobs: list[Job]) -> None:
        texts = await self._texts(work, *work.needed_for(jobs[0].result))
        for job in jobs:
            await self._runtime.bus.push(job.member, TASK_TOPIC, encode(views.task(work, job, texts)))

    async def _arbitrate(self, scene: Scene, proposal: Proposal, fault: str) -> None:
        work, setting = scene.work, self._runtime.settings.arbiter
        if self._model is None or setting is None:
            await self._record(scene, entries.IntentRuled(work.id, None))
            return
        async with self._runtime.reads.connection() as db:
            intent = views.whole(work, plan.results(work, work.attempt, proposal), await store.texts_of(db, work))
        opinion = await arbiter.arbitrate(self._model, intent, fault)
        ruling, reason, args = opinion.ruling, self._redactor.text(opinion.reason[:4000]), None
        if ruling == "retry":
            try:
                args = self._allowed_args(scene, opinion.args)
            except Error as error:
                ruling, reason = None, f"{reason} (Its new arguments were not used: {error})"
        (reason_digest, args_digest), texts = signing.attach(reason, args)
        event = entries.IntentRuled(work.id, ruling, None, setting.model, opinion.result, reason_digest, args_digest)
        await self._record(scene, event, texts)

    def _allowed_args(self, scene: Scene, args: object) -> str:
        """A model's arguments must not have an effect that no council has seen."""
        submitted = scene.work.submitted
        given = self._redactor.without_credential("args", values.dump("args", args))
        _, terms = rules.rule_for(scene.directory, scene.now, submitted.by, submitted.action, given.value)
        if terms.read_only != submitted.read_only or not (terms.read_only or rules.is_gated(terms)):
            raise Error(Code.FORBIDDEN, "no vote would stand between them and their effect")
        return given.text

    async def _record(self, scene: Scene, event: entries.IntentEvent, texts: Texts | None = None) -> Work | None:
        """Only if nothing has happened since it was read, here or in another replica."""

        def step(board: Board) -> Work | None:
            if (work := board.work(scene.work.id)).seqs != scene.work.seqs:
                return None
            board.record(work, event, texts)
            if isinstance(event, entries.ResultsJudged) and scene.proposal:
                # The proposal has its outcome by now, so an end that follows needs no new look at it.
                following = plan.next_step(work, scene.proposal, scene.directory, scene.now, lambda: None)
                board.record(work, following if isinstance(following, entries.IntentEnded) else None)
            return work

        # Whoever has written meanwhile takes the next step, as the commit of this one would.
        return await self.journal.submit(Want(scene.work.id), step)
