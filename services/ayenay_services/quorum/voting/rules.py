"""Takes a vote whose signature has been checked."""

from ayenay.core.directory import Directory
from ayenay.core.procedures.admission import check_delivery, check_vote, not_a_voter, require_approver
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.degraded import ReportFailure
from ayenay.wire.entries import BallotDelivered, JudgingFailed, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import CastVote


def cast(proposal: Proposal, directory: Directory, member: str, vote: CastVote, reason: str | None) -> VoteCast | None:
    """`reason` is the digest that the signature covers. The very same vote again is a retry."""
    if vote.proposal != proposal.digest:
        raise Error(Code.BAD_SIGNATURE, f"the vote signs another proposal than {proposal.id}")
    round = proposal.rounds[vote.round - 1] if 1 <= vote.round <= len(proposal.rounds) else None
    earlier = round.votes.get(member) if round else None
    if earlier and (earlier.vote, earlier.confidence, earlier.reason) == (vote.vote, vote.confidence, reason):
        return None
    late = round is not None and round.closed
    event = VoteCast(
        proposal.id, member, vote.round, vote.vote, vote.key, vote.signature, vote.confidence, reason, late
    )
    check_vote(proposal, event, directory)
    return event


def deliver(proposal: Proposal, member: str, number: int) -> BallotDelivered | None:
    round = proposal.open_round
    news = round and number == len(proposal.rounds) and member in proposal.awaited() - round.delivered.keys()
    return BallotDelivered(proposal.id, member, number) if news else None


def report_failure(proposal: Proposal, member: str, request: ReportFailure) -> JudgingFailed | None:
    """The first report of a round stands, so that a failing voter cannot fill the ledger."""
    check_delivery(proposal, event := JudgingFailed(proposal.id, member, request.round, request.cause))
    return None if proposal.rounds[-1].delivered.get(member) else event


def round_for(proposal: Proposal, member: str, as_approver: bool) -> int:
    """The latest round in which the member has a vote."""
    if as_approver:
        require_approver(proposal, member)
        return len(proposal.rounds)
    for number in range(len(proposal.rounds), 0, -1):
        if member in proposal.contest(number).voters:
            return number
    raise not_a_voter(proposal, member)
