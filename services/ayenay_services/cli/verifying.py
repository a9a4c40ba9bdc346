"""`verify`."""

from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from ayenay.core.notes import VerifierKey
from ayenay.core.texts import as_text
from ayenay.verify.findings import Report
from ayenay_services.cli.describe import short
from ayenay_services.cli.invocation import Invocation, command
from ayenay_services.cli.reading import name_of, naming, open_bytes, read_text
from ayenay_services.cli.terminal import coloured, progress_bar, say

_ERASURES_SHOWN = 20


@command(acts=False)
@click.argument("file")
@click.option("--key", "keys", multiple=True, required=True, help="What `ayenay ledger key` printed, or its file.")
@click.option("--checkpoint", metavar="SAVED", help="Also prove that history was only appended to since this one.")
def verify(invocation: Invocation, file: str, keys: tuple[str, ...], checkpoint: str | None) -> None:
    """Check a receipt or an export, with no server: hashes, proofs, signatures and a recount of each verdict.

    Exits 0 if FILE is genuine and follows the rules, whatever its verdicts were. FILE may be - for standard input.
    """
    from ayenay.verify.files import verify_file

    trusted, saved = read_keys(keys), None if checkpoint is None else read_checkpoint(checkpoint)
    with open_bytes(file) as data, naming(name_of(file)), progress_bar("Verifying") as progress:
        report = verify_file(as_text(data), trusted, saved, progress)
    invocation.emit({"ok": True, **msgspec.structs.asdict(report)}, lambda _: _print_report(report))


def read_keys(given: Iterable[str]) -> list[VerifierKey]:
    """Each is a key, or a file of keys."""
    keys = []
    for each in given:
        if "+" in each and not Path(each[:200]).is_file():
            keys.append(VerifierKey.parse(each))
            continue
        lines = [(number, line) for number, line in enumerate(read_text(each).split("\n"), 1) if line.strip()]
        # An empty file is refused as any other text that is no key.
        for number, line in lines or [(1, "")]:
            with naming(f"{name_of(each)}: line {number}"):
                keys += map(VerifierKey.parse, line.split() or [""])
    return keys


def read_checkpoint(path: str) -> str:
    """Shells and editors add and drop white space at the ends of lines and files. The ledger signs none there."""
    return "".join(f"{line.rstrip()}\n" for line in read_text(path).strip().split("\n"))


def _print_report(report: Report) -> None:
    for line in report.story:
        say(line)
    if report.story:
        say()
    say(f"This {report.kind} is genuine, and follows the rules.", fg="green", bold=True)
    say(f"Ledger {report.deployment} at {report.size:,} entries; {report.votes:,} votes' signatures hold.")
    if report.attested:
        say(f"Of those, attested by the gateway and not signed by the member itself: {report.attested:,}.")
    if report.extends is not None:
        say(f"It was only appended to since the saved checkpoint at {report.extends:,} entries.")
    if report.decision:
        state, execution = report.decision["state"], report.decision["execution"]
        click.echo(f"The proposal is {coloured(state)}, and its execution {coloured(execution)}.")
        if ratification := report.decision["ratification"]:
            click.echo(f"It went ahead without its votes. Its ratification is {coloured(ratification)}.")
    else:
        recounted = ", ".join(f"{count:,} {state}" for state, count in sorted(report.verdicts.items()))
        say(f"Verdicts recounted: {recounted or 'none'}.")
    if report.sealed:
        say(f"Votes still sealed, and given only as hashes: {report.sealed:,}.")
    for erasure in report.erased[:_ERASURES_SHOWN]:
        say(f"Erased: {erasure.part} of {short(erasure.id)}, by {erasure.by}, at entry {erasure.seq}.")
    if len(report.erased) > _ERASURES_SHOWN:
        say(f"And {len(report.erased) - _ERASURES_SHOWN:,} more erasures, which --json lists.")
