"""The client's calls for an outage and its aftermath."""

import secrets
from typing import Literal

from ayenay.client.ballots import Ballot, Vote, send_signed
from ayenay.client.link import Link
from ayenay.wire import degraded, health
from ayenay.wire.degraded import Oversight
from ayenay.wire.entries import BudgetExtended, FreezeSet, ModeChanged
from ayenay.wire.errors import Code, Error
from ayenay.wire.health import CouncilHealth, Signalled
from ayenay.wire.quorum import ShowBallot, ShowDecision, Standing
from ayenay.wire.words import Purpose


class Overseeing:
    link: Link

    async def health(self) -> dict[str, CouncilHealth]:
        """Each council's mode, and who is reachable."""
        return await self.link.call(health.ShowHealth())

    async def oversight(self) -> Oversight:
        """Budgets, freezes, the decisions that are yet to be settled, and the latest alerts."""
        return await self.link.call(degraded.ShowOversight())

    async def ratify(self, id: str, *, reject: bool = False, reason: str | None = None) -> Standing:
        """Vote on a decision that went ahead without its votes: in its council, or as the person it was left to."""
        decision = await self.link.call(ShowDecision(id))
        if decision.ratification is None:
            raise Error(Code.WRONG_STATE, f"{decision.id} did not go ahead without its votes, so it needs no ratifying")
        try:
            ballot = Ballot.read(await self.link.call(ShowBallot(decision.id)))
        except Error as error:
            if error.code != Code.NOT_ON_COUNCIL:
                raise
            ballot = None
        if ballot is None or ballot.purpose not in (Purpose.RATIFICATION, Purpose.SETTLEMENT):
            raise Error(
                Code.WRONG_STATE,
                f"the review of {decision.id} is not put to {self.link.name}: it goes to council"
                f" {decision.rule.council} once that has quorum, and to an approver if the council gives no answer",
            )
        return await ballot.cast(self.link, Vote("reject" if reject else "approve", reason))

    async def break_glass(self, id: str, reason: str) -> Standing:
        """As an approver, let a waiting proposal go ahead without its votes. The council reviews it afterwards."""
        ballot = Ballot.read(await self.link.call(ShowBallot(id, as_approver=True)))
        return await send_signed(
            self.link, lambda redacted: ballot.break_glass(redacted.get("reason", reason), self.link.credentials)
        )

    async def settle_undo(
        self, id: str, result: Literal["done", "failed", "impossible"], *, detail: str | None = None
    ) -> Standing:
        """As a person, record what became of an undo that its proposer did not do."""
        return await self.link.call(degraded.ReportUndo(id, result, detail, settles=True))

    async def freeze(self, pattern: str, seconds: float, *, note: str | None = None) -> FreezeSet:
        """Stop new proposals and unspent grants of the actions that fit a glob. 0 seconds lifts the freeze."""
        return await self.link.call(degraded.Freeze(pattern, seconds, note))

    async def degrade(self, council: str, *, note: str | None = None) -> ModeChanged:
        """Enter degraded mode now, if quorum is gone, without waiting out the policy's periods."""
        return await self.link.call(health.DeclareDegraded(council, note))

    async def extend_budget(
        self, council: str, *, decisions: int = 0, seconds: float = 0, note: str | None = None
    ) -> BudgetExtended:
        """Add to each proposer's budget for the present episode."""
        budget = (await self.oversight()).budgets.get(council)
        if budget is None:
            raise Error(Code.WRONG_STATE, f"council {council[:80]} is not degraded, so it has no budget to extend")
        totals = budget.added_decisions + decisions, budget.added_time_s + seconds
        return await self.link.call(degraded.ExtendBudget(council, budget.episode, *totals, note))

    async def signal(
        self,
        kind: Literal["failure", "skill_gap", "cve", "release"],
        subject: str,
        *,
        severity: Literal["low", "medium", "high", "critical"] | None = None,
        detail: str | None = None,
    ) -> Signalled:
        """Tell the trigger service of something that the council may need to deliberate."""
        return await self.link.call(health.Signal(kind, subject, secrets.token_hex(16), severity, detail))
