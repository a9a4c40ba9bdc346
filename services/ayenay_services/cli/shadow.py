"""`shadow`: what would have happened, had the rules and members on trial been binding."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import click
from msgspec import Struct
from msgspec.structs import replace

from ayenay.core.procedures.rounds import OBJECTIONS
from ayenay.core.procedures.tally import Result, contest_of
from ayenay.core.procedures.weighing import stated_weight
from ayenay.wire.quorum import Decision, VoteView
from ayenay.wire.words import Basis, Choice, State
from ayenay_services.cli.describe import print_decision, short
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.terminal import print_table, say


class Trial(Struct):
    """One shadow member's record. It `would_have_blocked` what would have failed with it on the roster."""

    votes: int = 0
    agreed: int = 0
    objected_to_approved: list[str] = []
    would_have_blocked: list[str] = []


class Report(Struct):
    decisions: int
    # Of the decisions under a rule in shadow mode: how many would have been what, and those that would have failed.
    would_be: Counter[str]
    would_have_been_blocked: list[Decision]
    members: dict[str, Trial]


@command()
@click.option("--since", type=duration, default="7d", show_default=True)
@click.option("--limit", "-n", type=click.IntRange(1), default=1000, show_default=True)
async def shadow(invocation: Invocation, since: float, limit: int) -> None:
    """Report what the rules and the members that are in shadow mode would have blocked."""
    async with invocation.connect() as me:
        decisions = await me.log(shadow=True, since=datetime.now(UTC) - timedelta(seconds=since), limit=limit)
    invocation.emit(_report(decisions), _print_report)


def _report(decisions: list[Decision]) -> Report:
    ruled = [each for each in decisions if each.rule.shadow]
    members: dict[str, Trial] = {}
    for decision in decisions:
        for vote in {
            vote.member: vote for vote in sorted(decision.votes, key=lambda v: v.round) if vote.shadow
        }.values():
            _score(members.setdefault(str(vote.member), Trial()), vote, decision)
    blocked = [each for each in ruled if each.advice not in (None, State.APPROVED)]
    return Report(len(decisions), Counter(each.advice or "undecided" for each in ruled), blocked, members)


def _score(trial: Trial, vote: VoteView, decision: Decision) -> None:
    if (decision.advice if decision.rule.shadow else decision.basis) is None:
        return
    failed = decision.basis is Basis.DEADLINE or decision.state is State.REJECTED
    approved = decision.advice is State.APPROVED if decision.rule.shadow else not failed
    trial.votes += 1
    trial.agreed += approved == (vote.vote is Choice.APPROVE)
    if approved and vote.vote in OBJECTIONS:
        trial.objected_to_approved.append(decision.id)
        roster = replace(decision.roster, members=(*decision.roster.members, str(vote.member)))
        cast = [*(each for each in decision.votes if each.round == vote.round and not each.shadow), vote]
        votes = {str(each.member): each.vote for each in cast}
        stated = {str(each.member): stated_weight(each.vote, each.confidence) for each in cast}
        if contest_of(decision.rule, roster, decision.proposer).count(votes, stated).result is Result.LOST:
            trial.would_have_blocked.append(decision.id)


def _print_report(report: Report) -> None:
    if not report.decisions:
        say("No rule or member has been in shadow mode in that time.", dim=True)
    if report.would_be:
        say(
            f"Under rules in shadow mode: {', '.join(f'{n} would be {state}' for state, n in report.would_be.items())}."
        )
    for decision in report.would_have_been_blocked:
        say()
        print_decision(decision)
    if report.members:
        say()
        print_table(
            ["on trial", "votes", "agreed", "objected to what was approved", "would have blocked"],
            (
                [
                    name,
                    trial.votes,
                    trial.agreed,
                    *(", ".join(map(short, ids)) for ids in (trial.objected_to_approved, trial.would_have_blocked)),
                ]
                for name, trial in report.members.items()
            ),
        )
