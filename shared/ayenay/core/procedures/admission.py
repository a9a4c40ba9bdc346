"""Which entries a member may add to the record. Each check raises the refusal that the member is given."""

from datetime import datetime
from typing import Any

from ayenay.core.directory import Directory
from ayenay.core.names import INTENT
from ayenay.core.policy.conditions import glob
from ayenay.core.procedures.appeals import check_appeal
from ayenay.core.procedures.grants import ReadArgs, obstacle
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.tally import contest_of
from ayenay.wire.entries import (
    AppealFiled,
    BallotDelivered,
    GlassBroken,
    GrantClaimed,
    GrantRouted,
    OutcomeReported,
    ProposalEvent,
    ProposalWithdrawn,
    UndoClaimed,
    UndoEnded,
    VoteCast,
)
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Choice, Class, ConsensusMode, Execution, Procedure, Role, Roster, Terms, UndoState


def admit(
    directory: Directory, now: datetime, proposer: str, action: str, args: dict[str, Any]
) -> tuple[Terms, Roster]:
    """The rule and the roster that policy gives a new proposal."""
    directory.check_proposer(proposer)
    if problem := directory.freeze(action, now):
        raise Error.of(problem)
    terms = directory.rulebook.match(action, proposer, args).terms
    roster = directory.roster(terms, proposer)
    if not terms.shadow and (why := cannot_pass(terms, roster, proposer, directory)):
        raise Error(Code.CANNOT_PASS, f"{action} could never pass: {why}")
    return terms, roster


def undo_class(directory: Directory, proposer: str, action: str, args: dict[str, Any]) -> Class:
    """An undo runs on a rejection, with no vote of its own. One that policy would refuse or gate counts as critical."""
    try:
        terms = directory.rulebook.match(action, proposer, args).terms
    except Error:
        return Class.CRITICAL
    if terms.procedure is Procedure.NONE or terms.advisory:
        return Class.ROUTINE
    gated = terms.consensus_mode is ConsensusMode.EXTERNAL_GATE
    return Class.CRITICAL if gated or terms.procedure is Procedure.DENY else terms.class_


def cannot_pass(terms: Terms, roster: Roster, proposer: str, directory: Directory) -> str | None:
    """Why the proposal would fail even if every voter approved."""
    if not terms.takes_votes:
        return None
    if not roster.members:
        return f"council {terms.council} has no members to vote"
    if not all(map(directory.serves, terms.veto)):
        return f"it needs the approval of its veto holders ({', '.join(terms.veto)}), who are not all enrolled"
    lacking = contest_of(terms, roster, proposer).out_of_reach
    return lacking and f"it needs {lacking}, which council {terms.council} cannot give"


def check_vote(proposal: Proposal, vote: VoteCast, directory: Directory) -> None:
    """All that a vote must meet, apart from its signature."""
    directory.check_ballot_key(vote.member, vote.key, vote.attested)
    if not 1 <= vote.round <= len(proposal.rounds):
        raise Error(Code.WRONG_STATE, f"{proposal.id} has no round {vote.round}")
    if vote.member not in (proposal.shadows(vote.round) if vote.shadow else proposal.contest(vote.round).voters):
        raise not_a_voter(proposal, vote.member)
    round = proposal.rounds[vote.round - 1]
    if earlier := round.votes.get(vote.member):
        raise Error(Code.ALREADY_VOTED, f"{vote.member} has already voted {earlier.vote} on {proposal.id}")
    if vote.member == proposal.opened.proposer and vote.vote is not Choice.APPROVE:
        raise Error(Code.FORBIDDEN, "a proposer approves by proposing; to take that back, withdraw")
    if vote.late != round.closed:
        raise Error(Code.WRONG_STATE, "a vote is late if, and only if, its round has closed")
    if vote.replies_to:
        points = proposal.rounds[vote.round - 2].points() if round.step > 1 else {}
        for point in (point for point in vote.replies_to if point not in points):
            known = f"its points are {', '.join(sorted(points))}" if points else "it has none"
            raise Error(Code.NOT_FOUND, f"the round before this one has no point {point[:20]!r}; {known}")


def attested_for(member: str, attested: bool, via: str | None) -> str | None:
    """The name that the signed statement holds. The gateway's word counts only on a request that it made itself."""
    if attested and via != "gateway":
        raise Error(Code.BAD_SIGNATURE, "an attested vote must come by way of the gateway; sign your own")
    return member if attested else None


def not_a_voter(proposal: Proposal, member: str) -> Error:
    if proposal.opened.rule.acts_first and len(proposal.rounds) == 1:
        return Error(Code.WRONG_STATE, f"{proposal.id} is put to the vote only once its outcome is reported")
    council = proposal.opened.rule.council
    return Error(Code.NOT_ON_COUNCIL, f"{member} is not on the roster of {proposal.id} (council {council})")


def check(proposal: Proposal, event: ProposalEvent, directory: Directory, now: datetime, args: ReadArgs) -> None:
    """The check for any event that a member causes, other than a vote, and apart from any signature."""
    match event:
        case ProposalWithdrawn():
            check_withdrawal(proposal, event, directory)
        case GrantRouted():
            check_route(proposal, event, directory)
        case GrantClaimed():
            check_claim(proposal, event, directory, now, args)
        case OutcomeReported():
            check_outcome(proposal, event, directory)
        case BallotDelivered():
            check_delivery(proposal, event)
        case GlassBroken():
            check_break_glass(proposal, event, directory)
        case AppealFiled():
            check_appeal(proposal, event, directory, now)
        case UndoClaimed():
            check_undo_claim(proposal, event, directory, now)
        case UndoEnded():
            check_undo_report(proposal, event, directory)


