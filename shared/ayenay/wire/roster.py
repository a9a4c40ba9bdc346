"""Requests to the roster service, and its replies."""

from typing import Annotated

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from ayenay.wire.request import Request
from ayenay.wire.words import Keys, Kind, Label, Member, Role, Roster, Signature, Terms

Territories = Annotated[tuple[Label, ...], Meta(max_length=64)]


class Enrolment(Struct, frozen=True):
    """`jwt` admits the holder of the member's seed to the broker. It is no secret by itself."""

    member: Member
    jwt: str


class EnrolMember(Request[Enrolment], frozen=True):
    verb = "roster.enrol"
    name: str
    keys: Keys
    signature: Signature
    kind: Kind = Kind.AGENT
    roles: tuple[Role, ...] = ()
    councils: tuple[str, ...] = ()
    family: Label | None = None
    department: Label | None = None
    shadow: bool = False
    territories: Territories = ()
    grant: Label | None = None


class UpdateMember(Request[Member], frozen=True):
    """Fields that are left out keep their value."""

    verb = "roster.update"
    name: str
    roles: tuple[Role, ...] | UnsetType = UNSET
    councils: tuple[str, ...] | UnsetType = UNSET
    family: Label | UnsetType | None = UNSET
    department: Label | UnsetType | None = UNSET
    shadow: bool | UnsetType = UNSET
    territories: Territories | UnsetType = UNSET
    grant: Label | None = None


class RotateKeys(Request[Enrolment], frozen=True):
    verb = "roster.rotate"
    name: str
    keys: Keys
    signature: Signature
    grant: Label | None = None


class RevokeMember(Request[Member], frozen=True):
    verb = "roster.revoke"
    name: str


class ListMembers(Request[list[Member]], frozen=True):
    verb = "roster.members"


class CouncilView(Struct, frozen=True):
    threshold: str
    needed: int
    members: tuple[str, ...]
    approvers: tuple[str, ...]


class Ungated(Struct, frozen=True):
    """A rule under which an action can run though nobody has approved it. `number` counts rules from 1."""

    number: int
    action: str
    why: str
    read_only: bool


class PolicyView(Struct, frozen=True):
    """The policy in force. Version 0 is the built-in one."""

    version: int
    text: str
    councils: dict[str, CouncilView]
    warnings: list[str]
    ungated: list[Ungated] = []


class ApplyPolicy(Request[PolicyView], frozen=True):
    """It is refused unless `replaces`, if that is given, is the version in force."""

    verb = "roster.apply"
    text: str
    replaces: int | None = None
    grant: Label | None = None


class ShowPolicy(Request[PolicyView], frozen=True):
    verb = "roster.policy"


class Explanation(Struct, frozen=True):
    """How a proposal would be treated. `number` counts rules from 1, and is None if none matches."""

    policy_version: int
    number: int | None
    rule: Terms
    roster: Roster
    needed: int
    cannot_pass: str | None
    notes: list[str]


class ExplainPolicy(Request[Explanation], frozen=True):
    verb = "roster.explain"
    action: str
    args: Raw = Raw(b"{}")
    proposer: str | None = None
