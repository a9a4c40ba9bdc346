"""Follows the evidence, shows trust, and takes people's hindsight."""

import asyncio
from datetime import datetime

from msgspec.structs import asdict

from ayenay.core.directory import Directory
from ayenay.core.names import suggestion
from ayenay.core.procedures.hindsight import check_hindsight, check_judge
from ayenay.wire import trust as wire
from ayenay.wire.entries import HindsightGiven, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Member, Role
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.database import Connection
from ayenay_services.platform.redaction import refuse_credential
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.threads import fold
from ayenay_services.trust import beta, earned, keeper, rules, store
from ayenay_services.trust.rules import Account

_LOOK_FOR_A_REBUILD_S = 10
_LAST_SEQ = 2**62


async def wire_up(runtime: Runtime) -> None:
    service = TrustService(runtime)
    follower = await runtime.follow(keeper.take_in, *rules.FOLLOWED)

    async def rebuild() -> None:
        """In one transaction, so that no tally is ever given the weights of half a ledger."""
        async with runtime.reads.connection() as db, db.transaction():
            if await store.begin_rebuild(db):
                while await follower.step(db):
                    pass
                await store.end_rebuild(db)

    runtime.every(_LOOK_FOR_A_REBUILD_S, rebuild, service.rebuild_wanted)
    runtime.bus.route(wire.ShowTrust, service.show)
    runtime.bus.route(wire.ShowTrustHistory, service.history)
    runtime.bus.route(wire.GiveHindsight, service.judge)
    runtime.bus.route(wire.RebuildTrust, service.rebuild)


class TrustService:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._journal = runtime.journal(store.HindsightStore())
        self.rebuild_wanted = asyncio.Event()

    async def show(self, sender: str, _: object) -> wire.Trust:
        async with self._runtime.reading(sender) as (db, directory), db.transaction(isolation="repeatable_read"):
            now, breaker_until, next_seq, rebuilding = await store.status(db)
            members = await _standings(db, [each for each in directory.members.values() if not each.revoked], now)
        members.sort(key=lambda each: (-each.score, each.member))
        return wire.Trust(members, breaker_until, next_seq, rebuilding)

    async def history(self, sender: str, request: wire.ShowTrustHistory) -> wire.TrustHistory:
        async with self._runtime.reading(sender) as (db, directory), db.transaction(isolation="repeatable_read"):
            now, *_ = await store.status(db)
            [standing] = await _standings(db, [_ever_enrolled(directory, request.member)], now)
            before = _LAST_SEQ if request.before is None else request.before
            moves, earlier = await store.changes(db, request.member, before)
        changes = await asyncio.to_thread(
            lambda: [wire.Change(*_score(each.alpha, each.beta), each.cause) for each in moves]
        )
        return wire.TrustHistory(**asdict(standing), changes=changes, earlier=earlier)

    async def judge(self, sender: str, request: wire.GiveHindsight) -> HindsightGiven:
        refuse_credential("the note", request.note)
        given = HindsightGiven(request.id, sender, request.good, request.note)

        def step(state: tuple[Batch, store.Threads]) -> HindsightGiven:
            batch, thread = state[0], state[1][request.id]
            proposal = fold(thread, request.id)
            check_judge(batch.directory, proposal, sender)
            own = [decode_entry(each.body).event for each in thread if each.kind == given.kind_name()]
            own += [entry.event for entry, _ in batch.entries]
            latest = [each for each in own if isinstance(each, HindsightGiven) and each.id == given.id][-1:]
            if latest != [given]:
                check_hindsight(proposal, sender)
                batch.append(given)
            return given

        return await self._journal.submit(request.id, step)

    async def rebuild(self, sender: str, request: wire.RebuildTrust) -> wire.Trust:
        async with self._runtime.reading(sender) as (db, directory):
            directory.member_with(sender, Role.ADMIN, to="rebuild trust")
            await store.want_rebuild(db)
        self.rebuild_wanted.set()
        return await self.show(sender, request)


def _ever_enrolled(directory: Directory, name: str) -> Member:
    if name not in directory.members:
        raise Error(Code.UNKNOWN_MEMBER, f"{name!r} is not enrolled; {suggestion(name, directory.members)}")
    return directory.members[name]


async def _standings(db: Connection, members: list[Member], now: datetime) -> list[wire.MemberTrust]:
    accounts, affinities, standings = await store.accounts(db), await store.affinities(db), []
    for member in members:
        account = accounts.get(member.name) or Account.open(member, now)
        account.fade(now.timestamp())
        trust, record = account.trust, account.record
        own = member.name, trust.prior, record.weight / earned.UNIT, record.votes, affinities[member.name]
        standings.append(wire.MemberTrust(*_score(trust.alpha, trust.beta), *own))
    return standings


def _score(alpha: float, beta_: float) -> tuple[float, float, float, float, float]:
    return alpha, beta_, alpha / (alpha + beta_), *beta.interval(alpha, beta_)
