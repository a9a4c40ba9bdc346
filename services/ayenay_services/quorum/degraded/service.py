"""Wires breaking the glass, freezes, budgets, the end of a review's window, and what `status` shows of them."""

from datetime import UTC, datetime

from ayenay.core import signing
from ayenay.core.directory import Directory
from ayenay.core.names import RATIFIER
from ayenay.core.procedures import verdicts
from ayenay.core.procedures.admission import attested_for
from ayenay.wire import degraded
from ayenay.wire.degraded import BREAK_GLASS, BudgetView, Oversight, Unsettled
from ayenay.wire.entries import BudgetExtended, FreezeSet
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Standing
from ayenay_services.platform.batch import VIA
from ayenay_services.platform.redaction import refuse_credential
from ayenay_services.quorum.degraded import rules, store
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.store import decode_case


class Degraded:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        desk.runtime.bus.route(degraded.BreakGlass, self.break_glass)
        desk.runtime.bus.route(degraded.Freeze, self.freeze)
        desk.runtime.bus.route(degraded.ExtendBudget, self.extend)
        desk.runtime.bus.route(degraded.EndWindow, self.end_window)
        desk.runtime.bus.route(degraded.ShowOversight, self.oversight)

    async def break_glass(self, sender: str, request: degraded.BreakGlass) -> Standing:
        self._desk.redactor.refuse_signed(request.reason.text)
        if not request.reason.text.strip():
            raise Error(Code.MALFORMED, "breaking the glass needs a reason")
        reason, deployment = signing.attachment_digest(request.reason), self._desk.runtime.identity.deployment
        name = attested_for(sender, request.attested, VIA.get())
        statement = signing.vote_statement(
            deployment, request.proposal, request.round, BREAK_GLASS, None, reason, attested_for=name
        )
        if not signing.is_signed(request.key, statement, request.signature):
            raise Error(Code.BAD_SIGNATURE, "the signature does not match the request and the key that it names")
        return await self._desk.command(
            sender,
            request.id,
            lambda case, docket: rules.break_glass(case.proposal, docket.directory, sender, request, reason),
            {reason: request.reason},
        )

    async def freeze(self, sender: str, request: degraded.Freeze) -> FreezeSet:
        refuse_credential("the note", request.note)

        def step(docket: Docket) -> FreezeSet:
            docket.impose(event := rules.freeze(docket.directory, docket.batch.now, sender, request))
            return event

        return await self._desk.journal.submit(None, step)

    async def extend(self, sender: str, request: degraded.ExtendBudget) -> BudgetExtended:
        refuse_credential("the note", request.note)

        def step(docket: Docket) -> BudgetExtended:
            if (event := rules.extend(docket.directory, sender, request)) != docket.directory.extensions.get(
                event.council
            ):
                docket.impose(event)
            return event

        return await self._desk.journal.submit(None, step)

    async def end_window(self, sender: str, request: degraded.EndWindow) -> Standing:
        return await self._desk.command_from(
            RATIFIER,
            sender,
            request.id,
            lambda case, docket: verdicts.at_end_of_window(case.proposal, docket.directory, docket.batch.now),
        )

    async def oversight(self, sender: str, _: degraded.ShowOversight) -> Oversight:
        async with self._desk.runtime.reading(sender) as (db, directory):
            spent, records, alerts = await store.budgets(db), await store.unsettled(db), await store.alerts(db)
        freezes = [each for each in directory.freezes.values() if each.until and each.until > datetime.now(UTC)]
        unsettled = [
            Unsettled(p.id, p.opened.action, p.opened.proposer, p.opened.rule.council, p.ratification, p.undo, waits)
            for p in (decode_case(record).proposal for record in records)
            if p.ratification and (waits := rules.waits_for(p))
        ]
        return Oversight(_budgets(directory, spent), freezes, unsettled, alerts)


def _budgets(directory: Directory, spent: list[tuple[str, str, int, int]]) -> dict[str, BudgetView]:
    views = {}
    for episode in filter(None, map(directory.degraded, directory.modes)):
        decisions, until = directory.budget(episode)
        used = {
            who: count
            for council, who, number, count in spent
            if (council, number) == (episode.council, episode.episode)
        }
        left = {proposer: max(0, decisions - count) for proposer, count in used.items()}
        views[episode.council] = BudgetView(episode.episode, decisions, until, left, *directory.extension(episode))
    return views
