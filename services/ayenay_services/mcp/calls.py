"""A wrapped server's tool call, from its proposal to its outcome."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Any

import msgspec
from mcp import types

from ayenay.client.attempts import Attempt, Outcome
from ayenay.client.broker import log
from ayenay.client.client import Client
from ayenay.core import limits, values
from ayenay.integrations import telling
from ayenay.integrations.naming import action_of
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision
from ayenay_services.mcp.seat import Seat
from ayenay_services.mcp.upstream import Reply, Upstream, meta_of

# How long a tool that has asked the host for input keeps its claim.
_INPUT_S = 600
# How long a result waits for its outcome to be on record.
_REPORT_S = 2
_INPUT = ("inputResponses", "requestState")
_NO_ANSWER = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR)
# Over HTTP these also stand for a reply that is not the server's, such as a load balancer's 504.
_NO_ANSWER_OVER_HTTP = (*_NO_ANSWER, types.INVALID_REQUEST, types.INTERNAL_ERROR)
_NEVER_SENT = "HTTP request failed: ConnectError"


class _Params(msgspec.Struct):
    name: str
    arguments: dict[str, Any] | None = None


@dataclass
class _Paused:
    attempt: Attempt
    expiry: asyncio.TimerHandle


class Calls:
    """MCP gives a repeated call no lasting id, so it is known by its tool and its arguments."""

    def __init__(self, seat: Seat, upstream: Upstream, name: str, wait_s: float) -> None:
        self._seat = seat
        self._upstream = upstream
        self._prefix = f"mcp.{name}"
        self._wait_s = wait_s
        # Proposals that a model was told to come back to. Proposing again would not find one that was rejected.
        self._awaited: dict[str, str] = {}
        # By the call and the `requestState` that the server gave it.
        self._paused: dict[tuple[str, str], list[_Paused]] = {}
        self._reports: set[asyncio.Task[None]] = set()

    async def make(self, request: types.JSONRPCRequest) -> Reply:
        attempt, given = Attempt(), request.params or {}
        try:
            call = _read(given)
            action, args = action_of(self._prefix, call.name), call.arguments or {}
            values.dump("the arguments", args)
            same = values.action_fingerprint(action, values.fingerprint(args))
            # No other field goes on: a lax server might read `Arguments` in the place of what was approved.
            fields = ["name", "arguments", "_meta"]
            if resumed := self._resume(same, given):
                attempt, fields = resumed, [*fields, *_INPUT]
            else:
                await self._upstream.require_tool(call.name, meta_of(given))
                await self._acquire(attempt, action, args, same)
        except Error as error:
            return _denial(request.id, telling.refusal(error))
        except Exception as error:
            log.exception("a tool call could not be put to the vote")
            return _denial(request.id, telling.refusal(Error(Code.INTERNAL, f"it raised {type(error).__name__}")))
        params = {field: given[field] for field in fields if field in given}
        return await self._run(attempt, request.model_copy(update={"params": params}), same)

    async def finish(self) -> None:
        await asyncio.gather(*self._reports)

    async def _acquire(self, attempt: Attempt, action: str, args: dict[str, Any], same: str) -> None:
        me = await self._seat.client()
        decision = await self._find(me, action, args, same)
        self._awaited[same] = decision.id
        if len(self._awaited) > limits.OPEN_PROPOSALS:
            del self._awaited[next(iter(self._awaited))]
        if decision.undecided:
            decision = await me.decision(decision.id, wait=self._wait_s)
        if not decision.undecided:
            self._awaited.pop(same, None)
        claiming = asyncio.create_task(attempt.claim(me, decision, args))
        try:
            await asyncio.shield(claiming)
        except asyncio.CancelledError:
            await asyncio.gather(claiming, return_exceptions=True)
            self._report(attempt, "failed", "the call was cancelled before it was sent")
            raise

    async def _find(self, me: Client, action: str, args: dict[str, Any], same: str) -> Decision:
        if same in self._awaited:
            return await me.decision(self._awaited[same])
        decision = await me.propose(action, args)
        if decision.rule.read_only and decision.obstacle and decision.obstacle.code == Code.ALREADY_CLAIMED:
            # A read may be repeated, whatever became of the last one.
            return await me.propose(action, args, key=secrets.token_hex(16))
        return decision

    async def _run(self, attempt: Attempt, request: types.JSONRPCRequest, same: str) -> Reply:
        try:
            reply = await self._upstream.ask(request)
        except BaseException:
            self._report(attempt, "unknown")
            raise
        if isinstance(reply, types.JSONRPCResponse) and reply.result.get("resultType") == "input_required":
            self._pause(attempt, (same, repr(reply.result.get("requestState"))))
            return reply
        outcome, detail = _ending(reply, self._upstream.over_http)
        await asyncio.wait([self._report(attempt, outcome, detail)], timeout=_REPORT_S)
        if outcome == "unknown" and isinstance(reply, types.JSONRPCError):
            return _denial(request.id, f"No result came ({reply.error.message}). {telling.MAY_HAVE_RUN}")
        return reply

    def _pause(self, attempt: Attempt, key: tuple[str, str]) -> None:
        """The server wants input, and the host will send the call again with it. That is still the one run."""

        def expire() -> None:
            self._report(self._unpause(key), "unknown")

        expiry = asyncio.get_running_loop().call_later(_INPUT_S, expire)
        self._paused.setdefault(key, []).append(_Paused(attempt, expiry))

    def _resume(self, same: str, given: dict[str, Any]) -> Attempt | None:
        key = same, repr(given.get("requestState"))
        return self._unpause(key) if key in self._paused and any(given.get(field) for field in _INPUT) else None

    def _unpause(self, key: tuple[str, str]) -> Attempt:
        oldest = self._paused[key].pop(0)
        if not self._paused[key]:
            del self._paused[key]
        oldest.expiry.cancel()
        return oldest.attempt

    def _report(self, attempt: Attempt, outcome: Outcome, detail: str | None = None) -> asyncio.Task[None]:
        report = asyncio.create_task(attempt.report(outcome, detail))
        self._reports.add(report)
        report.add_done_callback(self._reports.discard)
        return report


def _read(params: dict[str, Any]) -> _Params:
    try:
        return msgspec.convert(params, _Params)
    except msgspec.ValidationError as error:
        raise Error(Code.MALFORMED, f"the call is malformed: {error}") from None


def _ending(reply: Reply, over_http: bool) -> tuple[Outcome, str | None]:
    """What a tool said is left out of the ledger, since it might be private."""
    if isinstance(reply, types.JSONRPCError):
        if over_http and reply.error.message == _NEVER_SENT:
            return "failed", "the server could not be reached"
        if reply.error.code in (_NO_ANSWER_OVER_HTTP if over_http else _NO_ANSWER):
            return "unknown", None
        return "failed", f"the server answered with error {reply.error.code}"
    if reply.result.get("resultType", "complete") != "complete":
        return "unknown", None
    return ("failed", "the tool returned an error") if reply.result.get("isError") else ("succeeded", None)


def _denial(id: types.RequestId, words: str) -> types.JSONRPCResponse:
    """A tool error, which a host shows to its model."""
    result = {"content": [{"type": "text", "text": words}], "isError": True, "resultType": "complete"}
    return types.JSONRPCResponse(jsonrpc="2.0", id=id, result=result)
