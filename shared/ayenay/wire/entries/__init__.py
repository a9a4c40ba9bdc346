"""The ledger's entries. Their encoding is stored for ever: add fields with defaults, and rename nothing."""

from datetime import datetime

import msgspec
from msgspec import Struct

from ayenay.wire.entries.consultations import (
    AnswersClosed,
    ConsultationEnded,
    ConsultationEvent,
    ConsultationOpened,
    NodeAnswered,
    NodesAsked,
    SummaCited,
    SummaMade,
)
from ayenay.wire.entries.deliberation import (
    AdviceGiven,
    AppealDecided,
    AppealFiled,
    AppealOpened,
    DecisionRevisited,
    ProposalAmended,
    RoundTurned,
)
from ayenay.wire.entries.event import Event, ProposalEvent, RecordEvent
from ayenay.wire.entries.intents import (
    IntentEnded,
    IntentEscalated,
    IntentEvent,
    IntentProposed,
    IntentRuled,
    IntentSubmitted,
    ResultsJudged,
    TaskReported,
    TasksAssigned,
)
from ayenay.wire.entries.messages import MessageCleared, MessageDiscarded, MessageEvent, MessageJudged, MessageSubmitted
from ayenay.wire.entries.proposals import (
    AttachmentErased,
    BallotDelivered,
    GrantClaimed,
    GrantExpired,
    GrantRouted,
    JudgingFailed,
    LeaseLapsed,
    LeaseRenewed,
    OutcomeReported,
    ProposalEscalated,
    ProposalOpened,
    ProposalWithdrawn,
    RestoreRecorded,
    VerdictReached,
    VoteCast,
)
from ayenay.wire.entries.provisional import (
    GlassBroken,
    ProposalDeferred,
    ProvisionalGranted,
    ReviewConcluded,
    ReviewOpened,
    ReviewReferred,
    SelfReviewed,
    UndoClaimed,
    UndoEnded,
    UndoOffered,
    VoteResumed,
)
from ayenay.wire.entries.standing import (
    GATEWAY_TOPIC,
    POLICY_TOPIC,
    AlertRaised,
    BudgetExtended,
    DeploymentFounded,
    FreezeSet,
    GatewayKeySet,
    KeysRotated,
    LogKeyRotated,
    MemberEnrolled,
    MemberEvent,
    MemberRevoked,
    MemberUpdated,
    ModeChanged,
    PolicyApplied,
    UnityAudited,
    budget_topic,
    member_topic,
    mode_topic,
)
from ayenay.wire.entries.tokens import TokenIssued, TokenRevoked
from ayenay.wire.entries.trust import HindsightGiven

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
    | GrantRouted
    | GrantClaimed
    | LeaseRenewed
    | LeaseLapsed
    | RestoreRecorded
    | OutcomeReported
    | AttachmentErased
    | LogKeyRotated
    | BallotDelivered
    | JudgingFailed
    | ModeChanged
    | UnityAudited
    | BudgetExtended
    | FreezeSet
    | AlertRaised
    | SelfReviewed
    | ProposalDeferred
    | ProvisionalGranted
    | GlassBroken
    | VoteResumed
    | ReviewOpened
    | ReviewReferred
    | ReviewConcluded
    | UndoOffered
    | UndoClaimed
    | UndoEnded
    | RoundTurned
    | ProposalAmended
    | AppealFiled
    | AppealOpened
    | AppealDecided
    | DecisionRevisited
    | AdviceGiven
    | MessageSubmitted
    | MessageJudged
    | MessageCleared
    | MessageDiscarded
    | ConsultationOpened
    | NodesAsked
    | NodeAnswered
    | AnswersClosed
    | SummaMade
    | ConsultationEnded
    | SummaCited
    | IntentSubmitted
    | IntentProposed
    | TasksAssigned
    | TaskReported
    | IntentRuled
    | IntentEscalated
    | IntentEnded
    | ResultsJudged
    | HindsightGiven
    | GatewayKeySet
    | TokenIssued
    | TokenRevoked
)


class Entry(Struct, frozen=True, omit_defaults=True):
    """One line of the ledger. `seq` counts from 0 with no gaps, and `at` is the database's time."""

    seq: int
    at: datetime
    event: AnyEvent
    # `gateway`, if the request that led to it came that way.
    via: str | None = None


# Only a service encodes an entry. Everyone else hashes the bytes that they were given.
encode_entry = msgspec.json.Encoder(order="sorted").encode
decode_entry = msgspec.json.Decoder(Entry).decode
