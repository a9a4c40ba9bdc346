"""`outbox`: what waits to go out, what could not, and what the signal filter kept in."""

import click

from ayenay.wire.notifier import Outbox
from ayenay_services.cli.describe import short, when
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import print_table, say


@command()
@click.option("--retry", type=click.IntRange(1), multiple=True, metavar="LETTER", help="Send this dead letter again.")
@click.option("--drop", type=click.IntRange(1), multiple=True, metavar="LETTER", help="Give this dead letter up.")
async def outbox(invocation: Invocation, retry: tuple[int, ...], drop: tuple[int, ...]) -> None:
    """Show the channels, the letters that wait, the dead letters, and what the signal filter suppressed."""
    async with invocation.connect() as me:
        for id in retry:
            invocation.note(f"Letter {id} is {(await me.retry_letter(id)).state}.")
        for id in drop:
            invocation.note(f"Letter {id} is {(await me.drop_letter(id)).state}.")
        invocation.emit(await me.outbox(), _print_outbox)


def _print_outbox(outbox: Outbox) -> None:
    channels = [f"{name} ({', '.join(each) or 'no destination'})" for name, each in outbox.channels.items()]
    say(f"Channels: {', '.join(channels) or 'none'}.")
    say(
        f"Letters: {', '.join(f'{outbox.counts.get(state, 0)} {state}' for state in ('waiting', 'dead', 'delivered'))}."
    )
    if letters := outbox.dead + outbox.waiting:
        say()
        print_table(
            ["letter", "state", "channel", "to", "title", "message", "queued", "error"],
            (
                [x.id, x.state, x.channel, x.destination, x.title, _id(x.message), when(x.queued_at), x.error or ""]
                for x in letters
            ),
        )
    if outbox.suppressed:
        say()
        print_table(
            ["suppressed", "channel", "from", "kind", "message", "rule", "why"],
            (
                [when(x.at), x.channel, x.sender or "ayenay", x.kind, _id(x.message), x.rule, x.why]
                for x in outbox.suppressed
            ),
        )


def _id(message: str | None) -> str:
    return short(message) if message else ""
