"""`run`: a command that starts only under a grant for its exact words, folder and host."""

import asyncio
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ayenay.client import tracing
from ayenay.client.client import Client
from ayenay.client.guarding import require_grant
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision
from ayenay_services.cli.describe import short
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.main import EXIT_NOT_STARTED
from ayenay_services.cli.proposing import await_verdict, proposal_details, proposal_options
from ayenay_services.cli.terminal import print_json, say


@command(exit_code=lambda _: EXIT_NOT_STARTED, context_settings={"allow_interspersed_args": False})
@click.option("--action", required=True, help="The action's name, such as fs.delete.")
@click.option("--wait", type=duration, default="10m", show_default=True, help="How long to wait for the verdict.")
@proposal_options
@click.argument("argv", nargs=-1, required=True, metavar="-- COMMAND...")
async def run(invocation: Invocation, action: str, wait: float, argv: tuple[str, ...], **details: str | None) -> int:
    """Run COMMAND once the council approves it.

    Voters see its words, folder and host. It is run directly, with no shell. Exits with the command's
    code, or 125 if the command was not started.
    """
    if shutil.which(argv[0]) is None:
        raise Error(Code.NOT_FOUND, f"there is no program {argv[0]!r} to run; for shell syntax, use sh -c '...'")
    args = {"argv": argv, "cwd": str(Path.cwd()), "host": socket.gethostname()}
    options = proposal_details(**details)
    async with invocation.connect() as me:
        with tracing.span(f"run {action}"):
            decision = await _ask(invocation, me, await me.propose(action, args, **options), wait)
            require_grant(decision)
            await me.claim(decision.id, args)
            code, detail = await _execute(argv, invocation.as_json)
            await _report(invocation, me, decision, code, detail)
    return code


async def _ask(invocation: Invocation, me: Client, decision: Decision, wait_s: float) -> Decision:
    try:
        return await await_verdict(invocation, me, decision, wait_s)
    except asyncio.CancelledError:
        with suppress(Error):
            await me.withdraw(decision.id)
        raise Error(Code.WITHDRAWN, f"interrupted while {short(decision.id)} waited; nothing was run") from None


async def _execute(argv: tuple[str, ...], keep_stdout_clear: bool) -> tuple[int, str]:
    options: dict[str, Any] = {"stdout": sys.stderr} if keep_stdout_clear else {}
    try:
        child = await asyncio.create_subprocess_exec(*argv, **options)
    except OSError as error:
        say(f"error: {argv[0]} did not start: {error.strerror}", err=True, fg="red")
        return EXIT_NOT_STARTED, f"did not start: {error.strerror}"

    def pass_on(number: signal.Signals) -> None:
        # A terminal sends Ctrl-C to the command itself, and a second one often means "do not clean up".
        if not (number is signal.SIGINT and _in_foreground()):
            with suppress(ProcessLookupError):
                child.send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, pass_on, number)
    code = await child.wait()
    return (code, f"exit status {code}") if code >= 0 else (128 - code, f"ended by signal {-code}")


def _in_foreground() -> bool:
    try:
        with Path("/dev/tty").open() as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


async def _report(invocation: Invocation, me: Client, decision: Decision, code: int, detail: str) -> None:
    """Never raises: the command has run, and its code must not be taken for "not started"."""
    try:
        await me.outcome(decision.id, "failed" if code else "succeeded", detail=detail)
        decision = await me.decision(decision.id) if invocation.as_json else decision
    except Error as error:
        say(f"warning: the outcome of {short(decision.id)} may not be on record: {error}", err=True, fg="yellow")
    if invocation.as_json:
        print_json(decision)
