"""Wires the filing of an appeal."""

from ayenay.core import signing, values
from ayenay.core.procedures.appeals import check_appeal
from ayenay.wire.entries import AppealFiled
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Appeal, Standing
from ayenay.wire.words import Kind
from ayenay_services.platform.batch import Texts, read_texts
from ayenay_services.quorum import queries, views
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.proposals.rules import Content


class Appeals:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        desk.runtime.bus.route(Appeal, self.appeal)

    async def appeal(self, sender: str, request: Appeal) -> Standing:
        given = self._desk.redactor.optional("the grounds", request.grounds) or ""
        if not given.strip():
            raise Error(Code.MALFORMED, "an appeal needs grounds")
        found, stored = await self._read(sender, request.id)
        opened = found.proposal.opened
        if not stored.keys() >= set(filter(None, opened.attachments)):
            raise Error(Code.WRONG_STATE, f"the text of {opened.id} has been erased, so it cannot be judged again")
        if _has_filed(found, stored, sender, given):
            return views.standing(found)
        content = Content.stored(opened, stored)
        args = values.fingerprint(content.args.value)
        [grounds], texts = signing.attach(given)

        def rule(case: Case, docket: Docket) -> AppealFiled:
            event = AppealFiled(opened.id, sender, docket.directory.member(sender).kind is Kind.HUMAN, str(grounds))
            check_appeal(case.proposal, event, docket.directory, docket.batch.now)
            # They were dropped when it ended, and a rejection that is overturned needs them again.
            case.identity, case.fingerprint = (
                content.identity(opened.proposer, args),
                values.action_fingerprint(opened.action, args),
            )
            return event

        try:
            return await self._desk.command(sender, opened.id, rule, texts)
        except Error as refusal:
            if refusal.code == Code.CONFLICT:
                # Another copy of this request may have committed since the first read.
                found, stored = await self._read(sender, opened.id)
                if _has_filed(found, stored, sender, given):
                    return views.standing(found)
            raise

    async def _read(self, sender: str, id: str) -> tuple[Case, Texts]:
        async with self._desk.runtime.reading(sender) as (db, _):
            case = await queries.find(db, id)
            return case, await read_texts(db, case.text_seqs())


def _has_filed(case: Case, texts: Texts, member: str, grounds: str) -> bool:
    earlier = (texts.get(each.grounds) for each in case.proposal.appeals if each.by == member)
    return any(each and each.text == grounds for each in earlier)