def check_withdrawal(proposal: Proposal, withdrawal: ProposalWithdrawn, directory: Directory) -> None:
    if withdrawal.by != proposal.opened.proposer and not (withdrawal.by == INTENT and proposal.opened.intent):
        directory.member_with(withdrawal.by, Role.ADMIN, to="withdraw another member's proposal")
    if not proposal.allows(ProposalWithdrawn):
        standing = f"{proposal.state} and {proposal.execution}"
        raise Error(Code.WRONG_STATE, f"{proposal.id} is {standing}, so it cannot be withdrawn")


def check_route(proposal: Proposal, route: GrantRouted, directory: Directory) -> None:
    performer, opened = directory.member(route.performer).name, proposal.opened
    if not opened.intent or not any(glob(pattern)(performer) for pattern in opened.rule.performers):
        raise Error(Code.FORBIDDEN, f"the rule of {proposal.id} does not let {performer} perform it")
    if not proposal.allows(GrantRouted):
        raise Error(Code.WRONG_STATE, f"{proposal.id} is {proposal.state} and {proposal.execution}")


def check_claim(proposal: Proposal, claim: GrantClaimed, directory: Directory, now: datetime, args: ReadArgs) -> None:
    require_executor(proposal, claim.member, "claim it")
    if claim.member == INTENT and not proposal.opened.rule.read_only:
        raise Error(Code.FORBIDDEN, f"{proposal.id} has an effect, so one performer must claim it")
    if problem := obstacle(proposal, directory, now, args):
        raise Error.of(problem)


def check_outcome(proposal: Proposal, report: OutcomeReported, directory: Directory) -> None:
    """The executor reports, however late. Once its lease has lapsed, a person may settle it too."""
    if proposal.execution is not Execution.UNKNOWN:
        require_executor(proposal, report.by, "report its outcome, or a person once its lease has lapsed")
    elif report.by != proposal.executor:
        directory.person_in_charge(report.by, proposal.opened.rule.council, to="settle another's outcome")
    if proposal.execution is Execution.UNCLAIMED:
        raise Error(Code.WRONG_STATE, f"{proposal.id} has not been claimed, so it has no outcome")
    if not proposal.allows(OutcomeReported) or report.outcome not in (Execution.SUCCEEDED, Execution.FAILED):
        raise Error(Code.CONFLICT, f"{proposal.id} is already on record as {proposal.execution}")


def check_delivery(proposal: Proposal, delivery: BallotDelivered) -> None:
    if delivery.round != len(proposal.rounds) or delivery.member not in proposal.awaited():
        raise Error(
            Code.WRONG_STATE, f"{delivery.member} has no open ballot in round {delivery.round} of {proposal.id}"
        )


def check_break_glass(proposal: Proposal, event: GlassBroken, directory: Directory) -> None:
    opened = proposal.opened
    require_approver(proposal, event.by)
    if event.by not in directory.council(opened.rule.council).approvers:
        raise Error(Code.FORBIDDEN, f"{event.by} is no longer an approver of {opened.rule.council}")
    directory.check_ballot_key(event.by, event.key, event.attested)
    if not proposal.allows(GlassBroken) or opened.automatic:
        raise Error(Code.WRONG_STATE, f"{proposal.id} is {proposal.state}; the glass is for an action that still waits")
    if event.round != len(proposal.rounds):
        raise Error(Code.WRONG_STATE, f"{proposal.id} has moved on to another round; look at it again")


def check_undo_claim(proposal: Proposal, claim: UndoClaimed, directory: Directory, now: datetime) -> None:
    require_proposer(proposal, claim.member, "undo it")
    if not proposal.allows(UndoClaimed):
        code = Code.ALREADY_CLAIMED if proposal.undo_claim else Code.WRONG_STATE
        raise Error(code, f"{proposal.id} has no undo on offer; its undo is {proposal.undo or 'not due'}")
    if problem := directory.freeze(str(proposal.opened.undo_action), now):
        raise Error.of(problem)


def check_undo_report(proposal: Proposal, report: UndoEnded, directory: Directory) -> None:
    """The proposer reports on the undo that it claimed, however late. A person deals with one that was not done."""
    if report.result not in (UndoState.DONE, UndoState.FAILED, UndoState.IMPOSSIBLE):
        raise Error(Code.MALFORMED, "an undo is done, failed or impossible")
    if report.settles:
        directory.person_in_charge(str(report.by), proposal.opened.rule.council, to="settle an undo")
        allowed = proposal.undo_needs_a_person or proposal.undo in (UndoState.DUE, UndoState.OFFERED)
    else:
        require_proposer(proposal, str(report.by), "report on its undo")
        allowed = proposal.undo in (UndoState.CLAIMED, UndoState.UNKNOWN)
    if not allowed:
        raise Error(
            Code.WRONG_STATE, f"the undo of {proposal.id} is {proposal.undo or 'not due'}, and awaits no such report"
        )


def require_approver(proposal: Proposal, member: str) -> None:
    if member not in proposal.opened.roster.approvers:
        who = f"an approver of {proposal.opened.rule.council} other than the proposer"
        raise Error(Code.FORBIDDEN, f"only {who} may break the glass, and {member} is none")


def require_executor(proposal: Proposal, member: str, to: str) -> None:
    if not proposal.opened.intent:
        require_proposer(proposal, member, to)
    elif member != proposal.executor:
        raise Error(Code.FORBIDDEN, f"{proposal.id} belongs to an intent, and only its performer may {to}")


def require_proposer(proposal: Proposal, member: str, to: str) -> None:
    if member != proposal.opened.proposer:
        raise Error(Code.FORBIDDEN, f"only {proposal.opened.proposer}, who proposed {proposal.id}, may {to}")
