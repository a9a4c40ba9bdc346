"""The operations on proposals that take more than one request of the bus."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from ayenay.client.ballots import Ballot, BallotRef, Vote, send_signed
from ayenay.wire import degraded, quorum
from ayenay.wire.deliberation import JudgedBy
from ayenay.wire.entries import HindsightGiven
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision, Standing
from ayenay.wire.trust import GiveHindsight
from ayenay.wire.words import Choice, Digest, Execution, State
from ayenay_services.gateway.api.ballot_stream import BallotStream
from ayenay_services.gateway.api.operation import Caller, Input
from ayenay_services.gateway.api.streams import Emit, Events


class Seen(Input, frozen=True, kw_only=True):
    """The `digest` and the `round` of the ballot that the member read. The first round need not be named."""

    id: str
    digest: Digest
    round: Annotated[int, Meta(ge=1, le=2**31)] | None = None


class Voted(Seen, frozen=True, kw_only=True):
    vote: Choice
    reason: str | None = None
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    position: str | None = None
    review_at: Annotated[datetime, Meta(tz=True)] | None = None
    replies: dict[str, str] | None = None
    judged_by: JudgedBy | None = None


class Overridden(Seen, frozen=True, kw_only=True):
    reason: str


class Inbox(Struct, frozen=True):
    """Oldest first. Unless `next` is null, ask again with it as `after`."""

    ballots: list[Ballot]
    next: int | None


class Lease(Struct, frozen=True):
    """A claim that succeeded. Renew it with `key` within every `lease_s` seconds, until the outcome is reported."""

    id: str
    state: State
    execution: Execution
    key: str
    lease_s: float


async def propose(caller: Caller, request: quorum.Propose) -> Decision:
    return await caller.me.submit(request, caller.wait)


async def show_decision(caller: Caller, request: quorum.ShowDecision) -> Decision:
    return await caller.me.decision(request.id, wait=caller.wait)


async def read_ballot(caller: Caller, request: quorum.ShowBallot) -> Ballot:
    return Ballot.read(await caller.me.link.call(request))


async def read_inbox(caller: Caller, request: quorum.ReadInbox) -> Inbox:
    me = caller.me
    page = await caller.presence.poll(
        me.name, quorum.BALLOT_TOPIC, lambda: me.link.call(request), caller.wait, lambda page: page.ballots or page.next
    )
    return Inbox([Ballot.read(paper) for paper in page.ballots], page.next)


async def follow_inbox(caller: Caller, _: Input) -> Events[Ballot]:
    async def produce(emit: Emit[Ballot]) -> None:
        async with caller.presence.alive(caller.me.name):
            await BallotStream(caller.me.link, emit).run()

    return Events(produce)


async def vote(caller: Caller, given: Voted) -> Standing:
    said = Vote(**{name: value for name, value in asdict(given).items() if name not in Seen.__struct_fields__})
    return await (await _ballot(caller, given)).cast(caller.me.link, said)


async def glass(caller: Caller, given: Overridden) -> Standing:
    ballot, link = await _ballot(caller, given, as_approver=True), caller.me.link
    return await send_signed(
        link, lambda redacted: ballot.break_glass(redacted.get("reason", given.reason), link.credentials)
    )


async def _ballot(caller: Caller, seen: Seen, as_approver: bool = False) -> BallotRef:
    """The gateway signs the digest that the member gave, and quorum refuses any but the proposal's own."""
    if seen.round is None and (now := (await caller.me.link.call(quorum.ShowBallot(seen.id, as_approver))).round) > 1:
        raise Error(Code.WRONG_STATE, f"the ballot is now that of round {now}; read it, and name its round")
    return BallotRef(seen.id, caller.deployment, seen.digest, seen.round or 1)


async def claim(caller: Caller, request: quorum.Claim) -> Lease:
    """Only the executor renews its lease, so that its silence is noticed."""
    standing = await caller.me.link.call(request)
    return Lease(standing.id, standing.state, standing.execution, request.key, request.lease_s)


async def list_undos(caller: Caller, request: degraded.ListUndos) -> list[str]:
    me = caller.me
    return await caller.presence.poll(me.name, degraded.UNDO_TOPIC, lambda: me.link.call(request), caller.wait)


async def give_hindsight(caller: Caller, request: GiveHindsight) -> HindsightGiven:
    return await caller.me.judge(request.id, "good" if request.good else "bad", note=request.note)
