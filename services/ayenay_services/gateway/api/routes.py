"""Serves the table's operations, each as the member whose token came with the request."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from litestar import Request, get, route
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse
from litestar.response.streaming import ASGIStreamingResponse
from litestar.types import ASGIApp, Receive, Scope, Send
from msgspec.structs import replace

from ayenay.client import tracing
from ayenay.core import limits
from ayenay.wire.errors import Code, Error
from ayenay_services.gateway.api.operation import Caller, Operation
from ayenay_services.gateway.api.presence import Presence
from ayenay_services.gateway.api.streams import Events, Lines
from ayenay_services.gateway.api.table import OPERATIONS
from ayenay_services.gateway.bodies import Bodies
from ayenay_services.gateway.members import Members
from ayenay_services.gateway.quotas import Quota
from ayenay_services.gateway.tokens.bearers import Bearers, read_bearer
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.runtime import Runtime

_AT_ONCE_S = 0.001

AnyRequest = Request[Any, Any, Any]
_Headers = dict[bytes, bytes]


@get("/openapi.json", media_type="application/json", sync_to_thread=True)
def openapi() -> bytes:
    from ayenay_services.gateway.api.openapi import document

    return document()


class Api:
    """The table reads the requests, since Litestar's own reading would round the numbers in arguments."""

    def __init__(self, runtime: Runtime, members: Members, bearers: Bearers) -> None:
        self._deployment = runtime.identity.deployment
        self._presence = Presence(runtime.bus)
        self._members = members
        self._bearers = bearers
        self._bodies = Bodies()
        self._waits, self._exports = Quota("long polls and streams"), Quota("exports at once")
        self._operations = {(each.method, each.path): each for each in OPERATIONS}

    def routes(self) -> list[HTTPRouteHandler]:
        """One handler for each method, since Litestar takes some milliseconds to set one up."""

        def handler(method: Any) -> HTTPRouteHandler:
            paths = [each.path.replace("}", ":str}") for each in OPERATIONS if each.method == method]

            @route(paths, http_method=method, status_code=200)
            async def handle(request: AnyRequest) -> ASGIApp:
                return await self._serve(self._operations[method, request.scope["path_template"]], request)

            return handle

        return [openapi, *map(handler, sorted({each.method for each in OPERATIONS}))]

    async def _serve(self, operation: Operation, request: AnyRequest) -> ASGIApp:
        headers = dict(request.scope["headers"])
        token = read_bearer(_header(headers, "Authorization"))
        member = await self._bearers.member(token)
        # No stranger's body is read, and holding a body back does not stretch a token's life.
        checked_at = time.monotonic()
        with ExitStack() as held:
            if operation.gives is Lines:
                held.enter_context(self._exports.one_of(limits.OPEN_EXPORTS, member))
            async with self._bodies.reading(member, request.stream()) as body:
                if time.monotonic() - checked_at > _AT_ONCE_S:
                    await self._bearers.member(token)
                reply = await self._run(operation, member, token, request, headers, body)
            if isinstance(reply, Events):
                held.enter_context(self._waits.one_of(limits.OPEN_WAITS, member))
            if isinstance(reply, Events | Lines):
                return self._stream(reply, token, held.pop_all())
        return ASGIResponse(status_code=204) if reply is None else ASGIResponse(body=encode(reply))

    def _stream(self, reply: Events[Any] | Lines, token: bytes, held: ExitStack) -> ASGIApp:
        """`held` is released when the reply ends, however it does."""
        chunks, unbuffered = reply.chunks(self._bearers, token), {"x-accel-buffering": "no"}
        response = ASGIStreamingResponse(iterator=chunks, media_type=reply.media_type, headers=unbuffered)

        async def stream(scope: Scope, receive: Receive, send: Send) -> None:
            with held:
                await response(scope, receive, send)

        return stream

    async def _run(
        self, operation: Operation, member: str, token: bytes, request: AnyRequest, headers: _Headers, body: bytes
    ) -> Any:
        key = _header(headers, "Idempotency-Key") if operation.keyed else None
        given, wait = operation.read(request.scope["path_params"], request.scope["query_string"], body, key)
        if operation.resumes and (last := _header(headers, "Last-Event-ID")):
            given = replace(given, start=_after(last))
        parent = _header(headers, "traceparent")
        caller = Caller(await self._members.client(member), wait, self._deployment, self._presence)
        try:
            with _span(operation, parent):
                if not wait:
                    return await operation.run(caller, given)
                with self._waits.one_of(limits.OPEN_WAITS, member):
                    return await self._wait(operation, caller, given, token, request)
        except Error as error:
            # If it is the caller that has been revoked meanwhile, it is told so as on any later request.
            if error.code == Code.REVOKED:
                await self._bearers.member(token)
            raise

    async def _wait(self, operation: Operation, caller: Caller, given: Any, token: bytes, request: AnyRequest) -> Any:
        """A wait ends with its token, and its reply is given only if the token is still live."""
        async with self._bearers.while_live(token) as end:
            # A member that has gone must not seem alive. A command is seen through, whether or not its sender stays.
            gone = asyncio.create_task(_on_disconnect(request, end)) if operation.method == "GET" else None
            try:
                reply = await operation.run(caller, given)
            finally:
                if gone:
                    gone.cancel()
        await self._bearers.member(token)
        return reply


def _header(headers: _Headers, name: str) -> str | None:
    value = headers.get(name.lower().encode())
    try:
        return None if value is None else value.decode()
    except UnicodeError:
        raise Error(Code.MALFORMED, f"the header {name} is not valid UTF-8") from None


def _after(last_id: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", last_id):
        raise Error(Code.MALFORMED, "Last-Event-ID must be the id of an event, which is a number")
    return int(last_id) + 1


def _span(operation: Operation, parent: str | None) -> AbstractContextManager[Any]:
    return tracing.span(f"{operation.method} {operation.path}", "SERVER", parent) if parent else nullcontext()


async def _on_disconnect(request: AnyRequest, end: Callable[[], None]) -> None:
    await request.receive()
    end()
