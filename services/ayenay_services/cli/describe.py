"""Decisions and ballots, for people."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import click

from ayenay.client.ballots import Ballot
from ayenay.core.durations import format_duration
from ayenay.core.names import TRIGGER
from ayenay.core.wording import demands
from ayenay.wire.quorum import Decision, VoteView
from ayenay.wire.words import Audit, Execution, Purpose, State
from ayenay_services.cli.terminal import coloured, json_text, print_fields, print_quoted, safe, say

Fields = Iterator[tuple[str, str | None]]

_QUESTIONS = {
    Purpose.VOTE: "",
    Purpose.OVERRIDE: "the vote failed, and yours overrides it",
    Purpose.RATIFICATION: "went ahead without its votes ({execution}); approve to ratify, reject to undo",
    Purpose.SETTLEMENT: "went ahead without its votes ({execution}); the council gave no answer, and yours decides",
}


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
    review = f"; ratification {coloured(decision.ratification)}" if decision.ratification else ""
    _print_heading(decision.id, decision.action, ", ".join(map(coloured, words)) + review)
    print_fields([*_request(decision), *_progress(decision), *_exceptions(decision)])
    print_votes(decision.votes)
    if decision.state in (State.PENDING, State.ESCALATED):
        say("Votes stay sealed until the round closes.", indent=2, dim=True)


def print_ballot(ballot: Ballot) -> None:
    _print_heading(ballot.id, ballot.action, _QUESTIONS[ballot.purpose].format(execution=ballot.execution))
    rule = f"{ballot.rule.threshold} of {ballot.rule.council}; class {ballot.rule.class_}"
    print_fields([*_request(ballot), ("rule", rule), ("closes", when(ballot.deadline) if ballot.deadline else None)])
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
    yield "asked by", "ayenay itself, automatically" if asked.proposer == TRIGGER else asked.proposer
    yield "because", asked.rationale
    yield "undo", f"{asked.undo.action} {json_text(asked.undo.args)}" if asked.undo else None
    yield "facts", json_text(asked.facts) if asked.facts else None


def _progress(decision: Decision) -> Fields:
    yield "opened", f"{decision.opened_at:%Y-%m-%d %H:%M:%S} UTC, {when(decision.opened_at)}"
    yield "needs", demands(decision.rule, decision.roster)
    yield "verdict", decision.why
    yield "waiting on", ", ".join(decision.waiting_on or ())
    unspent = decision.state in (State.APPROVED, State.PROVISIONAL) and decision.execution is Execution.UNCLAIMED
    if decision.due_at and not (unspent and decision.automatic):
        what = (
            "closes"
            if decision.undecided
            else "grant ends"
            if unspent
            else "undo ends"
            if decision.undo_state
            else "lease ends"
        )
        yield what, when(decision.due_at)
    if decision.obstacle and unspent and not decision.automatic:
        yield "blocked", decision.obstacle.message
    if decision.execution is Execution.UNKNOWN:
        yield "to settle", f"find out if it ran, then `ayenay outcome {short(decision.id)} succeeded|failed`"
    yield "outcome", decision.outcome_detail
    yield "erased", ", ".join(decision.erased)


def _exceptions(decision: Decision) -> Fields:
    audit = decision.audit
    if audit.result is not Audit.PROCEEDED or not audit.quorum:
        reachable = ", ".join(audit.reachable) or "nobody"
        yield (
            "quorum",
            f"{audit.result}; {'there' if audit.quorum else 'absent'} when it opened, with {reachable} reachable",
        )
    yield "revision", decision.revision
    if decision.self_review is not None:
        answers = [
            f"{name}: {json_text(answer)}" for name, answer in decision.self_review.items() if answer is not None
        ]
        yield "self-review", ", ".join(answers) or "no facts were declared"
    yield "glass broken", decision.break_glass_reason
    yield "could not judge", ", ".join(f"{member} ({cause})" for member, cause in decision.failures.items())
    if decision.ratification_basis:
        names = f": {', '.join(decision.ratifiers)}" if decision.ratifiers else ""
        yield "on review", f"{decision.ratification} by {decision.ratification_basis}{names}"
    yield "its undo", ": ".join(filter(None, [decision.undo_state, decision.undo_detail]))
