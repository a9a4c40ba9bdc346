"""The quorum audit: whether quorum was there when a proposal opened, and what came of that."""

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.tally import needed
from ayenay.wire.entries import ProposalOpened, ProvisionalGranted
from ayenay.wire.words import Audit, Basis, State


def reachable(opened: ProposalOpened) -> list[str]:
    return [member for member in opened.roster.members if member not in opened.silent]


def had_quorum(opened: ProposalOpened) -> bool:
    members = len(opened.roster.members)
    return not opened.silent or members - len(opened.silent) >= needed(opened.rule.threshold, members)


def result(proposal: Proposal) -> Audit:
    if isinstance(proposal.exception, ProvisionalGranted):
        return Audit.DEGRADED_PROVISIONAL
    if proposal.state is State.DEFERRED:
        return Audit.BLOCKED
    return (
        Audit.PROCEEDED
        if proposal.basis in (Basis.VOTES, Basis.SHADOW) or had_quorum(proposal.opened)
        else Audit.BLOCKED
    )
