"""Offers to perform and to check actions, and does the tasks that it is given."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, Protocol

import msgspec

from ayenay.client import tracing
from ayenay.client.ballots import CannotJudge
from ayenay.client.broker import Headers, log
from ayenay.client.errands import Errands, Name
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S, as_async, listening
from ayenay.core import values
from ayenay.core.policy.conditions import glob
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import CALL_TOPIC, TASK_TOPIC, Call, Duty, ListTasks, Offer, Report, ShowTask, Task, Word

Handler = Callable[[Task], Any]
# One function for every action that policy allows, or one for each pattern of actions.
Handlers = Handler | Mapping[str, Handler]

_FINDINGS = {True: Word.CONFIRMED, False: Word.REFUTED, None: Word.COULD_NOT_JUDGE}
_UNSENDABLE = (Code.TOO_LARGE, Code.TOO_DEEP, Code.MALFORMED)
_NO_ANSWER = re.compile("Timeout|Disconnected|ConnectionReset|ConnectionAborted|BrokenPipe|RemoteProtocol")
_NOTHING = msgspec.Raw(b"null")
_decode_call = msgspec.json.Decoder(Call).decode


class _InDoubt(Exception):
    """An effect may or may not have happened."""


class Grants(Protocol):
    link: Link

    async def claim(self, id: str, args: Mapping[str, Any]) -> object: ...

    async def outcome(self, id: str, outcome: Literal["succeeded", "failed"]) -> object: ...

    async def abandon(self, id: str) -> object: ...


class Performer(Errands[Task]):
    def __init__(self, me: Grants, perform: Handlers | None, verify: Handlers | None, concurrency: int) -> None:
        super().__init__(me.link, TASK_TOPIC, Task, ListTasks(), concurrency)
        self._me = me
        self._handlers = {"perform": self._by_pattern(perform), "verify": self._by_pattern(verify)}
        self._aside: set[asyncio.Task[None]] = set()

    def _by_pattern(self, handlers: Handlers | None) -> dict[str, Callable[[Task], Awaitable[Any]]]:
        named = handlers if isinstance(handlers, Mapping) else {"*": handlers} if handlers else {}
        return {pattern: as_async(handler, self._threads) for pattern, handler in named.items()}

    def _handler(self, duty: Duty, action: str) -> Callable[[Task], Awaitable[Any]] | None:
        return next((handler for pattern, handler in self._handlers[duty].items() if glob(pattern)(action)), None)

    async def run(self) -> None:
        try:
            async with listening(self._link, subjects.to(self._link.name, CALL_TOPIC), self._called):
                await super().run()
        finally:
            for task in self._aside:
                task.cancel()

    def _called(self, _subject: str, reply: str, data: bytes, _headers: Headers) -> None:
        action = _decode_call(data).action
        offer = Offer(bool(self._handler("perform", action)), bool(self._handler("verify", action)))
        self._set_aside(self._link.nats.publish(reply, msgspec.json.encode(offer)))

    def _set_aside(self, work: Any) -> asyncio.Task[None]:
        self._aside.add(task := asyncio.create_task(work))
        task.add_done_callback(self._aside.discard)
        return task

    def _name(self, item: Task) -> Name:
        return item.intent, item.number

    def _request(self, name: Name) -> ShowTask:
        return ShowTask(*name)

    async def _handle(self, item: Task) -> None:
        if (handler := self._handler(item.duty, item.action)) is None:
            return
        with tracing.span_within(item.trace, item.duty, "CONSUMER"):
            if item.duty == "perform" and not item.read_only:
                # An effect that has begun is seen through, even if its task leaves the inbox.
                await asyncio.shield(self._set_aside(self._effect(item, handler)))
            else:
                await self._report(item, await self._attempt(item, handler))

    async def _effect(self, task: Task, handler: Callable[[Task], Awaitable[Any]]) -> None:
        await self._me.claim(task.proposal, task.args)
        try:
            report = await self._attempt(task, handler)
            await self._report(task, report)
            await self._me.outcome(task.proposal, "succeeded" if report.word is Word.DONE else "failed")
        except _InDoubt:
            log.error("it is unknown whether %s had its effect, so it is left to a person", task.intent)
        finally:
            # With no outcome the lease must lapse, or the intent would wait for as long as this client lives.
            await self._me.abandon(task.proposal)

    async def _attempt(self, task: Task, handler: Callable[[Task], Awaitable[Any]]) -> Report:
        try:
            said = await handler(task)
            return _finding(task, said) if task.duty == "verify" else _result(task, said)
        except Exception as error:
            log.exception("%s could not %s %s", self._link.name, task.duty, task.intent)
            if task.duty == "perform" and not task.read_only and _leaves_doubt(error):
                raise _InDoubt from error
            # Any other exception's message might quote a secret.
            cause = (isinstance(error, CannotJudge) and error.cause) or f"raised {type(error).__name__}"
            word = Word.FAILED if task.duty == "perform" else Word.COULD_NOT_JUDGE
            return Report(task.intent, task.number, word, reason=cause)

    async def _report(self, task: Task, report: Report) -> None:
        try:
            await self._link.call(report, DELIVERY_S)
        except Error as error:
            if error.code in _UNSENDABLE and report.result != _NOTHING:
                await self._report(task, _without_result(task, error))
            # Too late, or another process of the same member got there first.
            elif error.code not in (Code.WRONG_STATE, Code.CONFLICT):
                log.error("%s could not report on %s: %s", self._link.name, report.id, error)


def _leaves_doubt(error: BaseException | None) -> bool:
    """A request that got no answer may have been carried out. Libraries have their own classes, and wrap others'."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    names = (kind.__name__ for each in chain for kind in type(each).__mro__)
    return any(isinstance(each, CannotJudge) for each in chain) or any(map(_NO_ANSWER.search, names))


def _result(task: Task, result: object) -> Report:
    try:
        return Report(task.intent, task.number, Word.DONE, values.dump("the result", result))
    except Exception as error:
        return _without_result(task, error)


def _without_result(task: Task, error: Exception) -> Report:
    """An effect has happened whether or not its result can be sent, and must not count as failed."""
    log.error("the result of %s cannot be sent: %s", task.intent, error)
    reason = f"its result cannot be sent: {error.code if isinstance(error, Error) else type(error).__name__}"
    return Report(task.intent, task.number, Word.FAILED if task.read_only else Word.DONE, reason=reason)


def _finding(task: Task, said: object) -> Report:
    holds, reason = said if isinstance(said, tuple) else (said, None)
    if not (holds is None or isinstance(holds, bool)):
        raise TypeError(f"a check returns True, False or None, not {type(holds).__name__}")
    return Report(task.intent, task.number, _FINDINGS[holds], reason=reason and str(reason)[:4000])
