"""Wires the undo of a decision that its council has rejected. It is claimed once, like the action itself."""

from msgspec import Raw

from ayenay.core import signing, values
from ayenay.core.names import RATIFIER
from ayenay.core.procedures.admission import undo_class
from ayenay.wire.degraded import ClaimUndo, ListUndos, OfferUndo, ReportUndo, UndoTask
from ayenay.wire.entries import UndoClaimed, UndoEnded
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Standing
from ayenay.wire.words import Class
from ayenay_services.platform.batch import read_texts
from ayenay_services.platform.wall import MARKER_OPENING
from ayenay_services.quorum import queries
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded import rules, store
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket


class Undos:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        desk.runtime.bus.route(OfferUndo, self.offer)
        desk.runtime.bus.route(ListUndos, self.on_offer)
        desk.runtime.bus.route(ClaimUndo, self.claim)
        desk.runtime.bus.route(ReportUndo, self.report)

    async def offer(self, sender: str, request: OfferUndo) -> Standing:
        return await self._desk.command_from(
            RATIFIER, sender, request.id, lambda case, _: rules.offer_undo(case.proposal)
        )

    async def on_offer(self, sender: str, _: ListUndos) -> list[str]:
        async with self._desk.runtime.reading(sender) as (db, _directory):
            return await store.undos_on_offer(db, sender)

    async def claim(self, sender: str, request: ClaimUndo) -> UndoTask:
        async with self._desk.runtime.reading(sender) as (db, _):
            proposal = (await queries.find(db, request.id)).proposal
            text = (await read_texts(db, [proposal.seq])).get(proposal.opened.undo_args or "")
        if text is None:
            raise Error(Code.WRONG_STATE, f"{proposal.id} has no undo")
        action, args = str(proposal.opened.undo_action), values.decode(text.text)

        def rule(case: Case, docket: Docket) -> UndoClaimed | None:
            event = rules.claim_undo(case.proposal, docket.directory, docket.batch.now, sender, request.key)
            if event and undo_class(docket.directory, sender, action, args) is Class.CRITICAL:
                raise Error(Code.POLICY_CHANGED, f"today's policy makes {action} critical, so it needs a vote")
            return event

        await self._desk.command(sender, proposal.id, rule)
        if MARKER_OPENING in text.text:
            # A handler would write the marker where the credential belongs.
            why = "its arguments held a credential, which ayenay does not keep"
            await self.report(sender, ReportUndo(proposal.id, "impossible", why))
            raise Error(Code.ALREADY_CLAIMED, f"the undo of {proposal.id} is left to a person: {why}")
        return UndoTask(proposal.id, action, Raw(text.text))

    async def report(self, sender: str, request: ReportUndo) -> Standing:
        [detail], texts = signing.attach(self._desk.redactor.optional("the detail", request.detail))

        def rule(case: Case, docket: Docket) -> UndoEnded | None:
            return rules.report_undo(case.proposal, docket.directory, sender, request, detail)

        return await self._desk.command(sender, request.id, rule, texts)
