"""`inbox` and `vote`."""

import click

from ayenay.client.ballots import Ballot, Vote
from ayenay.wire.words import Choice
from ayenay_services.cli.describe import print_ballot, short
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.proposing import report
from ayenay_services.cli.terminal import say


@command()
async def inbox(invocation: Invocation) -> None:
    """List the ballots that wait for you, oldest first, with exactly what each would allow."""
    async with invocation.connect() as me:
        invocation.emit(await me.inbox(), print_inbox)


@command()
@click.argument("id")
@click.argument("choice", type=click.Choice([choice.value for choice in Choice], case_sensitive=False))
@click.option("--reason", help="Kept word for word, and shown once the round closes.")
@click.option("--confidence", type=float, help="From 0 to 1.")
async def vote(invocation: Invocation, id: str, choice: str, reason: str | None, confidence: float | None) -> None:
    """Sign and cast your vote on ID. You vote once a round, and only `approve` approves."""
    answer = Vote(choice, reason, confidence)
    async with invocation.connect() as me:
        ballot = await me.ballot(id)
        standing = await me.cast(ballot, answer)
        if not invocation.as_json:
            print_ballot(ballot)
        await report(invocation, me, standing, f"{me.name} voted {choice}. {short(ballot.id)} is {standing.state}.")


def print_inbox(ballots: list[Ballot]) -> None:
    for ballot in ballots:
        print_ballot(ballot)
        say()
    say("Answer with `ayenay vote ID approve|reject --reason ...`." if ballots else "Nothing waits for you.", dim=True)
