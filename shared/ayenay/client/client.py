"""The async client: all that one member can do."""

import asyncio
import os
import secrets
from collections.abc import Callable, Coroutine, Mapping
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from ayenay.client import tracing
from ayenay.client.administration import Administration, Names, listed
from ayenay.client.answerer import Answerer, Consultant
from ayenay.client.auditing import Auditing
from ayenay.client.ballots import Ballot, Vote
from ayenay.client.broker import log
from ayenay.client.consulting import Consulting
from ayenay.client.granting import require_grant
from ayenay.client.intending import Intending
from ayenay.client.link import Link
from ayenay.client.messaging import Messaging
from ayenay.client.outbox import OutboxKeeping
from ayenay.client.oversight import Overseeing
from ayenay.client.performer import Handlers, Performer
from ayenay.client.probes import answer_probes
from ayenay.client.trusting import Trusting
from ayenay.client.undoer import Undoer, UndoHandler
from ayenay.client.verdicts import Verdicts
from ayenay.client.voter import Judge, Voter, read_inbox
from ayenay.core import limits, values
from ayenay.wire import quorum
from ayenay.wire.errors import Code, Error
from ayenay.wire.health import ProbeReply
from ayenay.wire.quorum import Decision, Standing, Workload
from ayenay.wire.request import Reply, Request
from ayenay.wire.words import Audit, Execution, State

Args = Mapping[str, Any]


class Client(Administration, Auditing, Consulting, Intending, Messaging, OutboxKeeping, Overseeing, Trusting):
    """Made by `ayenay.connect()`. An id may be cut to any prefix that names one decision."""

    def __init__(self, link: Link, revision: str | None = None) -> None:
        self.revision = revision or os.getenv("AYENAY_REVISION") or None
        self.link = link
        self.name = link.name
        self._verdicts = Verdicts(link)
        self._leases: dict[str, asyncio.Task[None]] = {}

    async def open(self) -> "Client":
        await self.link.open()
        await self._verdicts.listen()
        return self

    async def close(self) -> None:
        for renewal in self._leases.values():
            renewal.cancel()
        await self.link.close()

    async def propose(
        self,
        action: str,
        args: Args | None = None,
        *,
        key: str | None = None,
        wait: float = 0,
        rationale: str | None = None,
        undo: tuple[str, Args] | None = None,
        facts: Args | None = None,
        amends: str | None = None,
        cites: Names = (),
    ) -> Decision:
        """Ask to take an action, and wait up to `wait` seconds for the verdict.

        The same `key` finds the same decision again. With none, an identical live proposal is joined.
        `amends` names an earlier proposal of ours, which this one replaces, and `cites` consultations of ours.
        """
        limits.check_text("the rationale", rationale)
        request = quorum.Propose(
            action,
            values.dump("args", {} if args is None else args),
            key,
            rationale,
            quorum.Undo(undo[0], values.dump("the undo's args", undo[1])) if undo else None,
            values.dump("facts", facts),
            self.revision,
            amends,
            listed(cites),
        )
        with tracing.span("propose", "CLIENT", attributes={"ayenay.action": action}), self._verdicts.expecting():
            decision = await self.link.call(request)
            if decision.ballot:
                standing = await self.cast(Ballot.read(decision.ballot), Vote("approve"))
                settled = standing.state is not decision.state
                decision = await self.decision(decision.id) if settled or not wait else replace(decision, ballot=None)
            return await self._verdicts.wait(decision, wait)

    async def decision(self, id: str, *, wait: float = 0) -> Decision:
        """A decision as it stands, after waiting up to `wait` seconds for its verdict."""
        with self._verdicts.expecting():
            return await self._verdicts.wait(await self.link.call(quorum.ShowDecision(id)), wait)

    async def withdraw(self, id: str) -> Standing:
        return await self.link.call(quorum.Withdraw(id))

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

    async def claim(self, id: str, args: Args, *, lease: float = 30) -> Standing:
        """Take the grant for exactly these arguments. Of all calls that ever try, at most one returns.

        The lease is renewed until the outcome is reported or this client closes.
        """
        key = secrets.token_hex(16)
        standing = await self.link.call(quorum.Claim(id, values.dump("args", args), key, lease))
        self._leases[standing.id] = asyncio.create_task(self._renew(standing.id, key, lease))
        return standing

    async def outcome(
        self, id: str, outcome: Literal["succeeded", "failed"], *, detail: str | None = None, timeout: float = 60
    ) -> Standing:
        """Report how a claimed action ended. It keeps trying for `timeout` seconds."""
        limits.check_text("the detail", detail)
        try:
            return await self.link.call(quorum.ReportOutcome(id, outcome, detail), timeout)
        finally:
            # Also when the report fails, so that the execution becomes `unknown` and is looked at.
            for claimed in [id] if id in self._leases else [each for each in self._leases if each.startswith(id)]:
                self._leases.pop(claimed).cancel()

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

    async def _renew(self, id: str, key: str, lease_s: float) -> None:
        while True:
            await asyncio.sleep(lease_s / 3)
            try:
                await self.link.call(quorum.RenewLease(id, key))
            except Error as error:
                if not error.passing:
                    log.warning("the lease on %s has ended: %s", id, error)
                    self._leases.pop(id, None)
                    return
