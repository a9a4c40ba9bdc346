"""Decisions and ballots, for people."""

from collections.abc import Sequence
from datetime import UTC, datetime

import click

from ayenay.client.ballots import Ballot
from ayenay.core import describing
from ayenay.core.describing import Fields
from ayenay.core.describing import command_line as command_line
from ayenay.core.describing import short as short
from ayenay.core.durations import format_duration
from ayenay.core.procedures.proposal import DELIBERATED
from ayenay.core.procedures.tally import share_in_words
from ayenay.core.wording import demands, ungated_in_words
from ayenay.wire.quorum import Decision, VoteView
from ayenay.wire.roster import Ungated
from ayenay.wire.words import Choice, Execution, State
from ayenay_services.cli.terminal import coloured, json_text, print_fields, print_quoted, safe, say


def when(moment: datetime) -> str:
    seconds = round((moment - datetime.now(UTC)).total_seconds())
    return f"in {format_duration(seconds)}" if seconds > 0 else f"{format_duration(-seconds)} ago"


def print_decision(decision: Decision) -> None:
    words = [decision.state, *([] if decision.execution is Execution.UNCLAIMED else [decision.execution])]
    review = f"; ratification {coloured(decision.ratification)}" if decision.ratification else ""
    _print_heading(decision.id, decision.action, ", ".join(map(coloured, words)) + review)
    print_fields(
        [*_request(decision), *_progress(decision), *describing.exceptions(decision), *_deliberation(decision)]
    )
    print_votes(decision.votes)
    print_fields(describing.proof(decision))
    if decision.state in (State.PENDING, State.ESCALATED):
        say(describing.SEALED, indent=2, dim=True)


def print_ballot(ballot: Ballot) -> None:
    _print_heading(ballot.id, ballot.action, describing.question(ballot.purpose, ballot.execution))
    share = f"{share_in_words(ballot.rule)} in" if ballot.rule.weighted else f"{ballot.rule.threshold} of"
    rule = f"{share} {ballot.rule.council}; class {ballot.rule.class_}; {ballot.rule.consensus_mode}"
    rounds = ballot.rule.rounds if ballot.purpose in DELIBERATED else 1
    step = f"{ballot.step} of up to {rounds}" if rounds > 1 else None
    fields = [("rule", rule), ("round", step), ("closes", when(ballot.deadline) if ballot.deadline else None)]
    fields.append(("outcome", ballot.outcome_detail))
    print_fields([*_request(ballot), *fields, *((f"{each.by} appeals", each.grounds) for each in ballot.grounds)])
    for objection in ballot.objections:
        say(f"Said of {short(objection.proposal)}, which was {objection.state}:", indent=2, fg="yellow")
        print_votes([objection.vote])
    print_votes(ballot.earlier, points=ballot.step > 1)


def print_votes(votes: list[VoteView], err: bool = False, points: bool = False) -> None:
    rounds, points = len({vote.round for vote in votes}), points or any(vote.replies for vote in votes)
    for vote in votes:
        marks = [f"round {vote.round}"] * (rounds > 1) + [f"point {vote.point}"] * bool(points and vote.point)
        marks += map(safe, describing.marks(vote))
        name = vote.member or "a member"
        click.echo(f"  {coloured(vote.vote)} by {name}" + (f" ({'; '.join(marks)})" if marks else ""), err=err)
        said = {"position:": vote.position} | {f"to point {point}:": text for point, text in vote.replies.items()}
        if vote.reason:
            print_quoted(vote.reason, indent=4, err=err)
        for label, text in said.items():
            if text:
                say(label, indent=4, err=err, dim=True)
                print_quoted(text, indent=6, err=err)


def print_ungated(rules: Sequence[Ungated]) -> None:
    for heading, read_only in (("No real gate:", False), ("No real gate, but read-only:", True)):
        if lines := ungated_in_words(rules, read_only):
            say(heading, fg=None if read_only else "yellow")
            for line in lines:
                say(line, indent=2)


def _print_heading(id: str, action: str, remark: str) -> None:
    click.echo(f"{click.style(short(id), bold=True)}  {click.style(action, bold=True)}  {remark}".rstrip())


def _request(asked: Decision | Ballot) -> Fields:
    if line := command_line(asked.args):
        yield from (("runs", line), ("in", asked.args["cwd"]), ("on", asked.args["host"]))
    elif asked.args is None:
        yield "args", "(withheld: you have no part in this decision)" if getattr(asked, "withheld", False) else None
    else:
        yield "args", json_text(asked.args)
    yield "asked by", describing.asker(asked.proposer)
    yield "amends", asked.amends and short(asked.amends)
    yield "cites", "\n".join(f"`ayenay consultation {short(id)}`" for id in asked.cites)
    yield "because", asked.rationale
    yield "undo", f"{asked.undo.action} {json_text(asked.undo.args)}" if asked.undo else None
    yield "facts", json_text(asked.facts) if asked.facts else None


def _progress(decision: Decision) -> Fields:
    yield "opened", f"{decision.opened_at:%Y-%m-%d %H:%M:%S} UTC, {when(decision.opened_at)}"
    yield "needs", demands(decision.rule, decision.roster)
    yield from describing.verdict(decision)
    yield "waiting on", ", ".join(decision.waiting_on or ())
    if decision.due_at and (what := describing.what_is_due(decision)):
        yield what, when(decision.due_at)
    yield "blocked", describing.blocked(decision)
    if decision.execution is Execution.UNKNOWN:
        yield "to settle", f"find out if it ran, then `ayenay outcome {short(decision.id)} succeeded|failed`"
    yield "outcome", decision.outcome_detail
    yield "erased", ", ".join(decision.erased)


def _deliberation(decision: Decision) -> Fields:
    yield "objected to in", ", ".join(map(short, decision.objected_to))
    yield "amended by", decision.amended_by and short(decision.amended_by)
    invited = any(vote.vote is Choice.REQUEST_CHANGES for vote in decision.dissent)
    if invited and not decision.amended_by and decision.execution is Execution.UNCLAIMED:
        yield "to amend", f"`ayenay propose {decision.action} --amends {short(decision.id)} --args ...`"
    yield from ((f"{appeal.by} appeals", appeal.grounds) for appeal in decision.appeals)
    yield from describing.second_looks(decision)
