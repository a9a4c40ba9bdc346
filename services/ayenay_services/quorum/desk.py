"""What quorum's features share: the journal, and the way from a member's request to its case."""

import asyncio
from collections.abc import Callable
from functools import partial

from ayenay.core.names import INTENT, WHOLE_ID
from ayenay.wire.entries import AnyEvent
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Standing
from ayenay_services.platform.batch import Texts
from ayenay_services.platform.redaction import Redactor
from ayenay_services.platform.runtime import Runtime
from ayenay_services.quorum import queries, views
from ayenay_services.quorum.announcer import Announcer
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.memory import QuorumMemory
from ayenay_services.quorum.store import QuorumStore

Rule = Callable[[Case, Docket], AnyEvent | None]


class Desk:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.redactor = Redactor(runtime.identity.wall_key)
        store = QuorumStore()
        self.journal = runtime.journal(store, Announcer(runtime).committed, QuorumMemory(store))

    async def whole_id(self, sender: str, prefix: str) -> str:
        if WHOLE_ID.fullmatch(prefix):
            return prefix
        async with self.runtime.reading(sender) as (db, _):
            return (await queries.find(db, prefix)).proposal.id

    async def command(self, sender: str, id: str, rule: Rule, texts: Texts | None = None) -> Standing:
        """Apply a rule to one case, for a member in good standing, and commit what it gives."""
        return await self.submit(sender, await self.whole_id(sender, id), rule, texts)

    def submit(self, sender: str, id: str, rule: Rule, texts: Texts | None = None) -> asyncio.Future[Standing]:
        """The same for a whole id, without waiting."""

        def step(docket: Docket) -> Standing:
            if sender != INTENT:
                docket.directory.member(sender)
            return _apply(id, rule, texts, docket)

        return self.journal.submit(id, step)

    async def command_from(self, service: str, sender: str, id: str, rule: Rule) -> Standing:
        """The same for a request that only one service may make."""
        if sender != service:
            raise Error(Code.FORBIDDEN, f"only the {service[1:]} service may ask this")
        return await self.journal.submit(id, partial(_apply, id, rule, None))


def _apply(id: str, rule: Rule, texts: Texts | None, docket: Docket) -> Standing:
    case = docket.case(id)
    return views.standing(docket.record(case, rule(case, docket), texts))
