"""An approval covers one action with its exact arguments, once."""

from datetime import datetime
from typing import Any

from ayenay.core.directory import Directory
from ayenay.core.procedures.admission import check_claim, check_outcome, check_route, require_executor
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.entries import GrantClaimed, GrantRouted, LeaseRenewed, OutcomeReported
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Claim
from ayenay.wire.words import Execution


def route(proposal: Proposal, directory: Directory, performer: str) -> GrantRouted | None:
    if proposal.performer == performer:
        return None
    check_route(proposal, event := GrantRouted(proposal.id, performer), directory)
    return event


def claim(
    proposal: Proposal,
    directory: Directory,
    now: datetime,
    member: str,
    request: Claim,
    args: dict[str, Any],
    same_args: bool,
) -> GrantClaimed | None:
    """Only the claim that holds the lease can be repeated, and only while it holds it."""
    require_executor(proposal, member, "claim it")
    retry = _holds_lease(proposal, request.key)
    if (retry or proposal.unspent) and not same_args:
        raise Error(Code.ARGS_CHANGED, f"these are not the arguments that were approved in {proposal.id}")
    if retry:
        return None
    event = GrantClaimed(proposal.id, member, request.key, request.lease_s)
    check_claim(proposal, event, directory, now, lambda: args)
    return event


def renew(proposal: Proposal, member: str, key: str) -> LeaseRenewed:
    require_executor(proposal, member, "renew its lease")
    if not _holds_lease(proposal, key):
        raise Error(Code.WRONG_STATE, f"this key holds no lease on {proposal.id}, which is {proposal.execution}")
    return LeaseRenewed(proposal.id)


def report(
    proposal: Proposal, directory: Directory, member: str, outcome: Execution, detail: str | None
) -> OutcomeReported | None:
    if proposal.execution is outcome:
        return None
    check_outcome(proposal, event := OutcomeReported(proposal.id, member, outcome, detail), directory)
    return event


def _holds_lease(proposal: Proposal, key: str) -> bool:
    return proposal.execution is Execution.CLAIMED and proposal.claim is not None and proposal.claim.key == key
