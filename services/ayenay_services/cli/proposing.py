"""`propose`, `claim`, `outcome` and `withdraw`."""

from collections.abc import Callable
from typing import Any, Literal

import click

from ayenay.client.client import Client
from ayenay.core.wording import demands
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import Decision, Standing
from ayenay.wire.words import State
from ayenay_services.cli.describe import print_decision, short
from ayenay_services.cli.invocation import Invocation, command, duration, json_object
from ayenay_services.cli.terminal import print_json, say

EXIT_REJECTED, EXIT_UNDECIDED, EXIT_OVER, EXIT_UNAVAILABLE = 3, 4, 5, 6


def proposal_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--facts", metavar="JSON", help="Facts that you declare about the action."),
        click.option("--undo", metavar="JSON", help='How to undo it: {"action": "...", "args": {...}}.'),
        click.option("--rationale", help="Why, for the voters."),
        click.option("--amends", metavar="ID", help="An earlier proposal of yours, which this one replaces."),
        click.option("--cite", "cites", metavar="ID", multiple=True, help="A consultation for the voters to read."),
        click.option("--key", help="Your name for this request. Repeating it finds the same decision."),
    ):
        function = option(function)
    return function


def proposal_details(
    key: str | None,
    rationale: str | None,
    undo: str | None,
    facts: str | None,
    amends: str | None,
    cites: tuple[str, ...],
) -> dict[str, Any]:
    """The keyword arguments of `Client.propose`, from `proposal_options`."""
    details = {
        "key": key,
        "rationale": rationale,
        "amends": amends,
        "cites": cites,
        "facts": json_object("--facts", facts),
    }
    reverse = json_object("--undo", undo)
    if reverse is None:
        return details
    if isinstance(reverse.get("action"), str) and reverse.keys() <= {"action", "args"}:
        return details | {"undo": (reverse["action"], reverse.get("args", {}))}
    raise Error(Code.MALFORMED, '--undo: must look like {"action": "db.migrate", "args": {"revision": "a0"}}')


async def await_verdict(invocation: Invocation, me: Client, decision: Decision, wait_s: float) -> Decision:
    if not (decision.undecided and wait_s):
        return decision
    invocation.note(f"{short(decision.id)} waits for {demands(decision.rule, decision.roster)}.")
    invocation.note(f"Voters answer with `ayenay vote {short(decision.id)} approve|reject`.")
    return await me.decision(decision.id, wait=wait_s)


async def report(invocation: Invocation, me: Client, standing: Standing, headline: str) -> None:
    """After a command on a decision: one line for people, and the whole decision as JSON."""
    if not invocation.as_json:
        say(headline)
        return
    try:
        print_json(await me.decision(standing.id))
    except Error:
        # The command itself has committed, and must not look failed.
        print_json(standing)


@command(exit_code=lambda error: EXIT_UNAVAILABLE if error.passing else 1)
@click.argument("action")
@click.option("--args", metavar="JSON", help="The action's exact arguments, or @FILE.")
@click.option("--wait", type=duration, default="0s", help="How long to wait for the verdict, such as 30s.")
@proposal_options
async def propose(invocation: Invocation, action: str, args: str | None, wait: float, **details: Any) -> int:
    """Ask to take ACTION.

    Exits 0 for a grant that can be claimed, 3 when rejected, 4 while undecided, 5 when expired, withdrawn
    or spent, and 6 when ayenay is unavailable.
    """
    arguments, options = json_object("--args", args), proposal_details(**details)
    async with invocation.connect() as me:
        decision = await await_verdict(invocation, me, await me.propose(action, arguments, **options), wait)
    invocation.emit(decision, print_decision)
    if decision.claimable:
        return 0
    return EXIT_UNDECIDED if decision.undecided else EXIT_REJECTED if decision.state is State.REJECTED else EXIT_OVER


@command()
@click.argument("id")
@click.option("--args", metavar="JSON", default="{}", help="The arguments that you are about to use, or @FILE.")
@click.option("--lease", type=duration, default="10m", show_default=True, help="When to expect the outcome by.")
async def claim(invocation: Invocation, id: str, args: str, lease: float) -> None:
    """Take the grant of decision ID. Act only if this succeeds; it succeeds once."""
    arguments = json_object("--args", args) or {}
    async with invocation.connect() as me:
        standing = await me.claim(id, arguments, lease=lease)
        headline = f"Claimed. Act now, then run `ayenay outcome {short(standing.id)} succeeded|failed`."
        await report(invocation, me, standing, headline)


@command()
@click.argument("id")
@click.argument("result", type=click.Choice(["succeeded", "failed"]))
@click.option("--detail", help="What happened.")
async def outcome(invocation: Invocation, id: str, result: Literal["succeeded", "failed"], detail: str | None) -> None:
    """Report how the claimed action ID ended. A person may also settle one that is unknown."""
    async with invocation.connect() as me:
        standing = await me.outcome(id, result, detail=detail, timeout=10)
        await report(invocation, me, standing, f"{short(standing.id)} is on record as {standing.execution}.")


@command()
@click.argument("id")
async def withdraw(invocation: Invocation, id: str) -> None:
    """Take back proposal ID, or its grant if that is unused."""
    async with invocation.connect() as me:
        standing = await me.withdraw(id)
        await report(invocation, me, standing, f"{short(standing.id)} is withdrawn.")
