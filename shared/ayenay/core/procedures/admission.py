"""Which entries a member may add to the record. Each check raises the refusal that the member is given."""

from typing import Any

from ayenay.core.directory import Directory
from ayenay.core.procedures.grants import ReadArgs, obstacle
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.tally import Contest
from ayenay.wire.entries import GrantClaimed, OutcomeReported, ProposalEvent, ProposalWithdrawn, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Choice, Execution, Kind, Procedure, Role, Roster, Terms


def admit(directory: Directory, proposer: str, action: str, args: dict[str, Any]) -> tuple[Terms, Roster]:
    """The rule and the roster that policy gives a new proposal."""
    directory.member(proposer)
    terms = directory.rulebook.match(action, proposer, args).terms
    roster = directory.roster(terms, proposer)
    if why := cannot_pass(terms, roster, proposer, directory):
        raise Error(Code.CANNOT_PASS, f"{action} could never pass: {why}")
    return terms, roster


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


def check(proposal: Proposal, event: ProposalEvent, directory: Directory, args: ReadArgs) -> None:
    """The check for any event that a member causes, other than a vote."""
    match event:
        case ProposalWithdrawn():
            check_withdrawal(proposal, event, directory)
        case GrantClaimed():
            check_claim(proposal, event, directory, args)
        case OutcomeReported():
            check_outcome(proposal, event, directory)


def check_withdrawal(proposal: Proposal, withdrawal: ProposalWithdrawn, directory: Directory) -> None:
    if withdrawal.by != proposal.opened.proposer:
        directory.member_with(withdrawal.by, Role.ADMIN, to="withdraw another member's proposal")
    if not proposal.allows(ProposalWithdrawn):
        standing = f"{proposal.state} and {proposal.execution}"
        raise Error(Code.WRONG_STATE, f"{proposal.id} is {standing}, so it cannot be withdrawn")


def check_claim(proposal: Proposal, claim: GrantClaimed, directory: Directory, args: ReadArgs) -> None:
    require_proposer(proposal, claim.member, "claim it")
    if problem := obstacle(proposal, directory, args):
        raise Error.of(problem)


def check_outcome(proposal: Proposal, report: OutcomeReported, directory: Directory) -> None:
    """The executor reports, however late. Once its lease has lapsed, a person may settle it too."""
    member = directory.member(report.by)
    in_charge = Role.ADMIN in member.roles or member.name in directory.council(proposal.opened.rule.council).approvers
    if not (proposal.execution is Execution.UNKNOWN and member.kind is Kind.HUMAN and in_charge):
        require_proposer(proposal, report.by, "report its outcome, or a person once its lease has lapsed")
    if proposal.execution is Execution.UNCLAIMED:
        raise Error(Code.WRONG_STATE, f"{proposal.id} has not been claimed, so it has no outcome")
    if not proposal.allows(OutcomeReported) or report.outcome not in (Execution.SUCCEEDED, Execution.FAILED):
        raise Error(Code.CONFLICT, f"{proposal.id} is already on record as {proposal.execution}")


def require_proposer(proposal: Proposal, member: str, to: str) -> None:
    if member != proposal.opened.proposer:
        raise Error(Code.FORBIDDEN, f"only {proposal.opened.proposer}, who proposed {proposal.id}, may {to}")
