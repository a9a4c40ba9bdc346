"""Requests to the quorum service, its replies and its pushes."""

import secrets
from datetime import MAXYEAR, MINYEAR, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct, field

from ayenay.wire.deliberation import JudgedBy, Proof
from ayenay.wire.errors import Code, Error, Problem
from ayenay.wire.request import Request
from ayenay.wire.words import (
    AppealResult,
    Attachment,
    Audit,
    Basis,
    Choice,
    Confidence,
    Digest,
    Execution,
    Key,
    Label,
    PublicKey,
    Purpose,
    Ratification,
    ReviewBasis,
    Roster,
    Seq,
    Signature,
    State,
    Terms,
    UndoState,
)

BALLOT_TOPIC = "ballot"
VERDICT_TOPIC = "verdict"
VOTES_AT_ONCE = 16
_SHORTEST_VOTE_BYTES = 256


class VoteView(Struct, frozen=True):
    # None while the rule hides it.
    member: str | None
    vote: Choice
    reason: str | None
    confidence: str | None
    round: int
    late: bool
    at: datetime | None
    shadow: bool = False
    # The id by which a reply names this reason.
    point: str | None = None
    position: str | None = None
    review_at: datetime | None = None
    replies: dict[str, str] = {}
    judged_by: JudgedBy | None = None
    # Signed by the gateway for its member. None while the rule hides the member.
    attested: bool | None = False


class Objection(Struct, frozen=True):
    """A vote against an earlier proposal of the same action, or against the one that this amends."""

    proposal: str
    state: State
    vote: VoteView


class AppealView(Struct, frozen=True):
    by: str
    grounds: str | None


class BallotPaper(Struct, frozen=True, omit_defaults=True):
    """All that a voter needs. `proposal` is the exact text of the entry whose digest the vote signs."""

    id: str
    round: int
    purpose: Purpose
    deadline: datetime | None
    proposal: str
    attachments: list[Attachment]
    earlier: list[VoteView] = []
    trace: str | None = None
    execution: Execution = Execution.UNCLAIMED
    step: int = 1
    objections: list[Objection] = []
    grounds: list[AppealView] = []
    # What the executor said of the outcome, in a round that scores it.
    outcome_detail: str | None = None


class UndoView(Struct, frozen=True):
    action: str
    args: Any


class AuditView(Struct, frozen=True):
    """Whether quorum was there when the proposal opened, who was reachable, and what came of it."""

    result: Audit
    quorum: bool
    reachable: list[str]


class Weighed(Struct, frozen=True):
    """A closed round of a weighted tally, in millionths of confidence or thousandths of earned weight."""

    round: int
    weights: dict[str, int]
    approving: int
    total: int


class Decision(Struct, frozen=True):
    """A proposal and what became of it, as one member may see it."""

    id: str
    action: str
    args: Any
    state: State
    execution: Execution
    ratification: Ratification | None
    # Dissent comes first. While a round is open, only the viewer's own vote in it is here.
    votes: list[VoteView]
    seq: int
    proposer: str
    rationale: str | None
    undo: UndoView | None
    facts: Any
    rule: Terms
    roster: Roster
    policy_version: int
    opened_at: datetime
    round: int
    basis: Basis | None
    why: str | None
    # When the open round, the grant or the lease runs out.
    due_at: datetime | None
    # Why the proposer cannot claim it now; None if it can.
    obstacle: Problem | None
    outcome_detail: str | None
    # Who has yet to vote, for an admin or auditor with no part in the vote.
    waiting_on: list[str] | None
    # Set when the free text is left out: the viewer has no part in this decision and is no auditor.
    withheld: bool
    # The parts whose text has been erased, such as "args" or "reason:ash".
    erased: list[str]
    audit: AuditView
    # Raised by the trigger service, as a question with nothing to run.
    automatic: bool
    revision: str | None
    # Who could not judge, and why.
    failures: dict[str, str]
    self_review: dict[str, bool | None] | None
    break_glass_reason: str | None
    ratification_basis: ReviewBasis | None
    ratifiers: tuple[str, ...]
    undo_state: UndoState | None
    undo_detail: str | None
    proof: Proof | None
    amends: str | None
    cites: tuple[str, ...]
    amended_by: str | None
    objected_to: tuple[str, ...]
    appeals: list[AppealView]
    # Which forum is hearing an appeal, and what became of the last one.
    forum: Purpose | None
    appeal_result: AppealResult | None
    # What a round that binds nothing would have decided.
    advice: State | None
    # In the reply to a proposer that sits on the council: the ballot on which it is to approve.
    ballot: BallotPaper | None = None
    weighed: list[Weighed] = []

    @property
    def claimable(self) -> bool:
        return self.obstacle is None

    @property
    def undecided(self) -> bool:
        return self.state in (State.PENDING, State.ESCALATED, State.DEFERRED)

    @property
    def dissent(self) -> list[VoteView]:
        """The votes that did not approve, other than those of members in shadow mode."""
        return [vote for vote in self.votes if vote.vote is not Choice.APPROVE and not vote.shadow]


class Verdict(Struct, frozen=True):
    """Pushed to the proposer: the fields of its `Decision` that the vote has changed."""

    id: str
    state: State
    votes: list[VoteView]
    round: int
    basis: Basis | None
    why: str | None
    due_at: datetime | None
    obstacle: Problem | None
    proof: Proof | None


