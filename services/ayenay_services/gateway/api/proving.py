"""The operations on the ledger that take more than one request of the bus."""

import asyncio
from contextlib import ExitStack, aclosing
from tempfile import TemporaryFile

from msgspec import Struct

from ayenay.core.notes import VerifierKey
from ayenay.verify.findings import Report
from ayenay.verify.receipts import verify_receipt
from ayenay.wire import ledger
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import FeedEvent, Receipt
from ayenay.wire.words import Key, Member, State
from ayenay_services.gateway.api.operation import Caller, Input
from ayenay_services.gateway.api.streams import Emit, Events, Lines

_DISPROOFS = (Code.UNVERIFIED, Code.FORK, Code.ROLLBACK)


class ToVerify(Input, frozen=True):
    id: Key
    # A verifier key that the caller has kept. With none, the ledger's own word for its keys is taken.
    key: Key | None = None


class Verification(Struct, frozen=True):
    """`verified` says that the record is genuine and follows the rules. Whether it was approved is `result`."""

    id: str
    verified: bool
    problem: str | None = None
    result: State | None = None
    attestation_hash: str | None = None
    report: Report | None = None


async def whoami(caller: Caller, _: Input) -> Member:
    return next(member for member in await caller.me.members() if member.name == caller.me.name)


async def make_receipt(caller: Caller, request: ledger.MakeReceipt) -> Receipt:
    return await caller.me.receipt(request.id, since=request.since)


async def verify(caller: Caller, given: ToVerify) -> Verification:
    """The same check as `ayenay verify` makes: hashes, proofs, signatures and a recount."""
    keys = [VerifierKey.parse(key) for key in ([given.key] if given.key else await caller.me.ledger_keys())]
    try:
        receipt = await caller.me.receipt(given.id)
        report = await asyncio.to_thread(verify_receipt, receipt, keys)
    except Error as error:
        if error.code not in _DISPROOFS:
            raise
        return Verification(given.id, False, error.message)
    decision = receipt.decision
    return Verification(decision["id"], True, None, State(decision["state"]), receipt.attestation_hash, report)


async def erase(caller: Caller, request: ledger.Erase) -> list[str]:
    return await caller.me.erase(request.id, request.parts)


async def export(caller: Caller, _: Input) -> Lines:
    with ExitStack() as on_failure:
        await caller.me.export(file := on_failure.enter_context(TemporaryFile()))
        on_failure.pop_all()
    return Lines(file)


async def follow_events(caller: Caller, request: ledger.ReadFeed) -> Events[FeedEvent]:
    """The first id is sent at once, so that a reader which is cut off before any event misses none."""
    start = (await caller.me.link.call(request)).size if request.start is None else request.start

    async def produce(emit: Emit[FeedEvent]) -> None:
        async with aclosing(caller.me.events(start)) as events:
            async for event in events:
                await emit(event)

    return Events(produce, lambda event: event.seq, start - 1 if start else None)
