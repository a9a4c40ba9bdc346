"""`mcp` and `mcp proxy`. Standard output is the protocol's alone, so neither takes `--json`."""

import asyncio
import os
import re
import shutil
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256

import click

from ayenay.core.names import check_name
from ayenay.integrations.naming import require_member
from ayenay.wire.errors import Code, Error
from ayenay_services.cli.invocation import Invocation, duration
from ayenay_services.mcp.seat import Seat

_HEADER = re.compile(r"([A-Za-z0-9_-]+)=([A-Za-z_][A-Za-z0-9_]*)")

_as_member = click.option("--as", "member", metavar="NAME", help="Act as this local member.")
_allow_human = click.option("--allow-human", is_flag=True, help="Let the model act as a person or an admin.")


@click.group(invoke_without_command=True)
@_as_member
@_allow_human
@click.pass_context
def mcp(context: click.Context, /, **_: object) -> None:
    """Serve a member's tools to an MCP host, on standard input and output.

    The member is named by --as or AYENAY_CREDS. It is never the local admin by default.
    """
    if context.invoked_subcommand is None:
        with _as_exit():
            seat = _seat(context)
            from ayenay_services.mcp.server import serve

            _run(seat, lambda: serve(seat))


@mcp.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", help="The server's name in actions: mcp.NAME.TOOL. Rules need one.")
@click.option("--wait", type=duration, default="3s", show_default=True, help="How long a call waits for its verdict.")
@click.option("--header", "headers", multiple=True, metavar="NAME=VARIABLE", help="Send a variable's value to a URL.")
@_as_member
@_allow_human
@click.argument("server", nargs=-1, required=True, metavar="-- COMMAND... | URL")
@click.pass_context
def proxy(
    context: click.Context,
    /,
    name: str | None,
    wait: float,
    headers: tuple[str, ...],
    server: tuple[str, ...],
    **_: object,
) -> None:
    """Wrap an MCP server, so that each tool call passes policy, vote and claim."""
    with _as_exit():
        seat = _seat(context)
        from ayenay_services.mcp.proxy import relay

        default = _default_name(server, bool(headers))
        check_name("server", chosen := default if name is None else name, "--name: ")
        sent = dict(map(_header, headers))
        _run(seat, lambda: relay(seat, chosen, wait, server, sent))


def _seat(context: click.Context) -> Seat:
    """Its options may stand after any word of the command."""
    levels = [level.params for level in (context, context.parent, context.find_root()) if level]
    member = next((level["member"] for level in levels if level["member"] is not None), None)
    require_member(None, member, "pass --as bot")
    if member is not None:
        check_name("member", member)
    return Seat(Invocation(member, as_json=False).connect, any(level.get("allow_human") for level in levels))


def _default_name(server: tuple[str, ...], has_headers: bool) -> str:
    """The digest keeps two servers that `npx` starts from sharing grants. Raises if the server cannot be started."""
    import httpx2

    from ayenay_services.mcp.upstream import is_url

    if is_url(server):
        try:
            name = httpx2.URL(server[0]).host
        except httpx2.InvalidURL:
            name = ""
        if not name or len(server) > 1:
            raise Error(Code.MALFORMED, "give one URL with a host, and nothing after it")
    elif has_headers:
        raise Error(Code.MALFORMED, "--header is for a server that is a URL")
    elif program := shutil.which(server[0]):
        name = program.rpartition(os.sep)[2]
    else:
        raise Error(Code.NOT_FOUND, f"there is no program {server[0]!r} to run")
    digest = sha256(b"\0".join(map(os.fsencode, server))).hexdigest()[:8]
    return "-".join([*re.findall(r"[A-Za-z0-9]+", name[:48]), digest])


def _header(option: str) -> tuple[str, str]:
    """No message repeats the option or the value, which may be a token."""
    if not (parts := _HEADER.fullmatch(option)):
        raise Error(Code.MALFORMED, "--header takes a header's name and a variable's, as in Authorization=MY_TOKEN")
    value = os.environ.get(parts[2], "").strip()
    if not (value and value.isascii() and value.isprintable()):
        raise Error(Code.BAD_SETTINGS, f"the variable for the header {parts[1]} must be set to one line of ASCII")
    return parts[1], value


def _run(seat: Seat, work: Callable[[], Awaitable[None]]) -> None:
    async def run() -> None:
        try:
            await work()
        finally:
            await seat.close()

    # A thread reads standard input, and would keep an interrupted process waiting for one more line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(run())


@contextmanager
def _as_exit() -> Iterator[None]:
    try:
        yield
    except (Error, OSError) as error:
        problem = error if isinstance(error, Error) else Error(Code.UNAVAILABLE, f"the server cannot run: {error}")
        Invocation(None, as_json=False).fail(problem)
        raise click.exceptions.Exit(1) from None
