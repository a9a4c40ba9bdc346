"""Takes a consultation from one turn to the next: sends its questions, and sums up when they are answered."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import msgspec
import structlog

from ayenay.client import tracing
from ayenay.core import signing
from ayenay.wire.consult import PROGRESS_TOPIC, QUESTION_TOPIC, Stage
from ayenay.wire.entries import ConsultationEnded, SummaMade
from ayenay.wire.errors import Error
from ayenay.wire.summa import Summa
from ayenay_services.consult import contamination, recursion, rules, store
from ayenay_services.consult.questions import questions
from ayenay_services.consult.run import Run
from ayenay_services.consult.store import CONSULTATIONS, ConsultStore, Table, Want
from ayenay_services.consult.summa.synthesis import Synthesis
from ayenay_services.consult.transcript import Transcript
from ayenay_services.platform.bodies import UNFORESEEN, encode
from ayenay_services.platform.runtime import Runtime

log = structlog.get_logger()

_LOOK_EVERY_S = 0.5


class Conductor:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._synthesis = Synthesis(runtime.settings.consult)
        self._working: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._warming: asyncio.Task[None] | None = None
        self.journal = runtime.journal(ConsultStore(), self._committed)
        runtime.exits.push_async_callback(self._close)
        runtime.poll(_LOOK_EVERY_S, self._look)

    async def _close(self) -> None:
        for task in filter(None, (self._warming, *self._working.values())):
            task.cancel()
        await self._synthesis.close()

    def _committed(self, table: Table) -> None:
        for run in table.changed.values():
            self._runtime.bus.spawn(self._announce(run, run.id in table.asked))
            self._begin(run)

    async def _announce(self, run: Run, asked: bool) -> None:
        bus = self._runtime.bus
        if asked and run.stage is Stage.ASKING:
            with suppress(Error):
                nodes = run.turn.waiting_on
                for node, question in zip(nodes, questions(await self._transcript(run), nodes), strict=True):
                    await bus.push(node, QUESTION_TOPIC, encode(question))
            # The models load while the nodes think.
            if self._warming is None or self._warming.done():
                self._warming = asyncio.create_task(self._warm())
        await bus.push(run.opened.by, f"{PROGRESS_TOPIC}.{run.id}", b"")

    async def _warm(self) -> None:
        with suppress(Error):
            await self._synthesis.warm()

    async def _look(self) -> None:
        """Close the turns whose time is up, and take over the summas of a replica that has died."""
        async with self._runtime.reads.connection() as db:
            if self._working:
                self._runtime.activity.stir()
                await CONSULTATIONS.put_off(db, [id for id, _ in self._working])
            due = await CONSULTATIONS.take_due(db)
        for id in due:
            self._begin(await self.journal.submit(Want(id), lambda table, id=id: table.run(id)))  # type: ignore[misc]

    def _begin(self, run: Run) -> None:
        if run.stage is Stage.SYNTHESIZING and (turn := (run.id, len(run.turns))) not in self._working:
            self._working[turn] = asyncio.create_task(self._work(run))
            self._working[turn].add_done_callback(lambda _: self._working.pop(turn))

    async def _work(self, run: Run) -> None:
        try:
            with tracing.span_within(run.trace, "summa", "INTERNAL"):
                await self._conclude(await self._transcript(run))
        except Error as error:
            log.warning("a summa will be tried again", id=run.id, error=str(error))

    async def _conclude(self, transcript: Transcript) -> None:
        run = transcript.run
        tainted = await asyncio.to_thread(contamination.tainted, transcript)
        if tainted and not run.turn.asked.tainted and await self._if_unmoved(run, _rerun(tainted)):
            return
        try:
            summa, tokens = await self._synthesize(transcript)
            summa = await asyncio.to_thread(recursion.in_context, transcript, summa, tainted)
        except Exception as error:
            known = isinstance(error, Error)
            log.error("no summa could be made", id=run.id, error=str(error) if known else None, exc_info=not known)
            failed = ConsultationEnded(run.id, str(error) if known else UNFORESEEN)
            await self._if_unmoved(run, lambda table, now: bool(table.record(now, failed)))
        else:
            await self._if_unmoved(run, _sum_up(transcript, summa, tokens))

    async def _synthesize(self, transcript: Transcript) -> tuple[Summa, int]:
        """The local models get a second chance, since their process may just have been killed."""
        run, panel = transcript.run, transcript.panel()
        with suppress(Error):
            budget = run.opened.tokens
            return await self._synthesis.summa(panel, None if budget is None else max(0, budget - run.spent))
        return await self._synthesis.summa(panel, 0)

    async def _if_unmoved(self, run: Run, act: Callable[[Table, Run], bool]) -> bool:
        """Tells whether the turn is over, which another replica may have seen to."""

        def step(table: Table) -> bool:
            now = table.run(run.id)
            return bool(now.ended) or len(now.turns) != len(run.turns) or act(table, now)

        return await self.journal.submit(Want(run.id), step)

    async def _transcript(self, run: Run) -> Transcript:
        async with self._runtime.reads.connection() as db:
            return await store.transcript(db, run)


def _rerun(tainted: tuple[str, ...]) -> Callable[[Table, Run], bool]:
    def act(table: Table, run: Run) -> bool:
        now = table.batch.now
        if now >= run.deadline or (run.turn.closed and run.turn.closed.by):
            return False
        asked = rules.ask(run, now, run.turn.asked.input_tokens, tainted)
        table.record(run, asked)
        return asked is not None

    return act


def _sum_up(transcript: Transcript, summa: Summa, tokens: int) -> Callable[[Table, Run], bool]:
    longest = max((rules.tokens_in(said.answer) for said in transcript.said()), default=0)
    input_tokens = rules.asking_tokens(transcript.question, transcript.context, summa) + longest

    def act(table: Table, run: Run) -> bool:
        now = table.batch.now
        stop = recursion.why_stop(Transcript(run, transcript.texts), summa, now)
        asked = None if stop else rules.ask(run, now, input_tokens, unrecorded_tokens=tokens)
        made = summa if asked else recursion.ended(summa, stop or "budget", run.opened.max_rounds)
        [digest], texts = signing.attach(msgspec.json.encode(made).decode())
        table.record(run, SummaMade(run.id, len(run.turns), str(digest), tokens), texts)
        table.record(run, asked or ConsultationEnded(run.id))
        return True

    return act
