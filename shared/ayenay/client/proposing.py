"""Propose, claim and report. It loads little, for a process that starts anew for every action."""

import asyncio
import os
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from msgspec.structs import replace

from ayenay.client import tracing
from ayenay.client.broker import log
from ayenay.client.link import Link
from ayenay.client.verdicts import Verdicts
from ayenay.core import limits, values
from ayenay.wire import quorum
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision, Standing

Args = Mapping[str, Any]
Names = Iterable[str]


def listed(names: Names) -> Any:
    return (names,) if isinstance(names, str) else tuple(names)


class Proposing:
    def __init__(self, link: Link, revision: str | None = None) -> None:
        self.revision = revision or os.getenv("AYENAY_REVISION") or None
        self.link = link
        self.name = link.name
        self._verdicts = Verdicts(link)
        self._leases: dict[str, asyncio.Task[None]] = {}

    async def open(self) -> Self:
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
        return await self._propose(request, wait)

    async def _propose(self, request: quorum.Propose, wait: float) -> Decision:
        attributes = {"ayenay.action": request.action}
        with tracing.span("propose", "CLIENT", attributes=attributes), self._verdicts.expecting():
            decision = await self.link.call(request)
            if decision.ballot:
                from ayenay.client.ballots import Ballot, Vote

                ballot = Ballot.read(decision.ballot)
                # Nobody looks at this ballot before it is signed, and a reply is not signed itself.
                if (ballot.proposer, ballot.action) != (self.name, request.action):
                    raise Error(Code.MALFORMED, "the reply holds the ballot of another proposal, which was not signed")
                standing = await ballot.cast(self.link, Vote("approve"))
                settled = standing.state is not decision.state
                decision = await self.decision(decision.id) if settled or not wait else replace(decision, ballot=None)
            return await self._verdicts.wait(decision, wait)

    async def decision(self, id: str, *, wait: float = 0) -> Decision:
        """A decision as it stands, after waiting up to `wait` seconds for its verdict."""
        with self._verdicts.expecting():
            return await self._verdicts.wait(await self.link.call(quorum.ShowDecision(id)), wait)

    async def withdraw(self, id: str) -> Standing:
        return await self.link.call(quorum.Withdraw(id))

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
            await self.abandon(id)

    async def abandon(self, id: str) -> None:
        """Stop renewing a claim whose outcome cannot be known. Its execution is `unknown` once the lease lapses."""
        for claimed in [id] if id in self._leases else [each for each in self._leases if each.startswith(id)]:
            self._leases.pop(claimed).cancel()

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
