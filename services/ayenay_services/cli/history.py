"""`show` and `log`."""

from datetime import UTC, datetime, timedelta
from typing import Any

import click

from ayenay.wire.quorum import Decision
from ayenay.wire.words import Audit, Execution, State
from ayenay_services.cli.describe import command_line, print_decision, short, when
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.terminal import json_text, print_table, say

_SUMMARY_CHARACTERS = 48


@command()
@click.argument("id")
@click.option("--wait", type=duration, default="0s", help="How long to wait for a verdict first.")
async def show(invocation: Invocation, id: str, wait: float) -> None:
    """Show decision ID, dissent first. Any start of an id will do, if it names one decision."""
    async with invocation.connect() as me:
        invocation.emit(await me.decision(id, wait=wait), print_decision)


@command()
@click.option("--state", type=click.Choice([each.value for each in State]))
@click.option("--execution", type=click.Choice([each.value for each in Execution]))
@click.option("--audit", type=click.Choice([each.value for each in Audit]), help="What quorum, or its lack, did.")
@click.option("--action", metavar="GLOB", help="Such as 'db.*'.")
@click.option("--proposer", metavar="NAME")
@click.option("--council", metavar="NAME")
@click.option("--dissent", is_flag=True, help="Only those with a vote that did not approve.")
@click.option("--dissenter", metavar="NAME", help="The same, by this member.")
@click.option("--to-revisit", is_flag=True, help="Only those with a review date to come.")
@click.option("--since", type=duration, help="Only those opened this recently, such as 2h.")
@click.option("--limit", "-n", type=click.IntRange(1), default=20, show_default=True)
async def log(invocation: Invocation, since: float | None, dissent: bool, **filters: Any) -> None:
    """List decisions, newest first."""
    start = None if since is None else datetime.now(UTC) - timedelta(seconds=since)
    if dissent and filters["dissenter"] is None:
        filters["dissenter"] = "*"
    async with invocation.connect() as me:
        invocation.emit(await me.log(since=start, **filters), _print_log)


def _print_log(decisions: list[Decision]) -> None:
    if not decisions:
        say("No decision matches.", dim=True)
        return
    print_table(
        [
            "id",
            "opened",
            "proposer",
            "action",
            "state",
            "execution",
            "ratification",
            "quorum",
            "dissent",
            "review",
            "args",
        ],
        (
            [
                short(each.id),
                when(each.opened_at),
                each.proposer,
                each.action,
                each.state,
                "" if each.execution is Execution.UNCLAIMED else each.execution,
                each.ratification or "",
                _audit(each),
                ", ".join(dict.fromkeys(filter(None, (vote.member for vote in each.dissent)))),
                min((f"{vote.review_at:%Y-%m-%d}" for vote in each.votes if vote.review_at), default=""),
                _summary(each.args),
            ]
            for each in decisions
        ),
    )


def _audit(decision: Decision) -> str:
    """Empty for the usual case, in which all were reachable."""
    audit, members = decision.audit, decision.roster.members
    usual = audit.result is Audit.PROCEEDED and len(audit.reachable) == len(members)
    return "" if usual else f"{audit.result} ({len(audit.reachable)} of {len(members)} reachable)"


def _summary(args: Any) -> str:
    text = "" if args is None else command_line(args) or json_text(args)
    return text if len(text) <= _SUMMARY_CHARACTERS else text[: _SUMMARY_CHARACTERS - 1] + "…"
