"""Follows the ledger, takes members' signals, and proposes: once for each trigger and subject in a window."""

import structlog

from ayenay.core import limits, values
from ayenay.core.policy.document import Triggers
from ayenay.wire.entries import decode_entry
from ayenay.wire.errors import Error
from ayenay.wire.health import Signal, Signalled
from ayenay.wire.quorum import Propose
from ayenay.wire.words import Trigger
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.redaction import refuse_credential
from ayenay_services.platform.runtime import Runtime
from ayenay_services.trigger import rules, store
from ayenay_services.trigger.rules import Occasion

log = structlog.get_logger()

# Postgres ends a transaction that waits much longer.
_PROPOSE_S = 2.0


async def wire_up(runtime: Runtime) -> None:
    raiser = Raiser(runtime)
    await runtime.follow(raiser.react, *rules.FOLLOWED)
    runtime.bus.route(Signal, raiser.signal)


class Raiser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def react(self, db: Connection, entries: list[Stored]) -> None:
        occasions = list(filter(None, (rules.from_entry(decode_entry(entry.body)) for entry in entries)))
        if not occasions:
            return
        async with self._runtime.reading() as (_, directory):
            triggers = directory.rulebook.policy.triggers
        for occasion in occasions:
            try:
                await self._consider(db, occasion, triggers)
            except Error as error:
                if error.passing:
                    raise
                log.warning("quorum refused an automatic proposal", action=occasion.action, error=str(error))

    async def signal(self, sender: str, request: Signal) -> Signalled:
        refuse_credential("the subject", request.subject)
        refuse_credential("the key", request.key)
        limits.check_text("the detail", request.detail)
        async with self._runtime.reading(sender) as (db, directory), db.transaction():
            occasion = rules.from_signal(sender, request, await db.fetchval("SELECT now()"))
            if occasion is None:
                return Signalled(None, "only a high or critical CVE raises a proposal")
            return await self._consider(db, occasion, directory.rulebook.policy.triggers)

    async def _consider(self, db: Connection, occasion: Occasion, triggers: Triggers) -> Signalled:
        if occasion.trigger in triggers.off:
            return Signalled(None, f"the policy has turned the trigger {occasion.trigger} off")
        covering = await store.lock(db, occasion, triggers.window)
        if occasion.trigger is Trigger.FAILURES:
            failures = await store.count_failure(db, occasion, triggers.failures_within, triggers.failures)
            if not covering and (why := rules.too_few(failures, triggers)):
                return Signalled(None, why)
        if covering:
            return Signalled(covering, "a proposal was already raised for this, within the window")
        args = values.dump("args", {"subject": occasion.subject, **occasion.details})
        request = Propose(occasion.action, args, occasion.cause, occasion.rationale)
        decision = await self._runtime.bus.link.call(request, _PROPOSE_S)
        await store.note_raised(db, occasion, decision.id)
        return Signalled(decision.id, "a proposal was raised")
