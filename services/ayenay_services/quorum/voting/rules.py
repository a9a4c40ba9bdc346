"""Takes a vote whose signature has been checked."""

from ayenay.core.directory import Directory
from ayenay.core.procedures.admission import check_vote, not_a_voter
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.entries import VoteCast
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


def round_for(proposal: Proposal, member: str) -> int:
    """The latest round in which the member has a vote."""
    for number in range(len(proposal.rounds), 0, -1):
        if member in proposal.contest(number).voters():
            return number
    raise not_a_voter(proposal, member)
