"""Who may change the roster, and how. A rule gives no event for a change that has already been made."""

import base64
from collections.abc import Collection, Mapping, Set
from typing import Any

import nkeys
from msgspec import UNSET
from msgspec.structs import asdict, replace

from ayenay.core import limits, signing, values
from ayenay.core.directory import Directory, Rulebook
from ayenay.core.governance import grant_needed
from ayenay.core.names import check_name
from ayenay.core.places import with_line
from ayenay.core.policy.conditions import glob
from ayenay.core.policy.matching import terms_of
from ayenay.core.procedures.admission import cannot_pass
from ayenay.wire.entries import KeysRotated, MemberEnrolled, MemberEvent, MemberRevoked, MemberUpdated, PolicyApplied
from ayenay.wire.errors import Code, Error
from ayenay.wire.roster import ApplyPolicy, EnrolMember, RotateKeys, UpdateMember
from ayenay.wire.words import Keys, Member, Role

# Broker keys and ballot keys that some member has or once had.
UsedKeys = Set[str | bytes]
Change = MemberEvent | PolicyApplied
# A grant's proposer, the fingerprint of its action and arguments, and the version of the policy that it passed under.
Claimed = tuple[str, str, int]


def enrol(directory: Directory, used: UsedKeys, by: str, request: EnrolMember) -> MemberEnrolled | None:
    directory.member_with(by, Role.ADMIN, to="enrol a member")
    check_name("member", request.name)
    member = _tidy(Member(**_traits(request)))
    for other in directory.members.values():
        if other == member:
            return None
        # Names that differ only in case would be confused by people, and by some file systems.
        if other.name.lower() == member.name.lower():
            history = "was revoked, and a name is never used again" if other.revoked else "is already enrolled"
            raise Error(Code.CONFLICT, f"{other.name} {history}")
    _check_keys(member.keys, used)
    _check_signature(directory, by, request)
    _check_seats(directory, member.councils)
    if clash := _other_case(directory.rulebook, [member.name]):
        raise Error(Code.BAD_NAME, f"the policy in force: {clash}")
    return MemberEnrolled(member, by)


def update(directory: Directory, by: str, request: UpdateMember) -> MemberUpdated | None:
    directory.member_with(by, Role.ADMIN, to="change a member")
    before = directory.member(request.name)
    after = _tidy(replace(before, **_traits(request)))
    _check_seats(
        directory, after.councils if before.shadow > after.shadow else tuple(set(after.councils) - set(before.councils))
    )
    if Role.ADMIN not in after.roles:
        _keep_an_admin(directory, before)
    if after == before:
        return None
    _keep_changes_possible(directory, event := MemberUpdated(after, by))
    return event


def rotate(directory: Directory, used: UsedKeys, by: str, request: RotateKeys) -> KeysRotated | None:
    if by != request.name:
        directory.member_with(by, Role.ADMIN, to="rotate another member's keys")
    member = directory.member(request.name)
    if member.keys == request.keys:
        return None
    _check_keys(request.keys, used)
    _check_signature(directory, by, request)
    return KeysRotated(replace(member, keys=request.keys), by)


def revoke(directory: Directory, by: str, name: str) -> MemberRevoked | None:
    directory.member_with(by, Role.ADMIN, to="revoke a member")
    if name in directory.members and directory.members[name].revoked:
        return None
    member = directory.member(name)
    _keep_an_admin(directory, member)
    _keep_changes_possible(directory, event := MemberRevoked(replace(member, revoked=True), by))
    return event


def apply_policy(directory: Directory, by: str, request: ApplyPolicy) -> PolicyApplied | None:
    directory.member_with(by, Role.ADMIN, to="apply a policy")
    rulebook = directory.rulebook
    if request.text == rulebook.text:
        return None
    if request.replaces not in (None, rulebook.version):
        raise Error(
            Code.CONFLICT, f"it replaces version {request.replaces}, but version {rulebook.version} is in force"
        )
    event = PolicyApplied(rulebook.version + 1, request.text, by)
    after = directory.after(event)
    if clash := _other_case(after.rulebook, list(filter(directory.serves, directory.members))):
        raise Error(Code.BAD_POLICY, clash)
    for action, why in _deadlocks(after).values():
        raise Error(Code.CANNOT_PASS, f"nobody could ever make a change that {action} names: {why}")
    return event


