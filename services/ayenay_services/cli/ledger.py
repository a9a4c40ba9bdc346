"""`receipt` and `ledger`."""

import sys
from pathlib import Path

import click
import msgspec

from ayenay.client.home import Home
from ayenay.core.checkpoints import Checkpoint
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import FeedEvent
from ayenay_services.cli.describe import short
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.terminal import json_text, progress_bar, say
from ayenay_services.cli.verifying import read_checkpoint
from ayenay_services.cli.witnessing import witness

_encode = msgspec.json.Encoder(decimal_format="number").encode


@command()
@click.argument("id")
@click.option("--checkpoint", metavar="SAVED", help="Add the proof that the ledger extends this saved checkpoint.")
async def receipt(invocation: Invocation, id: str, checkpoint: str | None) -> None:
    """Write decision ID to standard output as one JSON file, which `ayenay verify` checks."""
    since = Checkpoint.unchecked(read_checkpoint(checkpoint), checkpoint).size if checkpoint else None
    async with invocation.connect() as me:
        made = await me.receipt(id, since=since)
    invocation.emit(made, lambda _: _write(msgspec.json.format(_encode(made)).decode()))


@click.group()
def ledger() -> None:
    """Export, follow, witness and erase."""


ledger.add_command(witness)


@command(ledger)
@click.option("--all", "every", is_flag=True, help="Also the keys that were retired, oldest first.")
async def key(invocation: Invocation, every: bool) -> None:
    """Print the key that verifies the ledger. Keep it where the ledger's operators cannot change it."""
    async with invocation.connect() as me:
        *retired, current = await me.ledger_keys()
    shown = [*retired, current] if every else [current]
    invocation.emit({"key": current, "retired": retired}, lambda _: _write("\n".join(shown)))


@command(ledger, name="checkpoint")
async def show_checkpoint(invocation: Invocation) -> None:
    """Print the latest signed checkpoint. Saved, it later shows that history was only appended to."""
    async with invocation.connect() as me:
        note = (await me.checkpoint()).checkpoint
    invocation.emit({"checkpoint": note, "size": Checkpoint.unchecked(note).size}, lambda _: _write(note[:-1]))


@command(ledger)
async def export(invocation: Invocation) -> None:
    """Write the whole ledger to standard output, as JSON Lines. For admins and auditors."""
    async with invocation.connect() as me:
        with progress_bar("Exporting") as progress:
            await me.export(_Screened() if sys.stdout.isatty() else sys.stdout.buffer, progress)


@command(ledger)
@click.option("--from", "start", type=click.IntRange(0), help="The first entry to print. Default: from now.")
@click.option("--follow/--no-follow", default=True, help="Whether to wait for more at the end.")
async def tail(invocation: Invocation, start: int | None, follow: bool) -> None:
    """Print entries as they come, one a line, with no gap or repeat. Free text is not in them."""
    async with invocation.connect() as me:
        async for event in me.events(start, follow=follow):
            invocation.emit(event, _print_event)


@command(ledger)
@click.argument("id")
@click.argument("parts", nargs=-1, required=True)
async def erase(invocation: Invocation, id: str, parts: tuple[str, ...]) -> None:
    """Remove free text from decision ID for good, and record that. Proofs and recounts still pass.

    PARTS are any of args, rationale, undo, facts, reason:NAME and outcome, or all.
    For the ID of a message, consultation or intent, give that word.
    """
    async with invocation.connect() as me:
        erased = await me.erase(id, parts)
    invocation.emit({"erased": erased}, lambda _: say(f"Erased: {', '.join(erased)}."))


@command(ledger, name="rotate-key")
@click.option("--secrets", type=click.Path(path_type=Path), envvar="AYENAY_SECRETS", help="Default: the local stack's.")
async def rotate_key(invocation: Invocation, secrets: Path | None) -> None:
    """Have the signing key hand over to a new one: that of `init --new-ledger-key`, or else one made in the secrets."""
    from ayenay_services.local.provision import add_log_key

    folder = secrets or Home().secrets
    async with invocation.connect() as me:
        *_, old = await me.ledger_keys()
        # This refuses anyone but an admin before a key is made, and takes up a key that is waiting.
        if (new := await me.rotate_ledger_key()) == old:
            try:
                add_log_key(folder)
            except OSError as error:
                raise Error(
                    Code.BAD_SETTINGS,
                    f"the ledger has no new key, and none can be added to the secrets in {folder}: {error.strerror};"
                    " in containers, first run `ayenay init --new-ledger-key`",
                ) from None
            new = await me.rotate_ledger_key()
    if new == old:
        raise Error(Code.BAD_SETTINGS, f"the ledger service does not see the new key; give it {folder / 'ledger.json'}")
    invocation.emit({"key": new}, lambda _: _write(new))


def _write(text: str) -> None:
    """Exactly, unless a terminal would act on it."""
    (_Screened() if sys.stdout.isatty() else sys.stdout.buffer).write(f"{text}\n".encode())


class _Screened:
    def write(self, data: bytes) -> None:
        for line in data.decode().removesuffix("\n").split("\n"):
            say(line)


def _print_event(event: FeedEvent) -> None:
    fields = {name: value for name, value in event.event.items() if name in _TELLING}
    if isinstance(member := fields.get("member"), dict):
        fields["member"] = member["name"]
    words = [short(event.event.get("id", "")), *(f"{name}={json_text(value)}" for name, value in fields.items())]
    when = f"{event.at:%Y-%m-%d %H:%M:%S}" if event.at else " " * 19
    say(f"{event.seq:>7}  {when}  {event.kind}  {' '.join(filter(None, words))}".rstrip())


_TELLING = {"action", "proposer", "member", "by", "vote", "late", "state", "basis", "outcome", "version"}