class Standing(Struct, frozen=True, omit_defaults=True):
    """Where a proposal stands after a command."""

    id: str
    state: State
    execution: Execution
    ratification: Ratification | None = None


class Undo(Struct, frozen=True, forbid_unknown_fields=True):
    action: str
    args: Raw = field(default_factory=lambda: Raw(b"{}"))


class Propose(Request[Decision], frozen=True):
    verb = "quorum.propose"
    action: str
    args: Raw = Raw(b"{}")
    key: Key | None = None
    rationale: str | None = None
    undo: Undo | None = None
    facts: Raw = Raw(b"null")
    revision: Label | None = None
    amends: Label | None = None
    # Consultations whose summas the voters should read.
    cites: Annotated[tuple[Label, ...], Meta(max_length=8)] = ()
    # The same in each retry of one request. It finds what that request opened, even once that is no longer live.
    nonce: Annotated[str, Meta(pattern=r"^[0-9a-f-]{16,64}\Z")] = field(default_factory=lambda: secrets.token_hex(12))


class CastVote(Request[Standing], frozen=True):
    verb = "quorum.vote"
    id: str
    proposal: Digest
    round: int
    vote: Choice
    key: PublicKey
    signature: Signature
    confidence: Confidence | None = None
    reason: Attachment | None = None
    remarks: Attachment | None = None
    # In seconds since 1970, up to the year 9000.
    review_at: Annotated[int, Meta(ge=0, le=221_845_392_000)] | None = None
    # `key` is the gateway's, which signs for the member.
    attested: bool = False


class CastVotes(Request[list[int]], frozen=True):
    """The reply has the place of each vote that was not taken, counted from 0."""

    verb = "quorum.votes"
    votes: Annotated[list[CastVote], Meta(max_length=VOTES_AT_ONCE)]

    @staticmethod
    def counts_as(size_bytes: int) -> int:
        return min(size_bytes // _SHORTEST_VOTE_BYTES or 1, VOTES_AT_ONCE)


class Appeal(Request[Standing], frozen=True):
    verb = "quorum.appeal"
    id: str
    grounds: str


class Withdraw(Request[Standing], frozen=True):
    verb = "quorum.withdraw"
    id: str


class ProposeFor(Request[str], frozen=True):
    """The intent service proposes in a submitter's name, and is told the id."""

    verb = "quorum.propose_for"
    proposer: str
    intent: str
    proposal: Propose


class Route(Request[Standing], frozen=True):
    verb = "quorum.route"
    id: str
    performer: str


class Claim(Request[Standing], frozen=True):
    """`key` is random for each attempt to run, and only that attempt's retries repeat it."""

    verb = "quorum.claim"
    id: str
    args: Raw
    key: Key
    lease_s: Annotated[float, Meta(ge=1, le=86_400)] = 30


class RenewLease(Request[Standing], frozen=True):
    verb = "quorum.renew"
    id: str
    key: Key


class ReportOutcome(Request[Standing], frozen=True):
    verb = "quorum.outcome"
    id: str
    outcome: Literal["succeeded", "failed"]
    detail: str | None = None


class ShowDecision(Request[Decision], frozen=True):
    verb = "quorum.show"
    id: str


class ShowBallot(Request[BallotPaper], frozen=True):
    """The sender's latest ballot. An approver who would break the glass asks for the present round's."""

    verb = "quorum.ballot"
    id: str
    as_approver: bool = False


class InboxPage(Struct, frozen=True):
    """Oldest first. Unless `next` is None, ask again with it as `after`."""

    ballots: list[BallotPaper]
    next: int | None


class ReadInbox(Request[InboxPage], frozen=True):
    verb = "quorum.inbox"
    after: Seq = 0
    # Only this member's proposals, and none of those members'.
    proposer: Key | None = None
    without: tuple[Key, ...] = ()


class LogPage(Struct, frozen=True):
    """Newest first. Unless `next` is None, ask again with it as `before`."""

    decisions: list[Decision]
    next: int | None


class ReadLog(Request[LogPage], frozen=True):
    verb = "quorum.log"
    state: State | None = None
    execution: Execution | None = None
    action: Key | None = None
    proposer: Key | None = None
    council: Key | None = None
    since: Annotated[datetime, Meta(tz=True)] | None = None
    before: Seq | None = None
    limit: Annotated[int, Meta(ge=1)] = 20
    audit: Audit | None = None
    # Those with dissent by a member that fits this glob; with a review date to come; with votes in shadow mode.
    dissenter: Key | None = None
    to_revisit: bool = False
    shadow: bool = False

    def __post_init__(self) -> None:
        # The first and the last year have times that UTC cannot express.
        if self.since and not MINYEAR < self.since.year < MAXYEAR:
            raise Error(Code.MALFORMED, f"`since` must lie between the years {MINYEAR + 1} and {MAXYEAR - 1}")


class Workload(Struct, frozen=True):
    """How many proposals are open, by what they wait for."""

    pending: int
    escalated: int
    deferred: int
    unclaimed: int
    claimed: int
    unknown: int


class ShowWorkload(Request[Workload], frozen=True):
    verb = "quorum.workload"
