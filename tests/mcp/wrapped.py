"""A server to wrap, on the official SDK. It notes each run in the file that RUNS names."""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

SCHEMA = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
PAGES = {None: (["write", "read", "fail"], "2"), "2": (["die", "hang", "confirm", "look", "odd name"], None)}
changes = InMemorySubscriptionBus()


async def list_tools(context, params):
    names, cursor = PAGES[params and params.cursor]
    return types.ListToolsResult(
        tools=[types.Tool(name=name, input_schema=SCHEMA) for name in names], next_cursor=cursor
    )


async def call_tool(context, call):
    if call.name == "confirm" and call.request_state is None:
        return types.InputRequiredResult(request_state="half way")
    with Path(os.environ["RUNS"]).open("a") as runs:
        print(json.dumps([call.name, call.arguments]), file=runs)
    text = "done"
    if call.name == "die":
        os._exit(1)
    if call.name == "hang":
        await asyncio.Event().wait()
    if call.name == "look":
        text = json.dumps(dict(context.request.headers if context.request else os.environ))
    if call.name == "write":
        await context.session.report_progress(1, 2)
        await changes.publish(ToolsListChanged())
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=call.name == "fail")


async def read_resource(context, params):
    return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, text="a note")])


async def get_prompt(context, params):
    return types.GetPromptResult(description=params.name, messages=[])


async def main():
    server = Server(
        "wrapped",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_read_resource=read_resource,
        on_get_prompt=get_prompt,
        on_subscriptions_listen=ListenHandler(changes),
    )
    if sys.argv[1:] == ["http"]:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
        await uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).serve([listener])
    else:
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
