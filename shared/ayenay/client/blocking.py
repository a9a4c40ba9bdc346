"""The sync twin: the same client, run on a background thread that also keeps its leases alive."""

import asyncio
import functools
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, TypeVar

from ayenay.client.client import Client
from ayenay.wire.ledger import FeedEvent

Result = TypeVar("Result")
Parameters = ParamSpec("Parameters")

_starting = threading.Lock()


@functools.cache
def _loop_of(_process: int) -> asyncio.AbstractEventLoop:
    """One for each process: a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="ayenay", daemon=True).start()
    return loop


def in_background(work: Coroutine[Any, Any, Result]) -> Future[Result]:
    with _starting:
        loop = _loop_of(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop)


def block_on(work: Coroutine[Any, Any, Result]) -> Result:
    future = in_background(work)
    try:
        return future.result()
    finally:
        future.cancel()


def _blocking(
    method: Callable[Concatenate[Client, Parameters], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["BlockingClient", Parameters], Result]:
    @functools.wraps(method)
    def call(self: "BlockingClient", /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return block_on(method(self.client, *args, **kwargs))

    return call


class BlockingClient:
    """Made by `with ayenay.connect()`. It has the async client's methods, and threads may share it."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.name = client.name

    close = _blocking(Client.close)
    propose = _blocking(Client.propose)
    decision = _blocking(Client.decision)
    withdraw = _blocking(Client.withdraw)
    inbox = _blocking(Client.inbox)
    ballot = _blocking(Client.ballot)
    cast = _blocking(Client.cast)
    vote = _blocking(Client.vote)
    appeal = _blocking(Client.appeal)
    serve = _blocking(Client.serve)
    claim = _blocking(Client.claim)
    outcome = _blocking(Client.outcome)
    abandon = _blocking(Client.abandon)
    log = _blocking(Client.log)
    workload = _blocking(Client.workload)
    enrol = _blocking(Client.enrol)
    update_member = _blocking(Client.update_member)
    create_token = _blocking(Client.create_token)
    tokens = _blocking(Client.tokens)
    revoke_token = _blocking(Client.revoke_token)
    rotate = _blocking(Client.rotate)
    revoke = _blocking(Client.revoke)
    members = _blocking(Client.members)
    apply_policy = _blocking(Client.apply_policy)
    policy = _blocking(Client.policy)
    explain = _blocking(Client.explain)
    ledger_keys = _blocking(Client.ledger_keys)
    checkpoint = _blocking(Client.checkpoint)
    prove = _blocking(Client.prove)
    receipt = _blocking(Client.receipt)
    export = _blocking(Client.export)
    erase = _blocking(Client.erase)
    rotate_ledger_key = _blocking(Client.rotate_ledger_key)
    health = _blocking(Client.health)
    oversight = _blocking(Client.oversight)
    ratify = _blocking(Client.ratify)
    break_glass = _blocking(Client.break_glass)
    settle_undo = _blocking(Client.settle_undo)
    outbox = _blocking(Client.outbox)
    retry_letter = _blocking(Client.retry_letter)
    drop_letter = _blocking(Client.drop_letter)
    freeze = _blocking(Client.freeze)
    degrade = _blocking(Client.degrade)
    extend_budget = _blocking(Client.extend_budget)
    signal = _blocking(Client.signal)
    trust = _blocking(Client.trust)
    trust_history = _blocking(Client.trust_history)
    judge = _blocking(Client.judge)
    rebuild_trust = _blocking(Client.rebuild_trust)
    send = _blocking(Client.send)
    review = _blocking(Client.review)
    message = _blocking(Client.message)
    held = _blocking(Client.held)
    release = _blocking(Client.release)
    discard = _blocking(Client.discard)
    consult = _blocking(Client.consult)
    check_inquiry = _blocking(Client.check_inquiry)
    consultation = _blocking(Client.consultation)
    consultations = _blocking(Client.consultations)
    stop_consultation = _blocking(Client.stop_consultation)
    answers = _blocking(Client.answers)
    questions = _blocking(Client.questions)
    question = _blocking(Client.question)
    answer = _blocking(Client.answer)
    intent = _blocking(Client.intent)
    show_intent = _blocking(Client.show_intent)
    intents = _blocking(Client.intents)
    settle_intent = _blocking(Client.settle_intent)

    def events(self, start: int | None = None, *, follow: bool = True) -> Iterator[FeedEvent]:
        events = self.client.events(start, follow=follow)

        async def take() -> FeedEvent | None:
            return await anext(events, None)

        try:
            while event := block_on(take()):
                yield event
        finally:
            if not events.ag_running:  # type: ignore[attr-defined]
                block_on(events.aclose())
