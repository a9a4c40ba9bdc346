"""Before a tool call: propose, wait and claim. After it: report. What only a vote or a denial needs loads then."""

import asyncio
import os
import signal
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ayenay.client.home import Home, locate
from ayenay.client.link import Link
from ayenay.client.proposing import Args, Proposing
from ayenay.core.durations import parse_duration
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision
from ayenay.wire.words import State
from ayenay_services.cli.hook import claims, process
from ayenay_services.cli.hook.calls import Call, Event, Finished, action_of, arguments, read_event
from ayenay_services.cli.hook.claims import AGENT, Awaited, Claimed, Claims

# Nothing renews it, and it must outlast the user's own prompt and the tool. An outcome is taken after it too.
LEASE_S = 3600
_REQUEST_S = 4
# An escalation is not pushed.
_LOOK_EVERY_S = 0.5


def handle(name: str, data: bytes, member: str | None) -> None:
    try:
        if name == process.BEFORE:
            asyncio.run(_ask(read_event(data, Call), member))
        elif name in (process.SUCCEEDED, process.FAILED):
            asyncio.run(_report(_finished(name, read_event(data, Finished)), member))
        else:
            asyncio.run(_report(_left_over(name, read_event(data, Event)), member))
    except (Error, OSError, msgspec.DecodeError) as error:
        from ayenay_services.cli.hook.denials import of_a_fault

        raise of_a_fault(name, error) from None


async def _ask(call: Call, member: str | None) -> None:
    wait_s = _wait_s()
    signal.setitimer(signal.ITIMER_REAL, wait_s + process.MARGIN_S)
    give_up_at = time.monotonic() + wait_s
    action, args = action_of(call.tool_name), arguments(call)
    awaited, same = Awaited(Home(), call.session_id), (action, args)
    async with _connected(member) as me:
        file = Claims(Home(), call.session_id).file(call.tool_use_id)
        decision = await _rejected(me, awaited.find(same)) or await me.propose(action, args)
        while True:
            decision, trouble = await _wait(me, decision, give_up_at)
            if decision.undecided:
                awaited.keep(same, decision.id)
            else:
                awaited.forget(same)
            if await _claim(me, decision, args, trouble):
                return claims.write(file, Claimed(decision.id, by_subagent=call.agent_id is not None))
            # Its twin is running, or was refused at the user's prompt. This call needs a verdict of its own.
            decision = await me.propose(action, args, facts={"repeats": decision.id})


async def _rejected(me: Proposing, id: str | None) -> Decision | None:
    """The user mostly votes between two tries. Their refusal must reach the model, and not start a new review."""
    try:
        decision = await me.decision(id) if id else None
    except Error as error:
        # The stack was started afresh.
        if error.code != Code.NOT_FOUND:
            raise
        return None
    return decision if decision and decision.state is State.REJECTED else None


async def _wait(me: Proposing, decision: Decision, give_up_at: float) -> tuple[Decision, str | None]:
    """With why the reviewer cannot judge it, if it cannot."""
    if not decision.undecided:
        return decision, None
    from ayenay_services.cli.hook.reviewer import revive

    trouble = revive(Home(), decision.roster.members)
    return await _verdict(me, decision, 0 if trouble and decision.state is State.PENDING else give_up_at), trouble


async def _claim(me: Proposing, decision: Decision, args: Args, trouble: str | None) -> bool:
    """False if another call has taken the grant."""
    if decision.obstacle and decision.obstacle.code != Code.ALREADY_CLAIMED:
        from ayenay_services.cli.hook.denials import of_a_decision

        raise of_a_decision(decision, trouble)
    try:
        await me.claim(decision.id, args, lease=LEASE_S)
    except Error as error:
        if error.code != Code.ALREADY_CLAIMED:
            raise
        return False
    return True


async def _verdict(me: Proposing, decision: Decision, give_up_at: float) -> Decision:
    """Returns as soon as it passes to a person, who learns of that only from our answer. A retry waits for them."""
    found_in = decision.state
    while decision.state is found_in and (left_s := give_up_at - time.monotonic()) > 0:
        decision = await me.decision(decision.id, wait=min(left_s, _LOOK_EVERY_S))
    return decision


def _finished(name: str, event: Finished) -> dict[Path, Claimed]:
    """The result is written down first, so that the end of the turn can report it if we cannot."""
    file = Claims(Home(), event.session_id).file(event.tool_use_id)
    if (claimed := claims.read(file)) is None:
        return {}
    if name == process.SUCCEEDED:
        claimed = replace(claimed, outcome="succeeded", detail=None)
    else:
        claimed = replace(claimed, detail="it was interrupted" if event.is_interrupt else "the tool gave an error")
    claims.write(file, claimed)
    return {file: claimed}


def _left_over(name: str, event: Event) -> dict[Path, Claimed]:
    """A call that the user refuses has no event of its own. A subagent may work on after the turn."""
    if name == process.SESSION_ENDED:
        Awaited(Home(), event.session_id).clear()
    found = {file: claims.read(file) for file in Claims(Home(), event.session_id).files()}
    return {
        file: each for file, each in found.items() if each and (name == process.SESSION_ENDED or not each.by_subagent)
    }


async def _report(due: dict[Path, Claimed], member: str | None) -> None:
    if not due:
        return
    async with _connected(member) as me:
        for file, claimed in due.items():
            try:
                await me.outcome(claimed.decision, claimed.outcome, detail=claimed.detail, timeout=_REQUEST_S)
            except Error as error:
                # A person has settled it, or the stack was started afresh.
                if error.code not in (Code.CONFLICT, Code.NOT_FOUND):
                    raise
            file.unlink(missing_ok=True)


@asynccontextmanager
async def _connected(member: str | None) -> AsyncIterator[Proposing]:
    named = member is not None or os.environ.get("AYENAY_CREDS")
    me = await Proposing(Link(*locate(None, None, member if named else AGENT), _REQUEST_S)).open()
    try:
        # The installer has checked its own member. Other credentials may be what the user's shell holds for the user.
        if named:
            from ayenay.integrations.naming import require_agent

            await require_agent(me.link, "give the hook an agent's credentials")
        yield me
    finally:
        await me.close()


def _wait_s() -> float:
    text = os.environ.get(process.WAIT_VARIABLE)
    try:
        return parse_duration(text) if text else process.WAIT_S
    except ValueError as error:
        raise Error(Code.BAD_SETTINGS, f"{process.WAIT_VARIABLE}: {error}") from None
