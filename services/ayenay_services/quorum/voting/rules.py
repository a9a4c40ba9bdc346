"""Takes a vote whose signature has been checked."""

from msgspec import Struct
from msgspec.structs import replace

from ayenay.core import limits
from ayenay.core.directory import Directory
from ayenay.core.procedures import proof
from ayenay.core.procedures.admission import check_delivery, check_vote, not_a_voter, require_approver
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.signing import attachment_digest
from ayenay.wire.degraded import ReportFailure
from ayenay.wire.deliberation import read_remarks
from ayenay.wire.entries import BallotDelivered, JudgingFailed, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import CastVote
from ayenay_services.quorum.case import Case


class Statement(Struct, frozen=True):
    """What a vote's attachments come to: their digests, the points that they answer, and the reason's wording."""

    reason: str | None = None
    remarks: str | None = None
    replies_to: tuple[str, ...] = ()
    wording: str | None = None


def read_statement(vote: CastVote) -> Statement:
    statement = Statement()
    if vote.reason:
        limits.check_text("the reason", vote.reason.text)
        statement = Statement(attachment_digest(vote.reason), wording=proof.wording(vote.reason.text))
    if vote.remarks:
        limits.check_text("the remarks", vote.remarks.text)
        if vote.remarks == vote.reason:
            raise Error(Code.MALFORMED, "the reason and the remarks must be two attachments")
        replies_to = tuple(sorted(read_remarks(vote.remarks.text).replies))
        statement = replace(statement, remarks=attachment_digest(vote.remarks), replies_to=replies_to)
    return statement


def cast(case: Case, directory: Directory, member: str, vote: CastVote, said: Statement) -> VoteCast | None:
    """The very same vote again is a retry. The case notes who was first to use the wording of its reason."""
    proposal, first = case.proposal, case.wordings.get(said.wording or "", member)
    if vote.proposal != proposal.digest:
        raise Error(Code.BAD_SIGNATURE, f"the vote signs another proposal than {proposal.id}")
    round = proposal.rounds[vote.round - 1] if 1 <= vote.round <= len(proposal.rounds) else None
    signed = (vote.confidence, said.reason, said.remarks, vote.review_at)
    before = round.votes.get(member) if round else None
    if before and (before.vote, before.confidence, before.reason, before.remarks, before.review_at) == (
        vote.vote,
        *signed,
    ):
        return None
    late, shadow = (round.closed, member in proposal.shadows(vote.round)) if round else (False, False)
    event = VoteCast(
        proposal.id,
        member,
        vote.round,
        vote.vote,
        vote.key,
        vote.signature,
        *signed,
        late,
        shadow,
        said.replies_to,
        None if first == member else first,
        vote.attested,
    )
    check_vote(proposal, event, directory)
    if said.wording and not shadow:
        case.wordings[said.wording] = first
    return event


def deliver(proposal: Proposal, member: str, number: int) -> BallotDelivered | None:
    round = proposal.open_round
    news = round and number == len(proposal.rounds) and member in proposal.awaited() - round.delivered.keys()
    return BallotDelivered(proposal.id, member, number) if news else None


def report_failure(proposal: Proposal, member: str, request: ReportFailure) -> JudgingFailed | None:
    """The first report of a round stands, so that a failing voter cannot fill the ledger."""
    if 1 <= request.round <= len(proposal.rounds) and proposal.rounds[request.round - 1].delivered.get(member):
        return None
    check_delivery(proposal, event := JudgingFailed(proposal.id, member, request.round, request.cause))
    return event


def round_for(proposal: Proposal, member: str, as_approver: bool) -> int:
    """The latest round in which the member has a vote."""
    if as_approver:
        require_approver(proposal, member)
        return len(proposal.rounds)
    for number in range(len(proposal.rounds), 0, -1):
        if member in proposal.contest(number).voters or member in proposal.shadows(number):
            return number
    raise not_a_voter(proposal, member)
