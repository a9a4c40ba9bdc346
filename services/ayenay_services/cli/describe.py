"""Decisions and ballots, for people."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import click

from ayenay.client.ballots import Ballot
from ayenay.core.durations import format_duration
from ayenay.core.names import TRIGGER
from ayenay.core.procedures.proposal import DELIBERATED
from ayenay.core.procedures.tally import share_in_words
from ayenay.core.wording import demands, proof_in_words, sums_in_words, ungated_in_words
from ayenay.wire.quorum import Decision, VoteView
from ayenay.wire.roster import Ungated
from ayenay.wire.words import Audit, Choice, Execution, Purpose, State
from ayenay_services.cli.terminal import coloured, json_text, print_fields, print_quoted, safe, say

Fields = Iterator[tuple[str, str | None]]

_QUESTIONS = {
    Purpose.VOTE: "",
    Purpose.OVERRIDE: "the vote failed, and yours overrides it",
    Purpose.RATIFICATION: "went ahead without its votes ({execution}); approve to ratify, reject to undo",
    Purpose.SETTLEMENT: "went ahead without its votes ({execution}); the council gave no answer, and yours decides",
    Purpose.LAZY: "will be approved unless somebody objects",
    Purpose.APPEAL: "under appeal; vote on it anew",
    Purpose.COMMITTEE: "under appeal to the committee; approve or reject the action itself",
    Purpose.FULL_APPEAL: "under appeal to the council and the committee; vote on it anew",
    Purpose.SHADOW: "in shadow mode; your vote is recorded, and binds nothing",
    Purpose.SCORE: "has run ({execution}); was it right to do? Your vote scores it, and undoes nothing",
    Purpose.REVISIT: "its review date has come; would you approve it today? This binds nothing",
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
    print_fields([*_request(decision), *_progress(decision), *_exceptions(decision), *_deliberation(decision)])
    print_votes(decision.votes)
    if decision.proof:
        # One round has no room for engagement or a change of mind.
        parts = proof_in_words(decision.proof)
        print_fields(parts if decision.rule.rounds > 1 else parts[::3])
    if decision.state in (State.PENDING, State.ESCALATED):
        say("Votes stay sealed until the round closes.", indent=2, dim=True)


def print_ballot(ballot: Ballot) -> None:
    _print_heading(ballot.id, ballot.action, _QUESTIONS[ballot.purpose].format(execution=ballot.execution))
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
        marks += ["in shadow mode, not counted"] if vote.shadow else ["late, not counted"] * vote.late
        marks += [f"confidence {vote.confidence}"] * (vote.confidence is not None)
        marks += [safe(vote.judged_by.model)] if vote.judged_by else []
        marks += [f"to be reviewed on {vote.review_at:%Y-%m-%d}"] if vote.review_at else []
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
    yield "asked by", "ayenay itself, automatically" if asked.proposer == TRIGGER else asked.proposer
    yield "amends", asked.amends and short(asked.amends)
    yield "cites", "\n".join(f"`ayenay consultation {short(id)}`" for id in asked.cites)
    yield "because", asked.rationale
    yield "undo", f"{asked.undo.action} {json_text(asked.undo.args)}" if asked.undo else None
    yield "facts", json_text(asked.facts) if asked.facts else None


def _progress(decision: Decision) -> Fields:
    yield "opened", f"{decision.opened_at:%Y-%m-%d %H:%M:%S} UTC, {when(decision.opened_at)}"
    yield "needs", demands(decision.rule, decision.roster)
    yield "mode", decision.rule.consensus_mode
    yield "verdict", decision.why
    for each in decision.weighed:
        yield (
            f"weights, round {each.round}" if len(decision.weighed) > 1 else "weights",
            sums_in_words(decision.rule, each),
        )
    yield "waiting on", ", ".join(decision.waiting_on or ())
    unspent = decision.state in (State.APPROVED, State.PROVISIONAL) and decision.execution is Execution.UNCLAIMED
    if decision.due_at and not (unspent and decision.automatic):
        what = (
            "closes"
            if decision.undecided or (decision.forum and decision.execution is Execution.UNCLAIMED)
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


def _deliberation(decision: Decision) -> Fields:
    yield "objected to in", ", ".join(map(short, decision.objected_to))
    yield "amended by", decision.amended_by and short(decision.amended_by)
    invited = any(vote.vote is Choice.REQUEST_CHANGES for vote in decision.dissent)
    if invited and not decision.amended_by and decision.execution is Execution.UNCLAIMED:
        yield "to amend", f"`ayenay propose {decision.action} --amends {short(decision.id)} --args ...`"
    yield from ((f"{appeal.by} appeals", appeal.grounds) for appeal in decision.appeals)
    yield "appeal", "being heard" if decision.forum else decision.appeal_result
    if decision.rule.acts_first:
        yield "score", decision.advice or ("being voted on" if decision.round > 1 else None)
    else:
        yield "advice", decision.advice and f"a vote that binds nothing would have left it {decision.advice}"
