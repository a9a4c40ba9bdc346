"""The official MCP client, as the host of an `ayenay mcp` process."""

import sys

from mcp import Client, StdioServerParameters, stdio_client

from ayenay_services.local.stack import AYENAY
from tests.support.deployment import clean_environment


def host(home, *words, env=None, **options):
    program, *args = map(str, (*AYENAY, "mcp", *words))
    environment = clean_environment(AYENAY_HOME=home.path, **env or {})
    server = StdioServerParameters(command=program, args=args, env=environment)
    return Client(stdio_client(server, sys.stderr), **options)


async def error_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result
    return result.content[0].text
