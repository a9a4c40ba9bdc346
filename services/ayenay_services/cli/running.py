"""`run`: a command that starts only under a grant for its exact words, folder and host."""

import asyncio
import os
import shutil
import signal
import socket
import sys
from collections.abc import Awaitable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import click

from ayenay.client import tracing
from ayenay.client.client import Client
from ayenay.client.granting import require_grant
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision
from ayenay_services.cli.describe import print_votes, short
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.main import EXIT_NOT_STARTED, INTERRUPTED, SYSTEM
from ayenay_services.cli.proposing import await_verdict, proposal_details, proposal_options
from ayenay_services.cli.terminal import print_json, say

Result = TypeVar("Result")

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


@command(exit_code=lambda _: EXIT_NOT_STARTED, context_settings={"allow_interspersed_args": False})
@click.option("--action", required=True, help="The action's name, such as fs.delete.")
@click.option("--wait", type=duration, default="10m", show_default=True, help="How long to wait for the verdict.")
@proposal_options
@click.argument("argv", nargs=-1, required=True, metavar="-- COMMAND...")
async def run(invocation: Invocation, action: str, wait: float, argv: tuple[str, ...], **details: Any) -> int:
    """Run COMMAND once the council approves it.

    Voters see its words, folder and host. It is run directly, with no shell. Exits with the command's
    code, or 125 if the command was not started.
    """
    if shutil.which(argv[0]) is None:
        raise Error(Code.NOT_FOUND, f"there is no program {argv[0]!r} to run; for shell syntax, use sh -c '...'")
    args = {"argv": argv, "cwd": str(Path.cwd()), "host": socket.gethostname()}
    options = proposal_details(**details)
    signals = _Signals()
    async with AsyncExitStack() as exits:
        me = await signals.may_cut_short(exits.enter_async_context(invocation.connect()))
        with tracing.span(f"run {action}"):
            decision = await me.propose(action, args, **options)
            decision = await _await_grant(invocation, me, signals, decision, wait)
            await me.claim(decision.id, args)
            try:
                code, detail = await _execute(argv, signals, invocation.as_json)
            except Error as error:
                await _report(me, signals, decision, "failed", error.message)
                raise
            await _report(me, signals, decision, "failed" if code else "succeeded", detail)
        if invocation.as_json:
            await _print_as_it_stands(me, decision)
    return code


class _Signals:
    """Signals to stop. They end a wait, or go to the command, but never cut a proposal or a claim in half."""

    def __init__(self) -> None:
        self.received: asyncio.Queue[signal.Signals] = asyncio.Queue()
        for number in (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP):
            # What nohup or a shell has us ignore, the command must ignore too.
            if signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self.received.put_nowait, number)

    async def may_cut_short(self, work: Awaitable[Result]) -> Result:
        working, hearing = asyncio.ensure_future(work), asyncio.ensure_future(self.received.get())
        await asyncio.wait([working, hearing], return_when=asyncio.FIRST_COMPLETED)
        if hearing.cancel():
            return working.result()
        working.cancel()
        await asyncio.gather(working, return_exceptions=True)
        raise Error(INTERRUPTED, f"interrupted by {hearing.result().name}")

    async def pass_on(self, child: asyncio.subprocess.Process) -> None:
        while True:
            number = await self.received.get()
            # A terminal sends Ctrl-C to the command itself, and a second one often means "do not clean up".
            if not (number in _FROM_KEYBOARD and _in_foreground()):
                with suppress(ProcessLookupError):
                    child.send_signal(number)


async def _await_grant(
    invocation: Invocation, me: Client, signals: _Signals, decision: Decision, wait_s: float
) -> Decision:
    try:
        decision = await signals.may_cut_short(await_verdict(invocation, me, decision, wait_s))
    except Error as error:
        if error.code != INTERRUPTED:
            raise
        try:
            await signals.may_cut_short(me.withdraw(decision.id))
            fate = "is withdrawn"
        except Error as refusal:
            fate = f"could not be withdrawn ({refusal})"
        raise Error(INTERRUPTED, f"{error}: nothing was run, and {short(decision.id)} {fate}") from None
    if decision.undecided:
        raise Error(
            Code.UNDECIDED,
            f"{short(decision.id)} is still {decision.state}, so nothing was run. Repeat this command to wait on,"
            f" or run `ayenay withdraw {short(decision.id)}`",
        )
    if decision.obstacle and not invocation.as_json:
        print_votes(decision.dissent, err=True)
        raise Error.of(decision.obstacle)
    require_grant(decision)
    return decision


async def _execute(argv: tuple[str, ...], signals: _Signals, keep_stdout_clear: bool) -> tuple[int, str]:
    """Raises only if the command did not start."""
    if not signals.received.empty():
        raise Error(INTERRUPTED, f"interrupted by {signals.received.get_nowait().name}: nothing was run")
    try:
        # Only descriptors that the caller opened for the command are inheritable.
        child = await asyncio.create_subprocess_exec(
            *argv, stdout=sys.stderr if keep_stdout_clear else None, close_fds=False
        )
    except OSError as error:
        raise Error(SYSTEM, f"{argv[0]} did not start: {error.strerror}") from None
    passing = asyncio.create_task(signals.pass_on(child))
    code = await child.wait()
    passing.cancel()
    return (code, f"exit status {code}") if code >= 0 else (128 - code, f"ended by signal {-code}")


def _in_foreground() -> bool:
    try:
        with Path("/dev/tty").open() as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


async def _report(
    me: Client, signals: _Signals, decision: Decision, outcome: Literal["succeeded", "failed"], detail: str
) -> None:
    """Never raises: the command may have run, and its code must not be taken for "not started"."""
    # The Ctrl-C that ended the command must not also end the report of that.
    while not signals.received.empty():
        signals.received.get_nowait()
    try:
        await signals.may_cut_short(me.outcome(decision.id, outcome, detail=detail))
    except Error as error:
        say(f"warning: the outcome of {short(decision.id)} may not be on record: {error}", err=True, fg="yellow")


async def _print_as_it_stands(me: Client, decision: Decision) -> None:
    """Never raises, for the same reason."""
    with suppress(Error):
        decision = await me.decision(decision.id)
    with suppress(OSError):
        print_json(decision)
