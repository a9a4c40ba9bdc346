"""`intent` and `intents`."""

import math
import time

import click

from ayenay.wire.intent import Finding, Intent, Phase, Ruling
from ayenay_services.cli.describe import short, when
from ayenay_services.cli.invocation import Invocation, command, duration, json_object
from ayenay_services.cli.terminal import coloured, json_text, print_fields, print_table, say

_EXITS = {Phase.SUCCEEDED: 0, Phase.FAILED: 1, Phase.REJECTED: 3}
_EXIT_UNFINISHED = 4
# A proposal that needs no vote has been taken up by then.
_HINT_AFTER_S = 1.0


class _Hints:
    """Says once for each proposal that it is waited for."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._due_at: dict[str, float] = {}

    def __call__(self, seen: Intent) -> None:
        for proposal in seen.proposals[-1:] if seen.state is Phase.VOTING else ():
            if time.monotonic() >= self._due_at.setdefault(proposal, time.monotonic() + _HINT_AFTER_S):
                self._due_at[proposal] = math.inf
                self._invocation.note(_how_to_vote(seen))


@command()
@click.argument("action")
@click.option("--args", metavar="JSON", help="The arguments, or @FILE.")
@click.option("--rationale", help="Why, for the voters.")
@click.option("--key", help="The same key finds the same intent again.")
@click.option("--timeout", type=duration, default="30s", show_default=True, help="For each member's task.")
@click.option("--wait", type=duration, help="How long to wait here. Default: until it ends or needs a person.")
async def intent(
    invocation: Invocation,
    action: str,
    args: str | None,
    rationale: str | None,
    key: str | None,
    timeout: float,
    wait: float | None,
) -> int:
    """Have a member of the pool perform ACTION, and others check it. Exits with 3 if rejected, 4 if unfinished."""
    given, wait_s = json_object("--args", args), math.inf if wait is None else wait
    async with invocation.connect() as me:
        seen = await me.intent(
            action, given, key=key, rationale=rationale, timeout=timeout, wait=wait_s, progress=_Hints(invocation)
        )
    invocation.emit(seen, _print_intent)
    return _EXITS.get(seen.state, _EXIT_UNFINISHED)


@command()
@click.argument("id", required=False)
@click.argument("ruling", type=click.Choice(["approve", "reject", "retry"]), required=False)
@click.argument("result", type=int, required=False)
@click.option("--wait", type=duration, default="0s", help="How long to wait for its end.")
@click.option("--waiting", is_flag=True, help="List only those that wait for you to settle them.")
async def intents(
    invocation: Invocation, id: str | None, ruling: Ruling | None, result: int | None, wait: float, waiting: bool
) -> None:
    """List intents, or show intent ID. If it is escalated: `approve RESULT`, `reject` all, or `retry`."""
    async with invocation.connect() as me:
        if id is None:
            invocation.emit(await me.intents(waiting=waiting), _print_list)
            return
        if ruling:
            await me.settle_intent(id, ruling, result=result)
        invocation.emit(await me.show_intent(id, wait=wait or (ruling in ("approve", "reject")) * 10), _print_intent)


def _print_list(listed: list[Intent]) -> None:
    if not listed:
        say("There is no intent to list.", dim=True)
        return
    rows = ([short(each.id), when(each.at), each.by, each.action, each.state, each.why or ""] for each in listed)
    print_table(["id", "submitted", "by", "action", "state", "why"], rows)


def _print_intent(seen: Intent) -> None:
    flag = click.style(", flagged", fg="red") if seen.flagged else ""
    click.echo(f"{click.style(f'{short(seen.id)}  {seen.action}', bold=True)}  {coloured(seen.state)}{flag}")
    print_fields(
        [
            ("args, as changed" if seen.modified else "args", None if seen.args is None else json_text(seen.args)),
            ("asked by", seen.by),
            ("proposals", ", ".join(map(short, seen.proposals))),
            ("why", seen.why),
            *(("failed", _in_words(each)) for each in seen.failures),
            ("arbiter", seen.advice),
        ]
    )
    for each in sorted(seen.results, key=lambda result: result.performers == seen.performers):
        taken = ", accepted" if each.performers == seen.performers else ""
        say(f"Result {each.number}, by {', '.join(each.performers)}: {each.check}{taken}", indent=2, bold=bool(taken))
        value = each.value if isinstance(each.value, str) else json_text(each.value)
        print_fields([*((finding.word, _in_words(finding)) for finding in each.findings), ("value", value)], indent=4)
    if seen.state is Phase.VOTING and seen.proposals:
        say(_how_to_vote(seen), dim=True)
    if seen.state is Phase.ESCALATED and "ayenay outcome" not in str(seen.why):
        say(f"An approver settles it with `ayenay intents {short(seen.id)} approve RESULT|reject|retry`.", dim=True)


def _how_to_vote(seen: Intent) -> str:
    id = short(seen.proposals[-1])
    return f"{short(seen.id)} waits for proposal {id}: `ayenay show {id}`, `ayenay vote {id} approve|reject`."


def _in_words(finding: Finding) -> str:
    return ": ".join(filter(None, (finding.member, finding.reason)))
