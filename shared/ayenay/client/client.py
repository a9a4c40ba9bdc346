"""The async client: all that one member can do."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from ayenay.client.administration import Administration
from ayenay.client.answerer import Answerer, Consultant
from ayenay.client.auditing import Auditing
from ayenay.client.ballots import Ballot, Vote
from ayenay.client.consulting import Consulting
from ayenay.client.granting import require_grant
from ayenay.client.intending import Intending
from ayenay.client.messaging import Messaging
from ayenay.client.outbox import OutboxKeeping
from ayenay.client.oversight import Overseeing
from ayenay.client.performer import Handlers, Performer
from ayenay.client.probes import answer_probes
from ayenay.client.proposing import Proposing
from ayenay.client.tokens import TokenKeeping
from ayenay.client.trusting import Trusting
from ayenay.client.undoer import Undoer, UndoHandler
from ayenay.client.voter import Judge, Voter, read_inbox
from ayenay.core import limits
from ayenay.wire import quorum
from ayenay.wire.errors import Code, Error
from ayenay.wire.health import ProbeReply
from ayenay.wire.quorum import Decision, Standing, Workload
from ayenay.wire.request import Reply, Request
from ayenay.wire.words import Audit, Execution, State


class Client(
    Proposing,
    Administration,
    Auditing,
    Consulting,
    Intending,
    Messaging,
    OutboxKeeping,
    Overseeing,
    TokenKeeping,
    Trusting,
):
    """Made by `ayenay.connect()`. An id may be cut to any prefix that names one decision."""

    async def inbox(self) -> list[Ballot]:
        """The ballots that wait for this member, oldest first."""
        return [Ballot.read(paper) async for paper in read_inbox(self.link)]

    async def ballot(self, id: str) -> Ballot:
        return Ballot.read(await self.link.call(quorum.ShowBallot(id)))

    async def cast(self, ballot: Ballot, vote: Vote) -> Standing:
        """Sign and send a vote on a ballot in hand."""
        return await ballot.cast(self.link, vote)

    async def vote(
        self,
        id: str,
        vote: str,
        *,
        reason: str | None = None,
        confidence: float | None = None,
        position: str | None = None,
        review_at: datetime | None = None,
        replies: Mapping[str, str] | None = None,
    ) -> Standing:
        return await self.cast(await self.ballot(id), Vote(vote, reason, confidence, position, review_at, replies))

    async def appeal(self, id: str, grounds: str) -> Standing:
        """Have a verdict looked at again. An unclaimed grant waits for the answer."""
        limits.check_text("the grounds", grounds)
        return await self.link.call(quorum.Appeal(id, grounds))

    async def serve(
        self,
        *,
        vote: Judge | None = None,
        answer: Consultant | None = None,
        perform: Handlers | None = None,
        verify: Handlers | None = None,
        undo: UndoHandler | None = None,
        healthy: Callable[[], object] | None = None,
        config: str | None = None,
        concurrency: int = 256,
    ) -> None:
        """Handle `vote(ballot)`, `answer(question)`, `perform`, `verify` and `undo(task)`, and probes, until cancelled.

        `healthy()` says whether the member can judge just now, and `config` is a digest of its configuration.
        Each function may be async or plain; a plain one runs in a thread.
        """
        try:
            reply = msgspec.convert({"revision": self.revision, "config": config}, ProbeReply)
        except msgspec.ValidationError:
            raise Error(
                Code.MALFORMED, "a revision is one line of up to 64 characters, and config of up to 256"
            ) from None
        work: list[Coroutine[Any, Any, None]] = [answer_probes(self.link, reply, healthy)]
        work += [Voter(self.link, vote, concurrency).run()] if vote else []
        work += [Answerer(self.link, answer, concurrency).run()] if answer else []
        work += [Performer(self, perform, verify, concurrency).run()] if perform or verify else []
        work += [Undoer(self.link, undo).run()] if undo else []
        tasks = [asyncio.create_task(each) for each in work]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def log(
        self,
        *,
        state: State | None = None,
        execution: Execution | None = None,
        action: str | None = None,
        proposer: str | None = None,
        council: str | None = None,
        since: datetime | None = None,
        audit: Audit | None = None,
        dissenter: str | None = None,
        to_revisit: bool = False,
        shadow: bool = False,
        limit: int = 20,
    ) -> list[Decision]:
        """The newest decisions that pass every filter. `action` and `dissenter` are globs."""
        request = quorum.ReadLog(
            state,
            execution,
            action,
            proposer,
            council,
            since,
            audit=audit,
            dissenter=dissenter,
            to_revisit=to_revisit,
            shadow=shadow,
        )
        found: list[Decision] = []
        while len(found) < limit:
            page = await self.link.call(replace(request, limit=limit - len(found)))
            found += page.decisions
            if page.next is None:
                break
            request = replace(request, before=page.next)
        return found

    async def workload(self) -> Workload:
        return await self.link.call(quorum.ShowWorkload())

    async def _govern(self, request: Request[Reply], wait: float) -> Reply:
        try:
            return await self.link.call(request)
        except Error as error:
            if error.propose is None:
                raise
            action, args = error.propose
        decision = await self.propose(action, args, wait=wait)
        require_grant(decision, "; repeat this change once it is approved" if decision.undecided else "")
        await self.claim(decision.id, args)
        try:
            reply = await self.link.call(replace(request, grant=decision.id))
        except Error as error:
            if not error.passing:
                await self.outcome(decision.id, "failed", detail=error.code)
            raise
        await self.outcome(decision.id, "succeeded")
        return reply
