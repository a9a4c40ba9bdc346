"""Events that change what all proposals are judged under, and other news of the deployment."""

from datetime import datetime
from typing import Literal

from ayenay.wire.entries.event import Event
from ayenay.wire.words import (
    Member,
    Mode,
)

POLICY_TOPIC = "policy"
GATEWAY_TOPIC = "gateway key"


def member_topic(name: str) -> str:
    return f"member {name}"


def mode_topic(council: str) -> str:
    return f"mode {council}"


def budget_topic(council: str) -> str:
    return f"budget {council}"


class DeploymentFounded(Event, frozen=True):
    deployment: str


class MemberEvent(Event, frozen=True):
    """Carries the member as it stands afterwards. `by` is None for the founder."""

    member: Member
    by: str | None
    # The proposal that allowed it, where one was needed.
    grant: str | None = None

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
    grant: str | None = None

    @property
    def topic(self) -> str:
        return POLICY_TOPIC


class LogKeyRotated(Event, frozen=True):
    """`handover` is the note in which the ledger's old key names its new one."""

    handover: str
    by: str


class GatewayKeySet(Event, frozen=True):
    """From here on this key, and no earlier one, may attest the votes that members give to the gateway."""

    key: bytes

    @property
    def topic(self) -> str:
        return GATEWAY_TOPIC


class ModeChanged(Event, frozen=True):
    """A council's mode, and who is missing and why. It also records a change in who is missing alone."""

    council: str
    mode: Mode
    # Counts the council's spells of degraded mode. `since` is when this mode began.
    episode: int
    since: datetime
    missing: dict[str, str]
    # The person who declared it early.
    by: str | None = None
    note: str | None = None

    @property
    def topic(self) -> str:
        return mode_topic(self.council)


class BudgetExtended(Event, frozen=True):
    """All that has been added, so far in this episode, to each proposer's budget."""

    council: str
    episode: int
    decisions: int
    time_s: float
    by: str
    note: str | None = None

    @property
    def topic(self) -> str:
        return budget_topic(self.council)


class FreezeSet(Event, frozen=True):
    """It replaces any freeze of the same pattern. With no `until`, that freeze is lifted."""

    pattern: str
    until: datetime | None
    by: str
    note: str | None = None

    @property
    def topic(self) -> str:
        return f"freeze {self.pattern}"


class UnityAudited(Event, frozen=True):
    council: str
    mode: Mode
    aligned: bool
    unreachable: tuple[str, ...]
    # By member, how it has drifted.
    drift: dict[str, str]


class AlertRaised(Event, frozen=True):
    """Something that people must hear of. It is made of names and numbers, and of no member's free text."""

    alert: Literal["activation", "restoration", "emergency", "needs_a_person"]
    council: str
    text: str
    proposal: str | None = None
