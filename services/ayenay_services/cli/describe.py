"""Decisions and ballots, for people."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import click

from ayenay.client.ballots import Ballot
from ayenay.core.durations import format_duration
from ayenay.core.wording import demands
from ayenay.wire.quorum import Decision, VoteView
from ayenay.wire.words import Execution, Purpose, State
from ayenay_services.cli.terminal import coloured, json_text, print_fields, print_quoted, safe, say

Fields = Iterator[tuple[str, str | None]]


def short(id: str) -> str:
    return id[:8]


def when(moment: datetime) -> str:
    seconds = round((moment - datetime.now(UTC)).total_seconds())
    return f"in {format_duration(seconds)}" if seconds > 0 else f"{format_duration(-seconds)} ago"


def command_line(args: Any) -> str | None:
    """The shell's spelling of `argv`, if these are the arguments that `ayenay run` makes and no others."""
    if not (isinstance(args, dict) and args.keys() == {"argv", "cwd", "host"} and isinstance(args["argv"], list)):
        return None
    words = [*args["argv"], args["cwd"], args["host"]]
    # With an escape in it, a word could be read in two ways. JSON has one reading.
    if not args["argv"] or not all(isinstance(word, str) and safe(word) == word for word in words):
        return None
    return shlex.join(args["argv"])


def print_decision(decision: Decision) -> None:
    words = [decision.state, *([] if decision.execution is Execution.UNCLAIMED else [decision.execution])]
    _print_heading(decision.id, decision.action, ", ".join(map(coloured, words)))
    print_fields([*_request(decision), *_progress(decision)])
    print_votes(decision.votes)
    if decision.undecided:
        say("Votes stay sealed until the round closes.", indent=2, dim=True)


def print_ballot(ballot: Ballot) -> None:
    overriding = ballot.purpose is Purpose.OVERRIDE
    _print_heading(ballot.id, ballot.action, "the vote failed, and yours overrides it" if overriding else "")
    rule = f"{ballot.rule.threshold} of {ballot.rule.council}; class {ballot.rule.class_}"
    print_fields([*_request(ballot), ("rule", rule), ("closes", when(ballot.deadline))])
    print_votes(ballot.earlier)


def print_votes(votes: list[VoteView], err: bool = False) -> None:
    rounds = len({vote.round for vote in votes})
    for vote in votes:
        marks = [f"round {vote.round}"] * (rounds > 1) + ["late, not counted"] * vote.late
        marks += [f"confidence {vote.confidence}"] * (vote.confidence is not None)
        click.echo(f"  {coloured(vote.vote)} by {vote.member}" + (f" ({'; '.join(marks)})" if marks else ""), err=err)
        if vote.reason:
            print_quoted(vote.reason, indent=4, err=err)


def _print_heading(id: str, action: str, remark: str) -> None:
    click.echo(f"{click.style(short(id), bold=True)}  {click.style(action, bold=True)}  {remark}".rstrip())


def _request(asked: Decision | Ballot) -> Fields:
    if line := command_line(asked.args):
        yield from (("runs", line), ("in", asked.args["cwd"]), ("on", asked.args["host"]))
    elif asked.args is None:
        yield "args", "(withheld: you have no part in this decision)" if getattr(asked, "withheld", False) else None
    else:
        yield "args", json_text(asked.args)
    yield "asked by", asked.proposer
    yield "because", asked.rationale
    yield "undo", f"{asked.undo.action} {json_text(asked.undo.args)}" if asked.undo else None
    yield "facts", json_text(asked.facts) if asked.facts else None


def _progress(decision: Decision) -> Fields:
    yield "opened", f"{decision.opened_at:%Y-%m-%d %H:%M:%S} UTC, {when(decision.opened_at)}"
    yield "needs", demands(decision.rule, decision.roster)
    yield "verdict", decision.why
    yield "waiting on", ", ".join(decision.waiting_on or ())
    if decision.due_at:
        what = (
            "closes"
            if decision.undecided
            else "grant ends"
            if decision.execution is Execution.UNCLAIMED
            else "lease ends"
        )
        yield what, when(decision.due_at)
    if decision.obstacle and decision.state is State.APPROVED and decision.execution is Execution.UNCLAIMED:
        yield "blocked", decision.obstacle.message
    if decision.execution is Execution.UNKNOWN:
        yield "to settle", f"find out if it ran, then `ayenay outcome {short(decision.id)} succeeded|failed`"
    yield "outcome", decision.outcome_detail
    yield "erased", ", ".join(decision.erased)
