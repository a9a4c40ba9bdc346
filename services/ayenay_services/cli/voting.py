"""`inbox` and `vote`."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from ayenay.client.ballots import Ballot, Vote
from ayenay.client.client import Client
from ayenay.core.durations import parse_duration
from ayenay.wire.consult import Question
from ayenay.wire.errors import Error
from ayenay.wire.words import Choice
from ayenay_services.cli.consulting import print_question
from ayenay_services.cli.describe import print_ballot, short
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.proposing import report
from ayenay_services.cli.terminal import say

_QUESTIONS_S = 2.0


def review_date(text: str) -> datetime:
    """An option's type. A date with no time zone is local."""
    try:
        moment = datetime.fromisoformat(text).astimezone()
    except ValueError:
        try:
            return datetime.now(UTC) + timedelta(seconds=parse_duration(text))
        except ValueError:
            raise ValueError(
                f"{text[:40]!r} is neither a date, such as 2027-06-30, nor a time from now, such as 90d"
            ) from None
    if moment < datetime.now(UTC):
        raise ValueError(f"{text} has already passed")
    return moment


@command()
async def inbox(invocation: Invocation) -> None:
    """List the ballots and questions that wait for you, oldest first, with exactly what each would allow."""
    async with invocation.connect() as me:
        ballots, questions = await asyncio.gather(me.inbox(), _questions(invocation, me))
    invocation.emit([*ballots, *questions], lambda _: print_inbox(ballots, questions))


async def _questions(invocation: Invocation, me: Client) -> list[Question]:
    """Voting must not wait for the consult service."""
    try:
        return await me.questions(timeout=_QUESTIONS_S)
    except Error as error:
        if not error.passing:
            raise
        invocation.note("The consult service does not answer, so no questions are listed.")
        return []


@command()
@click.argument("id")
@click.argument("choice", type=click.Choice([choice.value for choice in Choice], case_sensitive=False))
@click.option("--reason", help="Kept word for word, and shown once the round closes.")
@click.option("--confidence", type=float, help="From 0 to 1.")
@click.option("--position", help="What you would do instead.")
@click.option("--review", "review_at", type=review_date, help="When to bring it back: 2027-06-30, or in 90d.")
@click.option(
    "--reply", "replies", nargs=2, multiple=True, metavar="POINT TEXT", help="Answer a point of the last round."
)
async def vote(invocation: Invocation, id: str, choice: str, replies: tuple[tuple[str, str], ...], **said: Any) -> None:
    """Sign and cast your vote on ID. You vote once a round, and only `approve` approves."""
    answer = Vote(choice, replies=dict(replies), **said)
    async with invocation.connect() as me:
        ballot = await me.ballot(id)
        standing = await me.cast(ballot, answer)
        if not invocation.as_json:
            print_ballot(ballot)
        await report(invocation, me, standing, f"{me.name} voted {choice}. {short(ballot.id)} is {standing.state}.")


@command()
@click.argument("id")
@click.option("--grounds", "--reason", required=True, help="Why the verdict should be looked at again.")
async def appeal(invocation: Invocation, id: str, grounds: str) -> None:
    """Appeal the verdict on ID, once. An unclaimed grant waits for the answer; after a claim it is only a review."""
    async with invocation.connect() as me:
        standing = await me.appeal(id, grounds)
        await report(invocation, me, standing, f"{short(standing.id)} is under appeal.")


def print_inbox(ballots: list[Ballot], questions: Sequence[Question] = ()) -> None:
    for question in questions:
        print_question(question)
        say()
    for ballot in ballots:
        print_ballot(ballot)
        say()
    if ballots or not questions:
        say(
            "Answer with `ayenay vote ID approve|reject --reason ...`." if ballots else "Nothing waits for you.",
            dim=True,
        )
