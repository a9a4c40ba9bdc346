"""`inbox` and `vote`."""

import asyncio
from collections.abc import Awaitable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import click

from ayenay.client.ballots import Ballot, Vote
from ayenay.core.durations import parse_duration
from ayenay.wire.consult import Question
from ayenay.wire.errors import Error
from ayenay.wire.intent import Intent
from ayenay.wire.words import Choice
from ayenay_services.cli.consulting import print_question
from ayenay_services.cli.describe import print_ballot, short
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.proposing import report
from ayenay_services.cli.terminal import say

_OTHERS_S = 2.0

Item = TypeVar("Item")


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
    """List all that waits for you: ballots, with exactly what each would allow, questions and escalated intents."""
    async with invocation.connect() as me:
        ballots, questions, intents = await asyncio.gather(
            me.inbox(),
            _if_it_answers(invocation, "consult", me.questions(timeout=_OTHERS_S)),
            _if_it_answers(invocation, "intent", me.intents(waiting=True, timeout=_OTHERS_S)),
        )
    invocation.emit([*ballots, *questions, *intents], lambda _: print_inbox(ballots, questions, intents))


async def _if_it_answers(invocation: Invocation, service: str, reading: Awaitable[list[Item]]) -> list[Item]:
    """Voting must not wait for another service."""
    try:
        return await reading
    except Error as error:
        if not error.passing:
            raise
        invocation.note(f"The {service} service does not answer, so what it holds for you is not listed.")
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


def print_inbox(ballots: list[Ballot], questions: Sequence[Question] = (), intents: Sequence[Intent] = ()) -> None:
    for intent in intents:
        say(f"{short(intent.id)}  {intent.action}  needs a person: {intent.why}", bold=True)
        say(f"`ayenay intents {short(intent.id)}` shows it.", indent=2, dim=True)
        say()
    for question in questions:
        print_question(question)
        say()
    for ballot in ballots:
        print_ballot(ballot)
        say()
    if ballots or not (questions or intents):
        say(
            "Answer with `ayenay vote ID approve|reject --reason ...`." if ballots else "Nothing waits for you.",
            dim=True,
        )
