"""An approval covers one action with its exact arguments, once."""

from typing import Any

from ayenay.core.directory import Directory
from ayenay.core.procedures.grants import obstacle
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.entries import GrantClaimed, LeaseRenewed, OutcomeReported
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Claim
from ayenay.wire.words import Execution, Kind, Role


def claim(
    proposal: Proposal, directory: Directory, member: str, request: Claim, args: dict[str, Any], same_args: bool
) -> GrantClaimed | None:
    """Only the claim that holds the lease can be repeated, and only while it holds it."""
    _require_proposer(proposal, member, "claim it")
    retry = _holds_lease(proposal, request.key)
    if (retry or proposal.unspent) and not same_args:
        raise Error(Code.ARGS_CHANGED, f"these are not the arguments that were approved in {proposal.id}")
    if retry:
        return None
    if problem := obstacle(proposal, directory, lambda: args):
        raise Error.of(problem)
    return GrantClaimed(proposal.id, member, request.key, request.lease_s)


def renew(proposal: Proposal, member: str, key: str) -> LeaseRenewed:
    _require_proposer(proposal, member, "renew its lease")
    if not _holds_lease(proposal, key):
        raise Error(Code.WRONG_STATE, f"this key holds no lease on {proposal.id}, which is {proposal.execution}")
    return LeaseRenewed(proposal.id)


def report(
    proposal: Proposal, directory: Directory, member: str, outcome: Execution, detail: str | None
) -> OutcomeReported | None:
    """The executor reports, however late. Once its lease has lapsed, a person may settle it too."""
    if not (proposal.execution is not Execution.CLAIMED and _may_settle(proposal, directory, member)):
        _require_proposer(proposal, member, "report its outcome, or a person once its lease has lapsed")
    if proposal.execution is outcome:
        return None
    if proposal.outcome:
        raise Error(Code.CONFLICT, f"{proposal.id} is already on record as {proposal.execution}")
    if not proposal.allows(OutcomeReported):
        raise Error(Code.WRONG_STATE, f"{proposal.id} has not been claimed, so it has no outcome")
    return OutcomeReported(proposal.id, member, outcome, detail)


def _require_proposer(proposal: Proposal, member: str, to: str) -> None:
    if member != proposal.opened.proposer:
        raise Error(Code.FORBIDDEN, f"only {proposal.opened.proposer}, who proposed {proposal.id}, may {to}")


def _holds_lease(proposal: Proposal, key: str) -> bool:
    return proposal.execution is Execution.CLAIMED and proposal.claim is not None and proposal.claim.key == key


def _may_settle(proposal: Proposal, directory: Directory, name: str) -> bool:
    member = directory.member(name)
    approvers = directory.council(proposal.opened.rule.council).approvers
    return member.kind is Kind.HUMAN and (Role.ADMIN in member.roles or name in approvers)
