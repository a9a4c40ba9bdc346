"""Wires the roster's requests to its rules."""

import asyncio
from functools import lru_cache

import structlog

from ayenay.core.directory import Directory, Rulebook
from ayenay.core.places import with_line
from ayenay.core.policy.dead_rules import dead_rules
from ayenay.core.policy.matching import read_policy
from ayenay.core.wording import ungated_in_words
from ayenay.wire import roster
from ayenay.wire.entries import DeploymentFounded, MemberEnrolled
from ayenay.wire.errors import Code, Error
from ayenay.wire.roster import Enrolment, Explanation, PolicyView
from ayenay.wire.words import Kind, Member, Role
from ayenay_services.platform.redaction import Redactor, refuse_credential
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.scanning import aside, check_pattern
from ayenay_services.roster import advice, rules
from ayenay_services.roster.revocations import Revocations
from ayenay_services.roster.store import Register, RosterStore, Want

_RECONCILE_S, _RECONCILE_IDLE_S = 1.0, 2.0

log = structlog.get_logger()


async def wire_up(runtime: Runtime) -> None:
    service = Roster(runtime)
    runtime.exits.push_async_callback((await service.updater.open()).close)
    ungated = advice.ungated((await service.journal.submit(Want(), service.found)).rulebook.policy)
    if effects := ungated_in_words(ungated, read_only=False):
        log.warning("these actions have no real gate", actions=effects)
    if reads := ungated_in_words(ungated, read_only=True):
        log.info("these read-only actions have no real gate", actions=reads)
    await service.revocations.reconcile()
    runtime.poll(_RECONCILE_S, service.revocations.reconcile, _RECONCILE_IDLE_S)
    runtime.bus.route(roster.EnrolMember, service.enrol)
    runtime.bus.route(roster.UpdateMember, service.update)
    runtime.bus.route(roster.RotateKeys, service.rotate)
    runtime.bus.route(roster.RevokeMember, service.revoke)
    runtime.bus.route(roster.ListMembers, service.members)
    runtime.bus.route(roster.ApplyPolicy, service.apply)
    runtime.bus.route(roster.ShowPolicy, service.policy)
    runtime.bus.route(roster.ExplainPolicy, service.explain)


class Roster:
    def __init__(self, runtime: Runtime) -> None:
        identity = runtime.identity
        if identity.authority is None or identity.founder is None:
            raise Error(Code.BAD_SETTINGS, "the roster's secrets lack the broker's authority or the founder")
        self._runtime = runtime
        self._redactor = Redactor(runtime.identity.wall_key)
        self._authority = identity.authority
        self._founder = identity.founder
        self.journal = runtime.journal(RosterStore())
        self.updater = runtime.link(identity.authority.updater)
        self.revocations = Revocations(self.updater, identity.authority, runtime.reads)

    def found(self, register: Register) -> Directory:
        if register.batch.next_seq == 0:
            register.batch.append(DeploymentFounded(self._runtime.identity.deployment))
            founder = Member(self._founder.name, Kind.HUMAN, self._founder.keys, (Role.ADMIN,))
            register.record(MemberEnrolled(founder, None))
        return register.directory

    async def enrol(self, sender: str, request: roster.EnrolMember) -> Enrolment:
        directory = await self.journal.submit(
            Want(request.keys, request.grant),
            lambda now: now.record(rules.enrol(now.directory, now.used_keys, sender, request), request.grant),
        )
        return self._enrolment(directory.members[request.name])

    async def update(self, sender: str, request: roster.UpdateMember) -> Member:
        directory = await self.journal.submit(
            Want(grant=request.grant),
            lambda now: now.record(rules.update(now.directory, sender, request), request.grant),
        )
        return directory.members[request.name]

    async def rotate(self, sender: str, request: roster.RotateKeys) -> Enrolment:
        directory = await self.journal.submit(
            Want(request.keys, request.grant),
            lambda now: now.record(rules.rotate(now.directory, now.used_keys, sender, request), request.grant),
        )
        await self._shut_out(request.name, sender)
        return self._enrolment(directory.members[request.name])

    async def revoke(self, sender: str, request: roster.RevokeMember) -> Member:
        directory = await self.journal.submit(
            Want(), lambda now: now.record(rules.revoke(now.directory, sender, request.name))
        )
        await self._shut_out(request.name, sender)
        return directory.members[request.name]

    async def members(self, sender: str, _: roster.ListMembers) -> list[Member]:
        return sorted((await self._directory(sender)).members.values(), key=lambda member: member.name)

    async def apply(self, sender: str, request: roster.ApplyPolicy) -> PolicyView:
        (await self._directory(sender)).member_with(sender, Role.ADMIN, to="apply a policy")
        refuse_credential("the policy", request.text)
        await asyncio.to_thread(_check_policy, request.text)
        directory = await self.journal.submit(
            Want(grant=request.grant),
            lambda now: now.record(rules.apply_policy(now.directory, sender, request), request.grant),
        )
        return await _policy_view(directory)

    async def policy(self, sender: str, _: roster.ShowPolicy) -> PolicyView:
        return await _policy_view(await self._directory(sender))

    async def explain(self, sender: str, request: roster.ExplainPolicy) -> Explanation:
        args = await aside(len(request.args), self._redactor.arguments, "args", request.args)
        async with self._runtime.reading(sender) as (db, directory):
            rows = (
                await db.fetch("SELECT member, weight FROM trust.weights")
                if directory.rulebook.needs_earned_weights
                else []
            )
        return advice.explain(directory, sender, request, args.value, dict(map(tuple, rows)))

    async def _directory(self, sender: str) -> Directory:
        async with self._runtime.reading(sender) as (_, directory):
            return directory

    async def _shut_out(self, name: str, sender: str) -> None:
        # A member that retires its own keys still needs its reply, so the next reconciliation closes that door.
        if name != sender:
            await self.revocations.reconcile()

    def _enrolment(self, member: Member) -> Enrolment:
        return Enrolment(member, self._authority.member_jwt(member.name, member.keys.broker))


async def _policy_view(directory: Directory) -> PolicyView:
    return await asyncio.to_thread(_view, directory)


@lru_cache(maxsize=2)
def _view(directory: Directory) -> PolicyView:
    rulebook = directory.rulebook
    warnings = [*_dead_rules(rulebook), *advice.gaps(directory)]
    return PolicyView(
        rulebook.version, rulebook.text, advice.councils(directory), warnings, advice.ungated(rulebook.policy)
    )


@lru_cache(maxsize=2)
def _dead_rules(rulebook: Rulebook) -> list[str]:
    return list(dead_rules(rulebook.policy))


def _check_policy(text: str) -> None:
    """The library cannot check the gate's patterns, since it does without RE2."""
    for number, pattern in enumerate(read_policy(text)[0].tone.patterns, 1):
        try:
            check_pattern(pattern)
        except ValueError as error:
            raise Error(Code.BAD_POLICY, with_line(text, f"tone.patterns #{number}: {error}")) from None
