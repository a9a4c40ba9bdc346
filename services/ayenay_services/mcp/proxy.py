"""Relays messages between a host and a wrapped server, which settle on a protocol version between themselves."""

import asyncio
import functools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from ayenay.client.broker import log
from ayenay_services.mcp.calls import Calls
from ayenay_services.mcp.seat import Seat
from ayenay_services.mcp.upstream import Reply, Upstream, failure, meta_of, reach

# Any other request might act, so it is refused.
_PASSED = frozenset(
    {
        "completion/complete",
        "initialize",
        "logging/setLevel",
        "ping",
        "prompts/get",
        "prompts/list",
        "resources/list",
        "resources/read",
        "resources/subscribe",
        "resources/templates/list",
        "resources/unsubscribe",
        "server/discover",
        "subscriptions/listen",
        "tools/list",
    }
)
_TASKS = "io.modelcontextprotocol/tasks"


async def relay(seat: Seat, name: str, wait_s: float, server: Sequence[str], headers: Mapping[str, str]) -> None:
    """Until the host closes standard input."""
    async with reach(server, headers) as upstream, stdio_server() as (incoming, outgoing), outgoing:
        await _Relay(upstream, Calls(seat, upstream, name, wait_s), outgoing).run(incoming)


class _Relay:
    def __init__(self, upstream: Upstream, calls: Calls, to_host: Any) -> None:
        self._upstream = upstream
        self._calls = calls
        self._to_host = to_host
        self._open: dict[types.RequestId, asyncio.Task[None]] = {}

    async def run(self, from_host: Any) -> None:
        listening = asyncio.create_task(self._upstream.listen(self._tell_host))
        try:
            async for received in from_host:
                if not isinstance(received, Exception):
                    await self._take(received.message)
        finally:
            tasks = [listening, *self._open.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._calls.finish()

    async def _take(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest):
            if message.id in self._open:
                await self._tell_host(failure(message.id, types.INVALID_REQUEST, "this id is still in use"))
                return
            self._open[message.id] = task = asyncio.create_task(self._answer(message))
            task.add_done_callback(functools.partial(self._open.pop, message.id))
            return
        if isinstance(message, types.JSONRPCNotification):
            # A `tools/call` with no id is a notification too, which a server might run.
            if not message.method.startswith("notifications/"):
                return
            id = (message.params or {}).get("requestId")
            if message.method == "notifications/cancelled" and isinstance(id, int | str) and id in self._open:
                self._open[id].cancel()
        await self._upstream.send(message)

    async def _answer(self, request: types.JSONRPCRequest) -> None:
        try:
            reply = await self._reply(request)
        except Exception as error:
            log.exception("a request could not be relayed")
            reply = failure(request.id, types.INTERNAL_ERROR, f"the ayenay proxy raised {type(error).__name__}")
        await self._tell_host(reply)

    async def _reply(self, request: types.JSONRPCRequest) -> Reply:
        _hide_tasks(meta_of(request.params).get(types.CLIENT_CAPABILITIES_META_KEY))
        if request.method == "tools/call":
            return await self._calls.make(request)
        if request.method not in _PASSED:
            return failure(request.id, types.METHOD_NOT_FOUND, f"ayenay does not pass on {request.method[:80]!r}")
        reply = await self._upstream.ask(request)
        if isinstance(reply, types.JSONRPCResponse):
            _hide_tasks(reply.result.get("capabilities"))
        return reply

    async def _tell_host(self, message: types.JSONRPCMessage) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            await self._to_host.send(SessionMessage(message))


def _hide_tasks(capabilities: object) -> None:
    """A tool that ran as a task would end after its reply, with nobody to report how."""
    if isinstance(capabilities, dict):
        capabilities.pop("tasks", None)
        if isinstance(extensions := capabilities.get("extensions"), dict):
            extensions.pop(_TASKS, None)
