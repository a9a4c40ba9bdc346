"""The small types that messages and entries share."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, field

Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Salt = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
PublicKey = Annotated[bytes, Meta(min_length=32, max_length=32)]
Signature = Annotated[bytes, Meta(min_length=64, max_length=64)]
# A decimal from 0 to 1. It is text so that every language signs the same characters.
Confidence = Annotated[str, Meta(pattern=r"^(0(\.[0-9]{1,6})?|1(\.0{1,6})?)\Z")]
Key = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,256}\Z")]
Label = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,64}\Z")]
# A few words that stand in an entry itself, and so can never be erased.
Note = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,200}\Z")]
Seq = Annotated[int, Meta(ge=0, lt=2**62)]


class Choice(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    ABSTAIN = "abstain"
    REQUEST_CHANGES = "request_changes"


class State(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    ESCALATED = "escalated"
    DEFERRED = "deferred"
    PROVISIONAL = "provisional"


class Execution(StrEnum):
    UNCLAIMED = "unclaimed"
    CLAIMED = "claimed"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"


class Basis(StrEnum):
    """What a verdict rests on."""

    VOTES = "votes"
    POLICY = "policy"
    OVERRIDE = "override"
    DEADLINE = "deadline"
    PROVISIONAL = "provisional"
    BREAK_GLASS = "break_glass"
    SILENCE = "silence"
    SHADOW = "shadow"
    EXECUTE_THEN_VOTE = "execute_then_vote"
    APPEAL = "appeal"


class AppealResult(StrEnum):
    """What became of the verdict that was appealed."""

    UPHELD = "upheld"
    OVERTURNED = "overturned"
    UNANSWERED = "unanswered"


class Ratification(StrEnum):
    PENDING = "pending"
    RATIFIED = "ratified"
    REJECTED = "rejected"
    OVERDUE = "overdue"


class ReviewBasis(StrEnum):
    """What a ratification, or its refusal, rests on."""

    VOTES = "votes"
    SILENCE = "silence"
    HUMAN = "human"


class UndoState(StrEnum):
    DUE = "due"
    OFFERED = "offered"
    CLAIMED = "claimed"
    DONE = "done"
    FAILED = "failed"
    IMPOSSIBLE = "impossible"
    UNKNOWN = "unknown"


class Audit(StrEnum):
    """What the presence or absence of quorum did to a proposal."""

    PROCEEDED = "proceeded"
    BLOCKED = "blocked"
    DEGRADED_PROVISIONAL = "degraded-provisional"


class MessageKind(StrEnum):
    """What a sender says that its message is. The signal filter goes by it."""

    REPLY = "reply"
    NEEDS_A_PERSON = "needs_a_person"
    EMERGENCY = "emergency"
    ANNOUNCEMENT = "announcement"
    ROUTINE = "routine"
    PROVISIONAL = "provisional"


class Trigger(StrEnum):
    """What raises a proposal automatically."""

    FAILURES = "failures"
    QUORUM = "quorum"
    DRIFT = "drift"
    SKILL_GAP = "skill_gap"
    CVE = "cve"
    RELEASE = "release"


class Mode(StrEnum):
    STANDARD = "standard"
    DEGRADED = "degraded"


class Purpose(StrEnum):
    """What a round of voting decides."""

    VOTE = "vote"
    OVERRIDE = "override"
    # After the fact: by the council, and where that ends in no answer, by a person.
    RATIFICATION = "ratification"
    SETTLEMENT = "settlement"
    # Silence will approve.
    LAZY = "lazy"
    # An appeal: to the council, to its committee of people, and to both.
    APPEAL = "appeal"
    COMMITTEE = "committee"
    FULL_APPEAL = "full_appeal"
    # These bind nothing.
    SHADOW = "shadow"
    REVISIT = "revisit"
    SCORE = "score"


class Class(StrEnum):
    ROUTINE = "routine"
    CONSENSUS = "consensus"
    CRITICAL = "critical"
    EMERGENCY = "emergency"


class Procedure(StrEnum):
    ACTIVE = "active"
    LAZY = "lazy"
    NONE = "none"
    DENY = "deny"


class ConsensusMode(StrEnum):
    """What a vote buys."""

    PROPOSE_COMMIT = "propose_commit"
    EXTERNAL_GATE = "external_gate"
    EXECUTE_THEN_VOTE = "execute_then_vote"


class Weighting(StrEnum):
    """What a vote weighs in a tally."""

    HEADS = "heads"
    CONFIDENCE = "confidence"
    EARNED = "earned"


class Kind(StrEnum):
    AGENT = "agent"
    HUMAN = "human"


class Role(StrEnum):
    ADMIN = "admin"
    AUDITOR = "auditor"


class Attachment(Struct, frozen=True, forbid_unknown_fields=True):
    """Free text. Entries and signatures name it by a salted digest, so that it can be erased."""

    salt: Salt
    text: str


class Keys(Struct, frozen=True, forbid_unknown_fields=True):
    """The public half of a member's credentials."""

    broker: Annotated[str, Meta(pattern=r"^U[A-Z2-7]{55}\Z")]
    ballot: PublicKey


class Member(Struct, frozen=True):
    name: str
    kind: Kind
    keys: Keys
    roles: tuple[Role, ...] = ()
    councils: tuple[str, ...] = ()
    family: str | None = None
    department: str | None = None
    revoked: bool = False
    # On trial: it is asked, and its votes are recorded, but it is on no roster.
    shadow: bool = False
    # What it can see, such as a cluster or a repository. A consultation may demand these of its nodes.
    territories: tuple[str, ...] = ()


class Terms(Struct, frozen=True, omit_defaults=True, rename={"class_": "class"}):
    """What policy demands for one action, with every default filled in."""

    procedure: Procedure
    council: str
    class_: Class
    threshold: str
    humans: int
    families: int
    veto: tuple[str, ...]
    recuse: bool
    escalate: bool
    deadline_s: float
    grant_s: float
    window_s: float = 0
    rounds: int = 1
    min_rounds: int = 1
    anonymous: bool = False
    proof: bool = False
    shadow: bool = False
    read_only: bool = False
    # Patterns for the members to whom an intent may be routed.
    performers: tuple[str, ...] = ()
    # A default that comes from a factory is never omitted, so every record names its mode.
    consensus_mode: ConsensusMode = field(default_factory=lambda: ConsensusMode.PROPOSE_COMMIT)
    tally: Weighting = Weighting.HEADS
    min_votes: int = 0

    @property
    def takes_votes(self) -> bool:
        return self.procedure is Procedure.ACTIVE or self.procedure is Procedure.LAZY

    @property
    def acts_first(self) -> bool:
        return self.consensus_mode is ConsensusMode.EXECUTE_THEN_VOTE

    @property
    def advisory(self) -> bool:
        """Whether it is granted at once, whatever its votes will be."""
        return self.shadow or self.acts_first

    @property
    def weighted(self) -> bool:
        return self.tally is not Weighting.HEADS


class Roster(Struct, frozen=True):
    """Who may vote on one proposal. It is frozen when the proposal opens."""

    members: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()
    # Which of `members` are people, and the model family of those that have one.
    humans: tuple[str, ...] = ()
    families: dict[str, str] = {}
    # Under an `earned` tally, each member's weight in thousandths.
    weights: dict[str, Annotated[int, Meta(ge=0)]] = {}

    def __hash__(self) -> int:
        return hash((self.members, sum(self.weights.values())))
