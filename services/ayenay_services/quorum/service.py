"""Puts quorum's features together."""

from functools import partial

from ayenay_services.platform.runtime import Runtime
from ayenay_services.quorum import gauges
from ayenay_services.quorum.appeals.service import Appeals
from ayenay_services.quorum.degraded.service import Degraded
from ayenay_services.quorum.degraded.undos import Undos
from ayenay_services.quorum.desk import Desk
from ayenay_services.quorum.grants.service import Grants
from ayenay_services.quorum.proposals.service import Proposals
from ayenay_services.quorum.records import Records
from ayenay_services.quorum.timer import Timer
from ayenay_services.quorum.voting.service import Voting


async def wire_up(runtime: Runtime) -> None:
    desk = Desk(runtime)
    for feature in (Proposals, Voting, Grants, Appeals, Degraded, Undos, Timer):
        feature(desk)
    Records(runtime)
    if runtime.metrics:
        runtime.gauge(partial(gauges.read, runtime.metrics))
