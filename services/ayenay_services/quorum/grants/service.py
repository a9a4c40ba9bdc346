"""Wires claims, leases and outcomes."""

from ayenay.core import signing, values
from ayenay.core.names import INTENT
from ayenay.wire.entries import GrantClaimed
from ayenay.wire.quorum import Claim, RenewLease, ReportOutcome, Route, Standing
from ayenay.wire.words import Execution
from ayenay_services.platform.scanning import aside
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.grants import rules


class Grants:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        desk.runtime.bus.route(Route, self.route)
        desk.runtime.bus.route(Claim, self.claim)
        desk.runtime.bus.route(RenewLease, self.renew)
        desk.runtime.bus.route(ReportOutcome, self.report)

    async def route(self, sender: str, request: Route) -> Standing:
        return await self._desk.command_from(
            INTENT,
            sender,
            request.id,
            lambda case, docket: rules.route(case.proposal, docket.directory, request.performer),
        )

    async def claim(self, sender: str, request: Claim) -> Standing:
        args = (await aside(len(request.args), self._desk.redactor.arguments, "args", request.args)).value
        claimed = values.fingerprint(args)

        def rule(case: Case, docket: Docket) -> GrantClaimed | None:
            same_args = values.action_fingerprint(case.proposal.opened.action, claimed) == case.fingerprint
            return rules.claim(case.proposal, docket.directory, docket.batch.now, sender, request, args, same_args)

        return await self._desk.command(sender, request.id, rule)

    async def renew(self, sender: str, request: RenewLease) -> Standing:
        return await self._desk.command(
            sender, request.id, lambda case, _: rules.renew(case.proposal, sender, request.key)
        )

    async def report(self, sender: str, request: ReportOutcome) -> Standing:
        [detail], texts = signing.attach(self._desk.redactor.optional("the detail", request.detail))
        outcome = Execution(request.outcome)
        return await self._desk.command(
            sender,
            request.id,
            lambda case, docket: rules.report(case.proposal, docket.directory, sender, outcome, detail),
            texts,
        )
