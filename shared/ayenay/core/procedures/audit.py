"""The quorum audit: whether quorum was there when a proposal opened, and what came of that."""

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.tally import contest_of
from ayenay.wire.entries import ProposalOpened, ProvisionalGranted
from ayenay.wire.words import Audit, Basis, State


def reachable(opened: ProposalOpened) -> list[str]:
    return [member for member in opened.roster.members if member not in opened.silent]


def had_quorum(opened: ProposalOpened) -> bool:
    return not opened.silent or contest_of(opened.rule, opened.roster, opened.proposer).carries(set(reachable(opened)))


def result(proposal: Proposal) -> Audit:
    if isinstance(proposal.exception, ProvisionalGranted):
        return Audit.DEGRADED_PROVISIONAL
    if proposal.state is State.DEFERRED:
        return Audit.BLOCKED
    return (
        Audit.PROCEEDED
        if proposal.basis in (Basis.VOTES, Basis.SHADOW, Basis.EXECUTE_THEN_VOTE) or had_quorum(proposal.opened)
        else Audit.BLOCKED
    )
