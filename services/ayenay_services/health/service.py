"""Keeps one watcher going for each council, and wires the health service's requests."""

import asyncio
import time
from datetime import timedelta
from functools import partial
from typing import get_args

import structlog

from ayenay.client.serving import set_within
from ayenay.core.directory import Change
from ayenay.wire.entries import ModeChanged
from ayenay.wire.errors import Error
from ayenay.wire.health import CouncilHealth, DeclareDegraded, ShowHealth
from ayenay.wire.words import Mode
from ayenay_services.health import gauges, reports, rules, store
from ayenay_services.health.prober import Prober
from ayenay_services.health.rules import Situation
from ayenay_services.health.store import HealthStore, Session
from ayenay_services.health.watch import observe
from ayenay_services.platform.redaction import refuse_credential
from ayenay_services.platform.runtime import Runtime

log = structlog.get_logger()

_DIRECTORY_S = 5.0
# Rounds that are brought forward, by news or after a fault, are at least this far apart.
_SOONEST_S = 0.5


async def wire_up(runtime: Runtime) -> None:
    health = Health(runtime)
    await health.prober.listen()
    runtime.exits.callback(health.stop)
    runtime.every(_DIRECTORY_S, health.follow_the_directory, await runtime.hint_at(*get_args(Change)))
    runtime.gauge(gauges.read)
    runtime.bus.route(ShowHealth, health.status)
    runtime.bus.route(DeclareDegraded, health.declare)


class Health:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.journal = runtime.journal(HealthStore())
        self.prober = Prober(runtime.bus.link, runtime.settings.checks, self._heard)
        self._watchers: dict[str, Watcher] = {}

    async def follow_the_directory(self) -> None:
        """A council that the policy has dropped is still watched while it is degraded, so that it can be restored."""
        async with self.runtime.reading() as (_, directory):
            councils = {*directory.rulebook.policy.councils, *filter(directory.degraded, directory.modes)}
        for council in self._watchers.keys() - councils:
            self._watchers.pop(council).task.cancel()
        for council in councils:
            watcher = self._watchers[council] = self._watchers.get(council) or Watcher(self, council)
            brief = directory.council(council), directory.rulebook.policy.council(council)
            if brief != watcher.brief:
                watcher.brief = brief
                watcher.news.set()

    def stop(self) -> None:
        for watcher in self._watchers.values():
            watcher.task.cancel()

    async def status(self, sender: str, _: ShowHealth) -> dict[str, CouncilHealth]:
        async with self.runtime.reading(sender) as (db, directory):
            councils = list(directory.rulebook.policy.councils)
            board = await store.read_board(db, directory, councils)
        return {council: reports.health(board.situation(council)) for council in councils}

    async def declare(self, sender: str, request: DeclareDegraded) -> ModeChanged:
        refuse_credential("the note", request.note)
        async with self.runtime.reading(sender) as (_, directory):
            directory.rulebook.policy.check_council(request.council)
            directory.person_in_charge(sender, request.council, to="declare degraded mode")
        await self.follow_the_directory()
        await self._watchers[request.council].round()

        def step(session: Session) -> ModeChanged:
            situation = session.situation(request.council)
            event = rules.declare(situation, sender, request.note)
            if not situation.directory.degraded(request.council):
                session.change_mode(event, reports.activation(situation, event))
            return event

        return await self.journal.submit(request.council, step)

    def _heard(self, member: str) -> None:
        for watcher in self._watchers.values():
            if member in watcher.silent:
                watcher.news.set()


class Watcher:
    def __init__(self, health: Health, council: str) -> None:
        self.news = asyncio.Event()
        self.brief: object = None
        self.silent: set[str] = set()
        self._health = health
        self._council = council
        self._reconnects = health.runtime.bus.link.nats.stats["reconnects"]
        self._faulted = False
        self.task = asyncio.create_task(self._run())

    async def round(self) -> Situation:
        runtime, council = self._health.runtime, self._council
        async with runtime.reading() as (_, directory):
            roster, every_s = directory.council(council), directory.rulebook.policy.council(council).health.probe_every
        agents = [name for name in roster.members if name not in roster.humans]
        # A sign of life counts for one interval, however soon the next round comes.
        findings = await self._health.prober.probe(agents, every_s, time.monotonic() - every_s)
        reconnects = runtime.bus.link.nats.stats["reconnects"]
        async with runtime.reads.connection() as db:
            async with db.transaction():
                watch, now = await store.lock_watch(db, council)
                observe(watch, directory, council, findings, now, not self._faulted and reconnects == self._reconnects)
                await store.save_watch(db, council, watch)
            situation = (await store.read_board(db, directory, [council])).situation(council)
        self._faulted, self._reconnects = False, reconnects
        self.silent = {name for name, finding in findings.items() if finding.fault and not finding.reply}
        if rules.next_mode(situation) or rules.audit(situation):
            await self._health.journal.submit(council, partial(_act, council=council))
        return situation

    async def _run(self) -> None:
        while True:
            began, pause_s = time.monotonic(), _SOONEST_S
            self.news.clear()
            try:
                pause_s = _until_the_next_round_s(await self.round(), time.monotonic() - began)
            except Exception as error:
                if not self._faulted:
                    log.warning("a round of probes failed", error=str(error), exc_info=not isinstance(error, Error))
                self._faulted = True
            await asyncio.sleep(min(pause_s, _SOONEST_S))
            await set_within(self.news, pause_s - _SOONEST_S)


def _act(session: Session, council: str) -> None:
    """The rules decide again here, on what is committed, so that of several probers only one acts."""
    situation = session.situation(council)
    if event := rules.next_mode(situation):
        alert = None
        if event.mode is Mode.STANDARD:
            alert = reports.restoration(situation, session.emergencies(event), session.awaiting(council))
        elif not situation.directory.degraded(council):
            alert = reports.activation(situation, event)
        session.change_mode(event, alert)
    if audited := rules.audit(session.situation(council)):
        session.record_audit(audited)


def _until_the_next_round_s(situation: Situation, spent_s: float) -> float:
    """One interval from the last, or sooner if a waiting period ends before then."""
    watch, health = situation.watch, situation.directory.rulebook.policy.council(situation.council).health
    moments = [rules.absent_from(situation, name) for name in watch.faults()]
    if watch.quorum_since and situation.directory.degraded(situation.council):
        moments.append(watch.quorum_since + timedelta(seconds=health.restore_after))
    ahead_s = [(moment - situation.now).total_seconds() for moment in moments if moment and moment > situation.now]
    return max(0, min([health.probe_every - spent_s, *ahead_s]))
