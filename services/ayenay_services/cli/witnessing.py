"""`ledger witness`: keeps checkpoints, and raises an alarm if the ledger ever contradicts one."""

import asyncio
import time
from pathlib import Path
from typing import Any

import click
import msgspec

from ayenay.client.client import Client
from ayenay.client.credentials import write_private
from ayenay.core.checkpoints import Checkpoint
from ayenay.core.notes import VerifierKey
from ayenay.verify.heads import TrustedHead, check_not_behind
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Head
from ayenay_services.cli.invocation import Invocation, command, duration
from ayenay_services.cli.reading import read_text
from ayenay_services.cli.terminal import say
from ayenay_services.cli.verifying import read_keys


class Memory(msgspec.Struct, frozen=True):
    """`witness.json`: the latest checkpoint, and the key that signed it. Earlier keys are no longer trusted."""

    key: str
    checkpoint: str


@command()
@click.option(
    "--dir", "folder", type=click.Path(file_okay=False, path_type=Path), required=True, help="Its own folder."
)
@click.option("--key", help="The verifier key, or its file, for the first run. Default: the ledger's own word.")
@click.option("--every", type=duration, default="10s", show_default=True)
@click.option("--once", is_flag=True, help="Look once, and exit.")
async def witness(invocation: Invocation, folder: Path, key: str | None, every: float, once: bool) -> None:
    """Keep the ledger's checkpoints, and exit 1 on a fork or a rollback.

    Run it where the ledger's operators cannot reach its folder. An alarm leaves its evidence there.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        async with invocation.connect() as me:
            while True:
                try:
                    trusted, changed = await _look(me, folder, key)
                    if changed or once:
                        invocation.emit({"size": trusted.checkpoint.size, "key": str(trusted.key)}, _print_sight)
                except Error as error:
                    if once or not error.passing:
                        raise
                    invocation.note(f"The ledger does not answer: {error}")
                if once:
                    return
                await asyncio.sleep(every)
    except OSError as error:
        raise Error(Code.BAD_SETTINGS, f"cannot keep checkpoints in {folder}: {error.strerror}") from None


async def _look(me: Client, folder: Path, first_key: str | None) -> tuple[TrustedHead, bool]:
    """The head, and whether it is new."""
    memory = _remember(folder / "witness.json")
    if memory:
        keys = [VerifierKey.parse(memory.key)]
    else:
        keys = read_keys([first_key] if first_key else (await me.ledger_keys())[-1:])
    head = await me.checkpoint(since=Checkpoint.unchecked(memory.checkpoint).size if memory else None)
    try:
        trusted = _check(head, keys, memory)
    except Error as error:
        evidence = folder / f"alarm-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.json"
        write_private(evidence, msgspec.json.encode({"alarm": error.problem, "kept": memory, "offered": head}))
        raise Error(error.code, f"ALARM: {error}. The evidence is in {evidence}") from None
    changed = memory is None or head.checkpoint != memory.checkpoint
    if changed:
        with (folder / "history.jsonl").open("ab") as history:
            history.write(msgspec.json.encode(head.checkpoint) + b"\n")
        write_private(folder / "checkpoint", head.checkpoint.encode())
        write_private(folder / "witness.json", msgspec.json.encode(Memory(str(trusted.key), head.checkpoint)))
    return trusted, changed


def _print_sight(sight: dict[str, Any]) -> None:
    say(f"{sight['size']:,} entries, only appended to.")


def _check(head: Head, keys: list[VerifierKey], memory: Memory | None) -> TrustedHead:
    # A rollback may take the ledger back to a key that it had retired, which must not hide that it is one.
    if memory:
        check_not_behind(Checkpoint.unchecked(memory.checkpoint), Checkpoint.unchecked(head.checkpoint))
    trusted = TrustedHead(head, keys)
    if memory:
        trusted.check_extends(trusted.open_saved(memory.checkpoint))
    return trusted


def _remember(file: Path) -> Memory | None:
    try:
        return msgspec.json.decode(read_text(str(file)), type=Memory) if file.exists() else None
    except msgspec.DecodeError as error:
        raise Error(Code.BAD_SETTINGS, f"{file} is damaged: {error}") from None
