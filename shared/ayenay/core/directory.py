"""The members and the policy, as they stood at one place in the ledger."""

from collections.abc import Iterable

from msgspec.structs import replace

from ayenay.core.policy.document import parse_policy
from ayenay.core.policy.matching import Matcher
from ayenay.wire.entries import KeysRotated, MemberEnrolled, MemberEvent, PolicyApplied
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Kind, Member, Procedure, Role, Roster, Terms


class Rulebook:
    """One version of the policy. Version 0 is the built-in one."""

    def __init__(self, version: int = 0, text: str = "") -> None:
        self.version = version
        self.text = text
        self.policy = parse_policy(text)
        self.match = Matcher(self.policy).match


class Directory:
    """Never changes; `after` gives the next one."""

    def __init__(self, members: Iterable[Member] = (), rulebook: Rulebook | None = None) -> None:
        self.members = {member.name: member for member in members}
        self.rulebook = rulebook or Rulebook()
        self._serving = [member for _, member in sorted(self.members.items()) if not member.revoked]
        self._rosters: dict[str, Roster] = {}

    def after(self, event: MemberEvent | PolicyApplied) -> "Directory":
        if isinstance(event, PolicyApplied):
            return Directory(self.members.values(), Rulebook(event.version, event.text))
        return Directory([*self.members.values(), event.member], self.rulebook)

    def check_change(self, event: MemberEvent | PolicyApplied) -> None:
        """Refuse a change that its author had no right to make, or that does not follow from this directory."""
        if isinstance(event, PolicyApplied):
            self.member_with(event.by, Role.ADMIN, to="apply a policy")
            follows = event.version == self.rulebook.version + 1
        elif event.by is None:
            follows = not self.members
        elif isinstance(event, KeysRotated) and event.by == event.member.name:
            follows = replace(self.member(event.by), keys=event.member.keys) == event.member
        else:
            self.member_with(event.by, Role.ADMIN, to="change the members")
            name = event.member.name
            follows = name not in self.members if isinstance(event, MemberEnrolled) else self.serves(name)
        if not follows:
            raise Error(Code.WRONG_STATE, "it does not follow from the members and the policy before it")

    def member(self, name: str) -> Member:
        """A member in good standing. Services ask this themselves, and do not leave it to the broker."""
        member = self.members.get(name)
        if member is None:
            raise Error(Code.UNKNOWN_MEMBER, f"{name[:80]!r} is not enrolled")
        if member.revoked:
            raise Error(Code.REVOKED, f"{name} has been revoked")
        return member

    def member_with(self, name: str, *roles: Role, to: str) -> Member:
        member = self.member(name)
        if not any(role in member.roles for role in roles):
            raise Error(Code.FORBIDDEN, f"only an {' or '.join(roles)} may {to}, and {name} is none")
        return member

    def serves(self, name: str) -> bool:
        return name in self.members and not self.members[name].revoked

    def admins(self) -> list[Member]:
        return [member for member in self._serving if Role.ADMIN in member.roles]

    def council(self, name: str) -> Roster:
        """A council's members and approvers today."""
        if name not in self._rosters:
            members = [member for member in self._serving if name in member.councils]
            self._rosters[name] = _roster(members, self._approvers(name))
        return self._rosters[name]

    def roster(self, terms: Terms, proposer: str) -> Roster:
        """The roster to freeze into a proposal. A proposer is never an approver of its own."""
        if terms.procedure is not Procedure.ACTIVE:
            return Roster()
        council = self.council(terms.council)
        recused = terms.recuse and proposer in council.members
        if not recused and proposer not in council.approvers:
            return council
        members = [self.members[name] for name in council.members if not (recused and name == proposer)]
        return _roster(members, [name for name in council.approvers if name != proposer])

    def _approvers(self, council: str) -> list[str]:
        declared = self.rulebook.policy.councils.get(council)
        named = declared.approvers if declared else ()
        people = self.admins() if named is None else [each for each in self._serving if each.name in named]
        return [person.name for person in people if person.kind is Kind.HUMAN]


def _roster(members: list[Member], approvers: list[str]) -> Roster:
    return Roster(
        members=tuple(member.name for member in members),
        approvers=tuple(approvers),
        humans=tuple(member.name for member in members if member.kind is Kind.HUMAN),
        families={member.name: member.family for member in members if member.family},
    )