def authorise(event: Change, directory: Directory, grant: str | None, claimed: Mapping[str, Claimed]) -> Change:
    """The event with its grant, where the policy asks for one. `claimed` holds no grant that has been used."""
    needed = grant_needed(event, directory)
    if needed is None:
        return event
    action, args = needed
    if grant is None:
        raise Error(Code.NEEDS_VOTE, f"the policy puts {action} to a vote; propose it, and claim the grant", needed)
    if claimed.get(grant) != (
        event.by,
        values.action_fingerprint(action, values.fingerprint(args)),
        directory.rulebook.version,
    ):
        raise Error(Code.FORBIDDEN, f"{grant} is not {event.by}'s claimed and unused grant for exactly this change")
    return replace(event, grant=grant)


def _traits(request: EnrolMember | UpdateMember) -> dict[str, Any]:
    given = asdict(request).items()
    return {name: value for name, value in given if value is not UNSET and name not in ("grant", "signature")}


def _tidy(member: Member) -> Member:
    return replace(
        member,
        roles=tuple(sorted(set(member.roles))),
        councils=tuple(sorted(set(member.councils))),
        territories=tuple(sorted(set(member.territories))),
        # Two spellings of one family must not count as two families.
        family=" ".join((member.family or "").lower().split()) or None,
    )


def _other_case(rulebook: Rulebook, names: Collection[str]) -> str | None:
    """A name in another case would match nobody, and so lift a denial or drop an approver without a word."""
    places = {pattern: place for place, pattern in reversed(list(rulebook.policy.mentions()))}
    for pattern, place in places.items():
        for name in (each for each in names if glob(pattern.lower())(each.lower()) and not glob(pattern)(each)):
            why = f"{place}: {pattern!r} fits the member {name} only in another letter case; spell both alike"
            return with_line(rulebook.text, why)
    return None


def _check_signature(directory: Directory, by: str, request: EnrolMember | RotateKeys) -> None:
    """The sender's name is not enough: the gateway and the broker can use it, and so can keys just retired."""
    statement = signing.keys_statement(request.name, request.keys)
    if not signing.is_signed(directory.member(by).keys.ballot, statement, request.signature):
        raise Error(Code.BAD_SIGNATURE, f"new keys must be signed for with {by}'s own current ballot key")


def _check_keys(keys: Keys, used: UsedKeys) -> None:
    broker = base64.b32decode(keys.broker)
    if nkeys.crc16_checksum(broker[:-2]) != broker[-2:]:
        raise Error(Code.MALFORMED, "the broker key fails its checksum; copy it again")
    if keys.broker in used or keys.ballot in used:
        raise Error(Code.CONFLICT, "these keys have been enrolled before; make new ones")


def _check_seats(directory: Directory, councils: tuple[str, ...]) -> None:
    for council in councils:
        directory.rulebook.policy.check_council(council)
        if len(directory.council(council).members) >= limits.COUNCIL_MEMBERS:
            raise Error(Code.COUNCIL_FULL, f"council {council} is at the limit of {limits.COUNCIL_MEMBERS} members")


def _keep_an_admin(directory: Directory, leaving: Member) -> None:
    if directory.admins() == [leaving]:
        raise Error(Code.LAST_ADMIN, f"{leaving.name} is the last admin; make another first")


def _keep_changes_possible(directory: Directory, event: MemberEvent) -> None:
    """With nobody left to approve a new voter or another policy, there would be no way back."""
    before = _deadlocks(directory)
    for number, (action, why) in _deadlocks(directory.after(event)).items():
        if number not in before:
            raise Error(
                Code.CANNOT_PASS,
                f"without {event.member.name}, nobody could ever make a change that {action} names: {why};"
                " first enrol a successor, or change the rule",
            )


def _deadlocks(directory: Directory) -> dict[int, tuple[str, str]]:
    """By its number, each rule of self-government under which no admin's change could pass: its action, and why."""
    policy, found = directory.rulebook.policy, {}
    for number, rule in enumerate(policy.rules, 1):
        if rule.governs:
            terms, admins = terms_of(rule, policy), [each.name for each in directory.admins()]
            whys = [cannot_pass(terms, directory.roster(terms, name), name, directory) for name in admins]
            if all(whys):
                found[number] = rule.action, str(whys[0])
    return found
