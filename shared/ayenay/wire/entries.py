"""The ledger's entries. Their encoding is stored for ever: add fields with defaults, and rename nothing."""

from datetime import datetime

import msgspec
from msgspec import Struct

from ayenay.wire.words import Basis, Choice, Execution, Member, Roster, State, Terms

POLICY_TOPIC = "policy"


def member_topic(name: str) -> str:
    return f"member {name}"


def _snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)[1:]


class Event(Struct, frozen=True, tag_field="kind", tag=_snake_case, omit_defaults=True):
    @classmethod
    def kind_name(cls) -> str:
        return str(cls.__struct_config__.tag)

    @property
    def topic(self) -> str | None:
        """The record that this event belongs to, by which a receipt finds it."""
        return None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        """The digests of the free text that it names."""
        return ()

    @property
    def sealed(self) -> bool:
        """Whether it must stay unread while its round is open."""
        return False


class DeploymentFounded(Event, frozen=True):
    deployment: str


class MemberEvent(Event, frozen=True):
    """Carries the member as it stands afterwards. `by` is None for the founder."""

    member: Member
    by: str | None

    @property
    def topic(self) -> str:
        return member_topic(self.member.name)


class MemberEnrolled(MemberEvent, frozen=True):
    pass


class MemberUpdated(MemberEvent, frozen=True):
    pass


class KeysRotated(MemberEvent, frozen=True):
    pass


class MemberRevoked(MemberEvent, frozen=True):
    pass


class PolicyApplied(Event, frozen=True):
    version: int
    text: str
    by: str

    @property
    def topic(self) -> str:
        return POLICY_TOPIC


class LogKeyRotated(Event, frozen=True):
    """`handover` is the note in which the ledger's old key names its new one."""

    handover: str
    by: str


class ProposalEvent(Event, frozen=True):
    id: str

    @property
    def topic(self) -> str:
        return self.id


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

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return self.args, self.rationale, self.undo_args, self.facts

    def parties(self) -> set[str]:
        """The members with a part in the decision. They may read its free text."""
        return {self.proposer, *self.roster.members, *self.roster.approvers, *self.rule.veto}


class VoteCast(ProposalEvent, frozen=True):
    member: str
    round: int
    vote: Choice
    key: bytes
    signature: bytes
    confidence: str | None = None
    reason: str | None = None
    late: bool = False

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.reason,)

    @property
    def sealed(self) -> bool:
        return not self.late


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


class GrantClaimed(ProposalEvent, frozen=True):
    member: str
    key: str
    lease_s: float


class LeaseRenewed(ProposalEvent, frozen=True):
    pass


class LeaseLapsed(ProposalEvent, frozen=True):
    pass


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


AnyEvent = (
    DeploymentFounded
    | MemberEnrolled
    | MemberUpdated
    | KeysRotated
    | MemberRevoked
    | PolicyApplied
    | ProposalOpened
    | VoteCast
    | VerdictReached
    | ProposalEscalated
    | ProposalWithdrawn
    | GrantExpired
    | GrantClaimed
    | LeaseRenewed
    | LeaseLapsed
    | OutcomeReported
    | AttachmentErased
    | LogKeyRotated
)


class Entry(Struct, frozen=True):
    """One line of the ledger. `seq` counts from 0 with no gaps, and `at` is the database's time."""

    seq: int
    at: datetime
    event: AnyEvent


# Only a service encodes an entry. Everyone else hashes the bytes that they were given.
encode_entry = msgspec.json.Encoder(order="sorted").encode
decode_entry = msgspec.json.Decoder(Entry).decode
