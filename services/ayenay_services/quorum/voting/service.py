"""Wires votes, ballots and the inbox."""

import asyncio

from ayenay.core import limits, signing
from ayenay.core.procedures.proposal import OBJECTIONS, Proposal
from ayenay.wire.degraded import ReportFailure
from ayenay.wire.entries import VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import BallotPaper, CastVote, InboxPage, ReadInbox, ShowBallot, Standing
from ayenay.wire.words import Purpose
from ayenay_services.platform.batch import read_entries, read_texts
from ayenay_services.platform.database import Connection
from ayenay_services.quorum import queries, views
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded.objections import fingerprint_of
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.voting import rules


class Voting:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._deployment = desk.runtime.identity.deployment
        desk.runtime.bus.route(CastVote, self.cast)
        desk.runtime.bus.route(ReportFailure, self.report_failure)
        desk.runtime.bus.route(ShowBallot, self.ballot)
        desk.runtime.bus.route(ReadInbox, self.inbox)

    async def cast(self, sender: str, vote: CastVote) -> Standing:
        """The signature is checked here, outside the lock, for the key and digest that the vote names.

        Under the lock the rule checks that they are the member's key and the proposal's digest.
        """
        reason, texts = None, None
        if vote.reason:
            limits.check_text("the reason", vote.reason.text)
            reason = signing.attachment_digest(vote.reason)
            texts = {reason: vote.reason}
        statement = signing.vote_statement(
            self._deployment, vote.proposal, vote.round, vote.vote, vote.confidence, reason
        )
        if not signing.is_signed(vote.key, statement, vote.signature):
            raise Error(Code.BAD_SIGNATURE, "the signature does not match the vote and the key that it names")
        objected_to = await fingerprint_of(self._desk.runtime, sender, vote.id) if vote.vote in OBJECTIONS else None

        def rule(case: Case, docket: Docket) -> VoteCast | None:
            if event := rules.cast(case.proposal, docket.directory, sender, vote, reason):
                # The docket drops it again, once it has noted the objection.
                case.fingerprint = case.fingerprint or objected_to
            return event

        return await self._desk.command(sender, vote.id, rule, texts)

    async def report_failure(self, sender: str, request: ReportFailure) -> Standing:
        return await self._desk.command(
            sender, request.id, lambda case, _: rules.report_failure(case.proposal, sender, request)
        )

    async def ballot(self, sender: str, request: ShowBallot) -> BallotPaper:
        async with self._desk.runtime.reading(sender) as (db, _):
            cases = [await queries.find(db, request.id)]
            [paper] = await _papers(db, cases, sender, request.as_approver)
        await self._record_delivery(cases, sender)
        return paper

    async def inbox(self, sender: str, request: ReadInbox) -> InboxPage:
        async with self._desk.runtime.reading(sender) as (db, _):
            cases, after = await queries.inbox(db, sender, request.after)
            if not cases:
                return InboxPage([], None)
            papers = await _papers(db, cases, sender)
        await self._record_delivery(cases, sender)
        return InboxPage(papers, after)

    async def _record_delivery(self, cases: list[Case], member: str) -> None:
        """A push may be lost, so a ballot counts as delivered only once its voter has asked for it."""

        async def record(proposal: Proposal) -> None:
            number = len(proposal.rounds)
            if proposal.rounds[-1].purpose is Purpose.RATIFICATION and rules.deliver(proposal, member, number):
                await self._desk.command(
                    member, proposal.id, lambda now, _: rules.deliver(now.proposal, member, number)
                )

        await asyncio.gather(*(record(case.proposal) for case in cases if case.proposal.review))


async def _papers(db: Connection, cases: list[Case], member: str, as_approver: bool = False) -> list[BallotPaper]:
    rounds = [rules.round_for(case.proposal, member, as_approver) for case in cases]
    entries = await read_entries(db, (case.proposal.seq for case in cases))
    texts = await read_texts(db, (seq for case in cases for seq in case.text_seqs()))
    return [
        views.ballot(case, number, entries[case.proposal.seq], texts)
        for case, number in zip(cases, rounds, strict=True)
    ]
