"""What every proposal is judged under, at one place in the ledger: members, policy, modes, budgets and freezes."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from ayenay.core.names import TRIGGER
from ayenay.core.policy.conditions import glob
from ayenay.core.policy.matching import read_policy
from ayenay.wire.entries import (
    BudgetExtended,
    FreezeSet,
    GatewayKeySet,
    KeysRotated,
    MemberEnrolled,
    MemberEvent,
    ModeChanged,
    PolicyApplied,
)
from ayenay.wire.errors import Code, Error, Problem
from ayenay.wire.words import Kind, Member, Mode, Role, Roster, Terms, Weighting


class Rulebook:
    """One version of the policy. Version 0 is the built-in one."""

    def __init__(self, version: int = 0, text: str = "") -> None:
        self.version = version
        self.text = text
        self.policy, matcher = read_policy(text)
        self.match = matcher.match
        self.needs_earned_weights = any(rule.tally is Weighting.EARNED for rule in self.policy.rules)

    def governs(self, action: str) -> bool:
        """Whether a rule names this change of the policy or the members, so that it takes a vote."""
        return any(rule.governs and glob(rule.action)(action) for rule in self.policy.rules)


Condition = ModeChanged | BudgetExtended | FreezeSet | GatewayKeySet
Change = MemberEvent | PolicyApplied | Condition


class Directory:
    """Never changes; `after` gives the next one."""

    def __init__(
        self, members: Iterable[Member] = (), rulebook: Rulebook | None = None, conditions: Iterable[Condition] = ()
    ) -> None:
        self.members = {member.name: member for member in members}
        self.rulebook = rulebook or Rulebook()
        self.modes: dict[str, ModeChanged] = {}
        self.extensions: dict[str, BudgetExtended] = {}
        self.freezes: dict[str, FreezeSet] = {}
        self.gateway_key: bytes | None = None
        for each in conditions:
            if isinstance(each, ModeChanged):
                self.modes[each.council] = each
            elif isinstance(each, BudgetExtended):
                self.extensions[each.council] = each
            elif isinstance(each, GatewayKeySet):
                self.gateway_key = each.key
            else:
                self.freezes[each.pattern] = each
        self._serving = [member for _, member in sorted(self.members.items()) if not member.revoked]
        self._shadows = [member for member in self._serving if member.shadow]
        self._rosters: dict[str, Roster] = {}

    def after(self, event: Change) -> "Directory":
        conditions: list[Condition] = [*self.modes.values(), *self.extensions.values(), *self.freezes.values()]
        conditions += [GatewayKeySet(self.gateway_key)] if self.gateway_key else []
        if isinstance(event, PolicyApplied):
            return Directory(self.members.values(), Rulebook(event.version, event.text), conditions)
        if isinstance(event, MemberEvent):
            return Directory([*self.members.values(), event.member], self.rulebook, conditions)
        return Directory(self.members.values(), self.rulebook, [*conditions, event])

    def degraded(self, council: str) -> ModeChanged | None:
        """The council's episode of degraded mode, if it is in one."""
        mode = self.modes.get(council)
        return mode if mode and mode.mode is Mode.DEGRADED else None

    def budget(self, episode: ModeChanged) -> tuple[int, datetime]:
        """How many provisional decisions each proposer may take in an episode, and until when."""
        budget, added = self.rulebook.policy.council(episode.council).budget, self.extension(episode)
        return budget.decisions + added[0], episode.since + timedelta(seconds=budget.time + added[1])

    def extension(self, episode: ModeChanged) -> tuple[int, float]:
        """The decisions and seconds that people have added to it."""
        added = self.extensions.get(episode.council)
        return (added.decisions, added.time_s) if added and added.episode == episode.episode else (0, 0)

    def freeze(self, action: str, now: datetime) -> Problem | None:
        for each in self.freezes.values():
            if each.until and now < each.until and glob(each.pattern.lower())(action.lower()):
                note = f" ({each.note})" if each.note else ""
                return Problem(
                    Code.FROZEN, f"{each.by} froze {each.pattern} until {each.until:%Y-%m-%d %H:%M:%S} UTC{note}"
                )
        return None

    def check_change(self, event: Change) -> None:
        """Refuse a change that its author had no right to make, or that does not follow from this directory."""
        if isinstance(event, PolicyApplied):
            self.member_with(event.by, Role.ADMIN, to="apply a policy")
            follows = event.version == self.rulebook.version + 1
        elif isinstance(event, ModeChanged):
            if event.by is not None:
                self.person_in_charge(event.by, event.council, to="declare degraded mode")
            entering = event.mode is Mode.DEGRADED and not self.degraded(event.council)
            follows = (
                event.episode == (self.modes[event.council].episode if event.council in self.modes else 0) + entering
            )
        elif isinstance(event, BudgetExtended):
            self.person_in_charge(event.by, event.council, to="extend a budget")
            follows = (episode := self.degraded(event.council)) is not None and episode.episode == event.episode
        elif isinstance(event, FreezeSet):
            follows = bool(
                self.person_in_charge(event.by, *self.rulebook.policy.councils, to="freeze or lift a freeze")
            )
        elif isinstance(event, GatewayKeySet):
            follows = bool(self.members)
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

    def check_ballot_key(self, name: str, key: bytes, attested: bool) -> None:
        """Refuse a key that may not sign this member's vote today."""
        own = self.member(name).keys.ballot
        if key != (self.gateway_key if attested else own):
            signer = "the gateway" if attested else name
            raise Error(Code.BAD_SIGNATURE, f"the vote is not signed with {signer}'s current ballot key")

    def member_with(self, name: str, *roles: Role, to: str) -> Member:
        member = self.member(name)
        if not any(role in member.roles for role in roles):
            raise Error(Code.FORBIDDEN, f"only an {' or '.join(roles)} may {to}, and {name} is none")
        return member

    def audits(self, name: str) -> bool:
        """Whether it may read records in which it has no part."""
        return bool({Role.ADMIN, Role.AUDITOR}.intersection(self.member(name).roles))

    def person_in_charge(self, name: str, *councils: str, to: str) -> Member:
        """A human admin, or an approver of one of these councils."""
        member = self.member(name)
        admin = member.kind is Kind.HUMAN and Role.ADMIN in member.roles
        if not admin and not any(name in self.council(council).approvers for council in councils):
            raise Error(Code.FORBIDDEN, f"only a human admin or an approver may {to}, and {name} is neither")
        return member

    def check_proposer(self, name: str) -> None:
        if name != TRIGGER:
            self.member(name)

    def serves(self, name: str) -> bool:
        return name in self.members and not self.members[name].revoked

    def admins(self) -> list[Member]:
        return [member for member in self._serving if Role.ADMIN in member.roles]

    def council(self, name: str) -> Roster:
        """A council's members and approvers today."""
        if name not in self._rosters:
            members = [member for member in self._serving if name in member.councils and not member.shadow]
            self._rosters[name] = _roster(members, self._approvers(name))
        return self._rosters[name]

    def roster(self, terms: Terms, proposer: str) -> Roster:
        """The roster to freeze into a proposal. A proposer is never an approver of its own."""
        if not terms.takes_votes:
            return Roster()
        council = self.council(terms.council)
        recused = terms.recuse and proposer in council.members
        if not recused and proposer not in council.approvers:
            return council
        members = [self.members[name] for name in council.members if not (recused and name == proposer)]
        return _roster(members, [name for name in council.approvers if name != proposer])

    def shadows(self, terms: Terms, proposer: str) -> tuple[str, ...]:
        """The members on trial that are asked beside the roster."""
        if not (self._shadows and terms.takes_votes):
            return ()
        counted = {proposer, *terms.veto, *self.council(terms.council).approvers}
        return tuple(each.name for each in self._shadows if terms.council in each.councils and each.name not in counted)

    def committee(self, council: str) -> tuple[str, ...]:
        named = self.rulebook.policy.council(council).committee
        if named is None:
            return self.council(council).approvers
        return tuple(each.name for each in self._serving if each.name in named and each.kind is Kind.HUMAN)

    def _approvers(self, council: str) -> list[str]:
        declared = self.rulebook.policy.councils.get(council)
        named = declared.approvers if declared else ()
        people = self.admins() if named is None else [each for each in self._serving if each.name in named]
        return [person.name for person in people if person.kind is Kind.HUMAN]


def with_weights(roster: Roster, terms: Terms, weights: Mapping[str, int]) -> Roster:
    """Under an `earned` tally every member's weight is frozen with the roster. One with no record has none."""
    if terms.tally is not Weighting.EARNED:
        return roster
    return replace(roster, weights={member: weights.get(member, 0) for member in roster.members})


def _roster(members: list[Member], approvers: list[str]) -> Roster:
    return Roster(
        members=tuple(member.name for member in members),
        approvers=tuple(approvers),
        humans=tuple(member.name for member in members if member.kind is Kind.HUMAN),
        families={member.name: member.family for member in members if member.family},
    )
