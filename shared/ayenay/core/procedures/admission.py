"""Which proposals and which votes may enter the record."""

from ayenay.core.directory import Directory
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.tally import Contest
from ayenay.wire.entries import VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Choice, Procedure, Roster, Terms


def cannot_pass(terms: Terms, roster: Roster, proposer: str, directory: Directory) -> str | None:
    """Why the proposal would fail even if every voter approved."""
    if terms.procedure is not Procedure.ACTIVE:
        return None
    if not roster.members:
        return f"council {terms.council} has no members to vote"
    contest = Contest(terms, roster, proposer)
    lacking = contest.shortfall(set(filter(directory.serves, contest.voters())))
    return lacking and f"it needs {lacking}, which council {terms.council} cannot give"


def check_vote(proposal: Proposal, vote: VoteCast, directory: Directory) -> None:
    """All that a vote must meet, apart from its signature."""
    if vote.key != directory.member(vote.member).keys.ballot:
        raise Error(Code.BAD_SIGNATURE, f"the vote is not signed with {vote.member}'s current ballot key")
    if not 1 <= vote.round <= len(proposal.rounds):
        raise Error(Code.WRONG_STATE, f"{proposal.id} has no round {vote.round}")
    if vote.member not in proposal.contest(vote.round).voters():
        raise not_a_voter(proposal, vote.member)
    round = proposal.rounds[vote.round - 1]
    if earlier := round.votes.get(vote.member):
        raise Error(Code.ALREADY_VOTED, f"{vote.member} has already voted {earlier.vote} on {proposal.id}")
    if vote.member == proposal.opened.proposer and vote.vote is not Choice.APPROVE:
        raise Error(Code.FORBIDDEN, "a proposer approves by proposing; to take that back, withdraw")
    if vote.late != round.closed:
        raise Error(Code.WRONG_STATE, "a vote is late if, and only if, its round has closed")


def not_a_voter(proposal: Proposal, member: str) -> Error:
    council = proposal.opened.rule.council
    return Error(Code.NOT_ON_COUNCIL, f"{member} is not on the roster of {proposal.id} (council {council})")
