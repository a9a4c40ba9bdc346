"""The wrapped server: a child process or a URL, as a stream of messages that are passed on unread."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from ayenay.wire.errors import Code, Error

Reply = types.JSONRPCResponse | types.JSONRPCError
# Where a request of 2026-07-28 or later says who sends it. Our own requests borrow it.
_ENVELOPE = (types.PROTOCOL_VERSION_META_KEY, types.CLIENT_INFO_META_KEY, types.CLIENT_CAPABILITIES_META_KEY)
_LIST_PAGES = 100
_LIST_S = 30
_EVENT_BYTES = 64 * 1024 * 1024


def is_url(server: Sequence[str]) -> bool:
    return server[0].lower().startswith(("http://", "https://"))


def failure(id: types.RequestId, code: int, message: str) -> types.JSONRPCError:
    return types.JSONRPCError(jsonrpc="2.0", id=id, error=types.ErrorData(code=code, message=message))


def meta_of(params: Mapping[str, Any] | None) -> dict[str, Any]:
    meta = (params or {}).get("_meta")
    return meta if isinstance(meta, dict) else {}


class Upstream:
    def __init__(self, streams: Any, over_http: bool) -> None:
        self._incoming, self._outgoing = streams
        self.over_http = over_http
        self.gone = False
        self._replies: dict[types.RequestId, asyncio.Future[Reply]] = {}
        self._version: str | None = None
        # The input schemas of the tools that it lists, by name.
        self._tools: dict[str, Any] = {}

    async def listen(self, pass_on: Callable[[types.JSONRPCMessage], Awaitable[None]]) -> None:
        """Until the server is gone. `pass_on` gets its notifications and its own requests."""
        with suppress(anyio.ClosedResourceError):
            async for received in self._incoming:
                if isinstance(received, Exception):
                    continue
                message = received.message
                if isinstance(message, types.JSONRPCRequest | types.JSONRPCNotification):
                    if message.method == "notifications/tools/list_changed":
                        self._tools = {}
                    await pass_on(message)
                elif (reply := self._replies.get(message.id)) and not reply.done():
                    reply.set_result(message)
        self.gone = True
        for id, reply in self._replies.items():
            if not reply.done():
                reply.set_result(_gone(id))

    async def ask(self, request: types.JSONRPCRequest) -> Reply:
        if self.gone:
            return _gone(request.id)
        coming: asyncio.Future[Reply] = asyncio.Future()
        self._replies[request.id] = coming
        try:
            await self.send(request)
            reply = await coming
        finally:
            del self._replies[request.id]
        if request.method == "initialize" and isinstance(reply, types.JSONRPCResponse):
            self._version = reply.result.get("protocolVersion")
        return reply

    async def send(self, message: types.JSONRPCMessage) -> None:
        metadata = ClientMessageMetadata(headers=self._headers(message)) if self.over_http else None
        # `listen` ends too, and answers what is open.
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            await self._outgoing.send(SessionMessage(message, metadata))

    async def require_tool(self, name: str, meta: Mapping[str, Any]) -> None:
        """A server might take `Delete` or `delete ` for `delete`, which a rule for that tool would not."""
        if name not in self._tools or self.gone:
            try:
                async with asyncio.timeout(_LIST_S):
                    self._tools = await self._list_tools({key: meta[key] for key in _ENVELOPE if key in meta})
            except TimeoutError:
                raise Error(Code.UNAVAILABLE, f"the server did not list its tools within {_LIST_S} s") from None
        if name not in self._tools:
            raise Error(Code.NOT_FOUND, f"the server lists no tool named exactly {name[:80]!r}")

    async def _list_tools(self, envelope: dict[str, Any]) -> dict[str, Any]:
        tools: dict[str, Any] = {}
        params: dict[str, Any] = {"_meta": envelope} if envelope else {}
        for _ in range(_LIST_PAGES):
            id = f"ayenay-{secrets.token_hex(8)}"
            reply = await self.ask(types.JSONRPCRequest(jsonrpc="2.0", id=id, method="tools/list", params=params))
            if isinstance(reply, types.JSONRPCError):
                raise Error(Code.UNAVAILABLE, f"the server did not list its tools: {reply.error.message}")
            tools |= {tool["name"]: tool.get("inputSchema") for tool in reply.result["tools"]}
            if (cursor := reply.result.get("nextCursor")) is None:
                break
            params = params | {"cursor": cursor}
        return tools

    def _headers(self, message: types.JSONRPCMessage) -> dict[str, str]:
        """What the host would have sent, had it spoken HTTP."""
        method, params = getattr(message, "method", ""), getattr(message, "params", None) or {}
        stated = meta_of(params).get(types.PROTOCOL_VERSION_META_KEY)
        if not isinstance(stated, str):
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if self._version else {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: stated, inbound.MCP_METHOD_HEADER: method}
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(method)), str):
            headers[inbound.MCP_NAME_HEADER] = name
            schema = self._tools.get(name) if method == "tools/call" else None
            if schema and inbound.find_invalid_x_mcp_header(schema) is None:
                mirrored = inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), params.get("arguments") or {})
                return _encoded(headers) | mirrored
        return _encoded(headers)


def _encoded(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: inbound.encode_header_value(value) for name, value in headers.items()}


def _gone(id: types.RequestId) -> types.JSONRPCError:
    return failure(id, types.CONNECTION_CLOSED, "the wrapped server has exited; restart this MCP server")


@asynccontextmanager
async def reach(server: Sequence[str], headers: Mapping[str, str]) -> AsyncIterator[Upstream]:
    async with AsyncExitStack() as exits:
        if is_url(server):
            # A tool may take any time, and the host decides when to give up.
            http = httpx2.AsyncClient(headers=dict(headers), timeout=httpx2.Timeout(30, read=None))
            transport = streamable_http_client(
                server[0],
                http_client=await exits.enter_async_context(http),
                max_sse_event_size=_EVENT_BYTES,
                keep_open_on_network_error=True,
            )
        else:
            environment = {name: value for name, value in os.environ.items() if not name.startswith("AYENAY_")}
            transport = stdio_client(StdioServerParameters(command=server[0], args=list(server[1:]), env=environment))
        yield Upstream(await exits.enter_async_context(transport), is_url(server))
