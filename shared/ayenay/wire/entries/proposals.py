"""The life of a proposal."""

from ayenay.wire.entries.event import ProposalEvent
from ayenay.wire.words import (
    Basis,
    Choice,
    Class,
    Execution,
    Roster,
    State,
    Terms,
)


class ProposalOpened(ProposalEvent, frozen=True):
    """Votes sign the digest of this entry, so they cover the action, its arguments and its rule."""

    deployment: str
    proposer: str
    action: str
    args: str
    policy_version: int
    rule: Terms
    roster: Roster
    rationale: str | None = None
    undo_action: str | None = None
    undo_args: str | None = None
    facts: str | None = None
    # What provisional authority would need to know, since the texts are not at hand then.
    undo_class: Class | None = None
    answers: dict[str, bool] = {}
    revision: str | None = None
    # The members of the roster that were failing their probes.
    silent: tuple[str, ...] = ()
    shadows: tuple[str, ...] = ()
    amends: str | None = None
    # The earlier proposals whose objections its voters are shown.
    objected_to: tuple[str, ...] = ()
    # The digest of each cited summa, by its consultation.
    cites: dict[str, str] = {}
    # The intent for which it was opened. Its grant is then not the proposer's to claim.
    intent: str | None = None

    @property
    def automatic(self) -> bool:
        """Raised by a service. No member's name starts with an underscore."""
        return self.proposer.startswith("_")

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return self.args, self.rationale, self.undo_args, self.facts


class VoteCast(ProposalEvent, frozen=True):
    member: str
    round: int
    vote: Choice
    key: bytes
    signature: bytes
    confidence: str | None = None
    reason: str | None = None
    remarks: str | None = None
    review_at: int | None = None
    # The rest is the service's word, and is not signed.
    late: bool = False
    shadow: bool = False
    # The points that its remarks answer, and the member whose words its reason repeats.
    replies_to: tuple[str, ...] = ()
    echoes: str | None = None
    # `key` is the gateway's, and the signature covers `member` too.
    attested: bool = False

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return self.reason, self.remarks

    @property
    def sealed(self) -> bool:
        return True


class BallotDelivered(ProposalEvent, frozen=True):
    """Recorded only where silence could count as consent."""

    member: str
    round: int

    @property
    def sealed(self) -> bool:
        return True


class JudgingFailed(BallotDelivered, frozen=True):
    """The member got its ballot, and could not judge it. `cause` is a word or two, such as an exception's name."""

    cause: str


class VerdictReached(ProposalEvent, frozen=True):
    state: State
    basis: Basis
    why: str
    tally: dict[str, Choice]


class ProposalEscalated(ProposalEvent, frozen=True):
    """The vote failed, and a new round puts the proposal to the approvers."""

    why: str
    tally: dict[str, Choice]


class ProposalWithdrawn(ProposalEvent, frozen=True):
    by: str


class GrantExpired(ProposalEvent, frozen=True):
    why: str


class GrantRouted(ProposalEvent, frozen=True):
    """From now on only `performer` may claim it."""

    performer: str


class GrantClaimed(ProposalEvent, frozen=True):
    member: str
    key: str
    lease_s: float


class LeaseRenewed(ProposalEvent, frozen=True):
    pass


class LeaseLapsed(ProposalEvent, frozen=True):
    pass


class RestoreRecorded(ProposalEvent, frozen=True):
    """The database was restored while this was open, so whatever became of it afterwards is lost."""


class OutcomeReported(ProposalEvent, frozen=True):
    by: str
    outcome: Execution
    detail: str | None = None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.detail,)


class AttachmentErased(ProposalEvent, frozen=True):
    """The text with this digest, which the entry at `entry` names, is gone, and so is its salt."""

    entry: int
    digest: str
    by: str
