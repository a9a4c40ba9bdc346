"""What people do about an outage: `ratify`, `break-glass`, `freeze`, `degrade`, `extend`, `undo` and `signal`."""

from typing import Any, Literal

import click

from ayenay.core.durations import format_duration
from ayenay.wire.words import Purpose
from ayenay_services.cli.describe import print_decision, short, when
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.proposing import report
from ayenay_services.cli.terminal import say
from ayenay_services.cli.voting import print_inbox

_note = click.option("--reason", "note", help="One line, which stays in the ledger for good.")


@command()
@click.argument("id", required=False)
@click.option("--reject", is_flag=True, help="Reject it, so that it is undone.")
@click.option("--reason")
async def ratify(invocation: Invocation, id: str | None, reject: bool, reason: str | None) -> None:
    """Vote on decision ID, which went ahead without its votes. With no ID, list those that wait for you."""
    if id is None and (reject or reason):
        raise click.UsageError("name the decision to vote on")
    async with invocation.connect() as me:
        if id is None:
            reviews = (Purpose.RATIFICATION, Purpose.SETTLEMENT)
            invocation.emit([ballot for ballot in await me.inbox() if ballot.purpose in reviews], print_inbox)
            return
        standing = await me.ratify(id, reject=reject, reason=reason)
        headline = (
            f"{me.name} voted to {'reject' if reject else 'ratify'}. Its ratification is {standing.ratification}."
        )
        await report(invocation, me, standing, headline)


@command(name="break-glass")
@click.argument("id")
@click.option("--reason", required=True, help="Why it cannot wait. The council will read this.")
async def break_glass(invocation: Invocation, id: str, reason: str) -> None:
    """Let proposal ID go ahead without its votes. For approvers; it is signed, and reviewed afterwards."""
    async with invocation.connect() as me:
        standing = await me.break_glass(id, reason)
        invocation.emit(await me.decision(standing.id), print_decision)


@command()
@click.argument("pattern")
@click.option("--for", "seconds", type=duration, default="1h", show_default=True)
@click.option("--lift", is_flag=True, help="End the freeze of this very pattern.")
@_note
async def freeze(invocation: Invocation, pattern: str, seconds: float, lift: bool, note: str | None) -> None:
    """Stop new proposals and unspent grants of the actions that fit PATTERN, such as 'db.*'. It takes no vote."""
    if not (seconds or lift):
        raise click.UsageError("--for must be above zero; --lift ends a freeze")
    async with invocation.connect() as me:
        frozen = await me.freeze(pattern, 0 if lift else seconds, note=note)
    invocation.emit(
        frozen, lambda _: say(f"{pattern} is frozen. That ends {when(frozen.until)}." if frozen.until else "Lifted.")
    )


@command()
@click.argument("council")
@_note
async def degrade(invocation: Invocation, council: str, note: str | None) -> None:
    """Put COUNCIL in degraded mode now, if it has lost quorum, without waiting out the policy's periods."""
    async with invocation.connect() as me:
        mode = await me.degrade(council, note=note)
    invocation.emit(mode, lambda _: say(f"{council} is degraded. Missing: {', '.join(mode.missing) or 'nobody'}."))


@command()
@click.argument("council")
@click.option("--decisions", type=click.IntRange(0), default=0, help="How many more, for each proposer.")
@click.option("--for", "seconds", type=duration, default="0s", help="How much longer.")
@_note
async def extend(invocation: Invocation, council: str, decisions: int, seconds: float, note: str | None) -> None:
    """Add to COUNCIL's provisional budget, for this episode. What it had deferred is looked at again."""
    if not (decisions or seconds):
        raise click.UsageError("give --decisions, --for or both")
    async with invocation.connect() as me:
        added = await me.extend_budget(council, decisions=decisions, seconds=seconds, note=note)
    total = f"{added.decisions} decisions and {format_duration(added.time_s)}"
    invocation.emit(added, lambda _: say(f"In all, {total} have been added to the budget of {council}."))


@command()
@click.argument("id")
@click.argument("result", type=click.Choice(["done", "failed", "impossible"]))
@click.option("--detail", help="What you did.")
async def undo(
    invocation: Invocation, id: str, result: Literal["done", "failed", "impossible"], detail: str | None
) -> None:
    """Record what became of the undo of ID, which its proposer did not do. This runs nothing."""
    async with invocation.connect() as me:
        standing = await me.settle_undo(id, result, detail=detail)
        await report(invocation, me, standing, f"The undo of {short(standing.id)} is on record as {result}.")


@command()
@click.argument("kind", type=click.Choice(["failure", "skill_gap", "cve", "release"]))
@click.argument("subject")
@click.option("--severity", type=click.Choice(["low", "medium", "high", "critical"], case_sensitive=False))
@click.option("--detail", help="For the voters.")
async def signal(invocation: Invocation, **signal: Any) -> None:
    """Report a failure of SUBJECT, a skill that is lacking, a CVE or an upstream release."""
    async with invocation.connect() as me:
        heard = await me.signal(**signal)
    invocation.emit(
        heard, lambda _: say(f"Noted: {heard.why}" + (f" ({short(heard.proposal)})." if heard.proposal else "."))
    )
