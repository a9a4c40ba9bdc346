"""Serves a member's tools on standard input and output."""

from typing import Any, get_type_hints

import msgspec
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from ayenay import __version__
from ayenay.core.names import suggestion
from ayenay.wire.errors import Code, Error
from ayenay_services.mcp.seat import Seat
from ayenay_services.mcp.tools import TOOLS, Send, Tool

_INSTRUCTIONS = (
    "ayenay is where you ask before you touch production. To act: `propose`, follow the vote with `decision`, then"
    " `claim`, act once with exactly those arguments, and report the `outcome`. To judge for others: `inbox`, then"
    " `vote` or `answer`. No tool waits for other members."
)

_encode = msgspec.json.Encoder(decimal_format="number").encode


async def serve(seat: Seat) -> None:
    listing = types.ListToolsResult(tools=[_describe(name, tool) for name, tool in TOOLS.items()])

    async def list_tools(_context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        return listing

    async def call_tool(_: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {call.name[:80]!r}; {suggestion(call.name, TOOLS)}")
        try:
            text = _encode(await _read(call).run(await seat.client())).decode()
        except Error as error:
            return types.CallToolResult(content=[types.TextContent(text=f"{error} [{error.code}]")], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=msgspec.json.decode(text)
        )

    server = Server(
        "ayenay", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _read(call: types.CallToolRequestParams) -> Tool:
    try:
        return msgspec.convert(call.arguments or {}, TOOLS[call.name])
    except msgspec.ValidationError as error:
        raise Error(Code.MALFORMED, f"the arguments do not fit {call.name}: {error}") from None


def _describe(name: str, tool: type[Tool]) -> types.Tool:
    arguments = _schema(tool)
    return types.Tool(
        name=name,
        description=" ".join(arguments.pop("description").split()),
        input_schema=arguments,
        output_schema=_schema(get_type_hints(tool.run)["return"]),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == "reads",
            destructive_hint=False,
            idempotent_hint=tool.effect != "adds",
            open_world_hint=tool is Send,
        ),
    )


def _schema(struct: type) -> dict[str, Any]:
    """MCP wants an object at the top, where msgspec puts a reference."""
    schema = msgspec.json.schema(struct)
    parts = schema["$defs"]
    top: dict[str, Any] = parts.pop(schema["$ref"].rpartition("/")[2])
    return top | {"$defs": parts} if parts else top
