"""The least of an MCP server, for the proxy to wrap. Its one tool does nothing."""

import sys

import msgspec

_RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "db", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "migrate", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [], "structuredContent": {}},
}

if __name__ == "__main__":
    for request in map(msgspec.json.decode, sys.stdin.buffer):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": _RESULTS[request["method"]]}
            print(msgspec.json.encode(reply).decode(), flush=True)
