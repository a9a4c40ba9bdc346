"""What is said to people: `send` and `held`."""

import click

from ayenay.core.describing import gate_review
from ayenay.wire.tone import Message, MessageState, Review
from ayenay.wire.words import MessageKind
from ayenay_services.cli.describe import short, when
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.reading import read_text
from ayenay_services.cli.terminal import print_fields, say

EXIT_HELD = 3


@command()
@click.argument("channel")
@click.argument("text")
@click.option("--kind", type=click.Choice([kind.value for kind in MessageKind]), default="reply", show_default=True)
@click.option("--key", help="The same key finds the same message again, and sends nothing twice.")
@click.option("--dry-run", is_flag=True, help="Only say what the gate would do.")
async def send(invocation: Invocation, channel: str, text: str, kind: str, key: str | None, dry_run: bool) -> int:
    """Send TEXT to CHANNEL, through the gate. A TEXT of - is read from standard input. Exits with 3 if it is held."""
    text = read_text("-") if text == "-" else text
    async with invocation.connect() as me:
        if dry_run:
            review = await me.review(channel, text, kind=kind)
            invocation.emit(
                review,
                lambda _: _print_review("It would pass." if review.passed else "It would be held.", review, text),
            )
            return 0 if review.passed else EXIT_HELD
        message = await me.send(channel, text, kind=kind, key=key)
    invocation.emit(message, _print_message)
    return 0 if message.state is MessageState.CLEARED else EXIT_HELD


@command()
@click.argument("action", type=click.Choice(["list", "release", "discard"]), default="list")
@click.argument("id", required=False)
async def held(invocation: Invocation, action: str, id: str | None) -> None:
    """List the messages that the gate holds, or release or discard message ID, on the record."""
    if (id is None) != (action == "list"):
        raise click.UsageError("`list` takes no ID, and `release` and `discard` take one")
    async with invocation.connect() as me:
        if id is None:
            invocation.emit(await me.held(), _print_held)
        else:
            invocation.emit(await (me.release(id) if action == "release" else me.discard(id)), _print_message)


def _print_held(messages: list[Message]) -> None:
    for message in messages:
        _print_message(message)
        print_fields([("from", f"{message.by}, {when(message.at)}"), ("text", message.text)])
    if not messages:
        say("No message is held.")


def _print_message(message: Message) -> None:
    settled = f" by {message.settled_by}" if message.settled_by else ""
    headline = f"{short(message.id)} to {message.channel}: {message.state}{settled}."
    if message.review and not settled:
        _print_review(headline, message.review, message.text or "")
    else:
        say(headline)


def _print_review(headline: str, review: Review, text: str) -> None:
    say(headline)
    print_fields(gate_review(review, text))
