"""Wires votes, ballots and the inbox."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from ayenay.core import limits, signing
from ayenay.core.procedures.admission import attested_for
from ayenay.core.procedures.rounds import OBJECTIONS, WITH_A_WINDOW
from ayenay.wire.degraded import ReportFailure
from ayenay.wire.entries import VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import BallotPaper, CastVote, CastVotes, InboxPage, ReadInbox, ShowBallot, Standing
from ayenay_services.platform.batch import VIA
from ayenay_services.platform.wall import find_secrets
from ayenay_services.quorum import queries
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded.objections import fingerprint_of
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.voting import rules
from ayenay_services.quorum.voting.papers import read_papers


class Voting:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._deployment = desk.runtime.identity.deployment
        desk.runtime.bus.route(CastVote, self.cast)
        desk.runtime.bus.route(CastVotes, self.cast_several)
        desk.runtime.bus.route(ReportFailure, self.report_failure)
        desk.runtime.bus.route(ShowBallot, self.ballot)
        desk.runtime.bus.route(ReadInbox, self.inbox)

    async def cast(self, sender: str, vote: CastVote) -> Standing:
        return await (await self._submit(sender, vote))

    async def cast_several(self, sender: str, request: CastVotes) -> list[int]:
        """Their texts are scanned with no pause, so together they may be no longer than one."""
        texts = (each.text for vote in request.votes for each in (vote.reason, vote.remarks) if each)
        limits.check_text("the reasons and remarks of all the votes", "".join(texts))
        submitted = {}
        try:
            for number, vote in enumerate(request.votes):
                with suppress(Error):
                    submitted[number] = await self._submit(sender, vote)
        finally:
            # asyncio would log a refusal that nobody took, and it may name the voter. Raising it would make a cycle.
            for answer in submitted.values():
                if not answer.done():
                    await asyncio.wait([answer])
            taken = {number for number, answer in submitted.items() if not answer.exception()}
        return [number for number in range(len(request.votes)) if number not in taken]

    async def _submit(self, sender: str, vote: CastVote) -> asyncio.Future[Standing]:
        """The signature is checked here, before the journal's queue, for the key and digest that the vote names.

        In the batch, the rule checks that they are the member's key and the proposal's digest.
        """
        said = rules.read_statement(vote)
        statement = signing.vote_statement(
            self._deployment,
            vote.proposal,
            vote.round,
            vote.vote,
            vote.confidence,
            said.reason,
            said.remarks,
            vote.review_at,
            attested_for(sender, vote.attested, VIA.get()),
        )
        if not signing.is_signed(vote.key, statement, vote.signature):
            raise Error(Code.BAD_SIGNATURE, "the signature does not match the vote and the key that it names")
        if vote.reason or vote.remarks:
            self._desk.redactor.refuse_signed(*(each.text if each else None for each in (vote.reason, vote.remarks)))
        texts = {
            digest: each
            for digest, each in ((said.reason, vote.reason), (said.remarks, vote.remarks))
            if digest and each
        }
        objected_to = await fingerprint_of(self._desk.runtime, sender, vote.id) if vote.vote in OBJECTIONS else None

        def rule(case: Case, docket: Docket) -> VoteCast | None:
            event = rules.cast(case, docket.directory, sender, vote, said)
            # The docket drops it again, once it has noted the objection.
            case.fingerprint = case.fingerprint or (objected_to if event else None)
            return event

        return self._desk.submit(sender, await self._desk.whole_id(sender, vote.id), rule, texts)

    async def report_failure(self, sender: str, request: ReportFailure) -> Standing:
        if find_secrets(request.cause):
            request = replace(request, cause="a cause that held a credential")
        return await self._desk.command(
            sender, request.id, lambda case, _: rules.report_failure(case.proposal, sender, request)
        )

    async def ballot(self, sender: str, request: ShowBallot) -> BallotPaper:
        async with self._desk.runtime.reading(sender) as (db, _):
            case = await queries.find(db, request.id)
            papers = await read_papers(db, [(case, rules.round_for(case.proposal, sender, request.as_approver))])
        if not papers:
            raise Error(Code.WRONG_STATE, f"the text of {case.proposal.id} has been erased, so it has no ballot")
        await self._record_delivery([case], sender)
        return papers[0]

    async def inbox(self, sender: str, request: ReadInbox) -> InboxPage:
        async with self._desk.runtime.reading(sender) as (db, _):
            cases, after = await queries.inbox(db, sender, request)
            if not cases:
                return InboxPage([], None)
            papers = await read_papers(db, [(case, len(case.proposal.rounds)) for case in cases])
        await self._record_delivery(cases, sender)
        return InboxPage(papers, after)

    async def _record_delivery(self, cases: list[Case], member: str) -> None:
        """A push may be lost, so a ballot counts as delivered only once its voter has asked for it."""

        async def record(id: str, number: int) -> None:
            await self._desk.command(member, id, lambda case, _: rules.deliver(case.proposal, member, number))

        windowed = (case.proposal for case in cases if case.proposal.rounds[-1].purpose in WITH_A_WINDOW)
        news = [each for each in windowed if rules.deliver(each, member, len(each.rounds))]
        await asyncio.gather(*(record(each.id, len(each.rounds)) for each in news))
