"""Runs the reviews of stored messages, tries them again, and tells a person when holds pile up."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog
from msgspec.structs import replace

from ayenay.client import tracing
from ayenay.core.policy.document import OnOutage, Tone
from ayenay.wire.errors import Error
from ayenay.wire.tone import Draft
from ayenay.wire.words import MessageKind
from ayenay_services.platform.redaction import Redactor
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.settings import Channel
from ayenay_services.tone import gauges, rules, store
from ayenay_services.tone.gate import Gate
from ayenay_services.tone.reviewer import Said
from ayenay_services.tone.rules import Letter
from ayenay_services.tone.store import ToneStore, Tray

log = structlog.get_logger()

_READ_S = 1.0
_RETRY_EVERY_S = 0.5
_PILE_UP_EVERY_S, _PILE_UP_IDLE_S = 2.0, 10.0


class Reviews:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._last_policy = Tone()
        metrics = runtime.metrics
        self.journal = runtime.journal(ToneStore(), partial(gauges.count_reviews, metrics) if metrics else None)
        if metrics:
            runtime.gauge(partial(gauges.read, metrics))
        self.redactor = Redactor(runtime.identity.wall_key)
        self.gate = Gate(runtime.settings.tone, self.redactor, self.policy, self._recent)
        self.under_way: dict[str, asyncio.Task[None]] = {}
        if self.gate.client:
            runtime.exits.push_async_exit(self.gate.client)
        runtime.exits.push_async_callback(self._stop)
        runtime.poll(_RETRY_EVERY_S, self._retry)
        runtime.poll(_PILE_UP_EVERY_S, self._watch_the_pile, _PILE_UP_IDLE_S)

    async def policy(self, member: str | None = None) -> Tone:
        """Read anew each time. If it cannot be, the gate degrades, with the patterns that it last knew."""
        try:
            async with asyncio.timeout(_READ_S), self._runtime.reading(member) as (_, directory):
                self._last_policy = directory.rulebook.policy.tone
                return self._last_policy
        except Exception as error:
            if isinstance(error, Error) and not error.passing:
                raise
            return replace(self._last_policy, on_outage=OnOutage.DEGRADE)

    def begin(self, letter: Letter, draft: Draft) -> asyncio.Task[None]:
        id = letter.submitted.id
        task = self.under_way[id] = asyncio.create_task(self._review(letter, draft))
        task.add_done_callback(lambda _: self.under_way.pop(id, None))
        return task

    async def _review(self, letter: Letter, draft: Draft) -> None:
        id, audience = letter.submitted.id, self._runtime.settings.channels.get(draft.channel, Channel()).audience

        def step(tray: Tray) -> bool:
            if news := rules.is_news(tray.letters[id], judgement.review):
                tray.judge(tray.letters[id], judgement)
            return news

        try:
            with tracing.span_within(letter.trace, "review", "INTERNAL", {"ayenay.message": id}):
                judgement = await self.gate.judge(letter.submitted.by, draft, audience)
                is_news = await self.journal.submit(id, step)
            if not is_news:
                async with self._runtime.reads.connection() as db:
                    await store.put_off(db, id)
        except Exception as error:
            log.warning("a review failed, and will be run again", id=id, exc_info=not isinstance(error, Error))

    async def _retry(self) -> bool:
        """It takes only the capacity that is not kept for replies."""
        if (room := self.gate.room(MessageKind.ROUTINE)) <= 0:
            return False
        async with self._runtime.reading() as (db, directory):
            letters = await store.take_due(db, directory, room)
            messages = await store.views(db, letters) if letters else []
        begun = [
            self.begin(letter, Draft(each.channel, each.text or "", each.kind))
            for letter, each in zip(letters, messages, strict=True)
        ]
        if begun:
            self._runtime.activity.stir()
            await asyncio.wait(begun, timeout=_RETRY_EVERY_S)
        return bool(begun)

    async def _watch_the_pile(self) -> None:
        async with self._runtime.reading() as (db, directory):
            policy = directory.rulebook.policy.tone
            piled_up = await store.piled_up(db, policy.notice_at, policy.notice_after)
        if piled_up:
            await self.journal.submit(None, Tray.give_notice)

    async def _recent(self, channel: str) -> list[Said]:
        with suppress(Exception):
            async with asyncio.timeout(_READ_S), self._runtime.reads.connection() as db:
                return await store.recent(db, channel)
        return []

    async def _stop(self) -> None:
        """What is cut short here is reviewed again once its lease has run out."""
        tasks = list(self.under_way.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
