"""Printing. Members' text is shown as text: it cannot move the cursor, hide itself or turn around."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
import msgspec

_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode
_COLOURS = {
    "green": ("approve", "approved", "succeeded", "ok", "standard"),
    "red": ("reject", "rejected", "failed", "unknown", "revoked", "fail"),
    "yellow": ("request_changes", "abstain", "pending", "escalated", "claimed", "warn"),
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words}


def json_text(value: Any) -> str:
    return msgspec.json.format(_encode(value), indent=0).decode()


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(_encode(value) + b"\n")
    sys.stdout.flush()


def safe(text: object) -> str:
    """One line, with every character that is not printable written as an escape."""
    plain = str(text)
    return plain if plain.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in plain)


def say(text: str = "", *, indent: int = 0, err: bool = False, **style: Any) -> None:
    """Lines after the first are indented further, so that none can pass for one of ours."""
    lines = [safe(line) for line in text.split("\n")]
    shown = " " * indent + f"\n{' ' * (indent + 2)}".join(lines)
    click.echo(click.style(shown, **style) if style else shown, err=err)


def coloured(word: str) -> str:
    return click.style(safe(word), fg=_COLOUR_OF[word]) if word in _COLOUR_OF else safe(word)


def print_fields(fields: Iterable[tuple[str, str | None]], indent: int = 2) -> None:
    """Labels and their values, whole. Empty values are left out."""
    shown = [(safe(label), value) for label, value in fields if value]
    width = max((len(label) for label, _ in shown), default=0)
    for label, value in shown:
        lines = f"\n{' ' * (indent + width)}| ".join(map(safe, value.split("\n")))
        click.echo(f"{' ' * indent}{click.style(label.ljust(width), dim=True)}  {lines}")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(safe(cell), style=_COLOUR_OF.get(str(cell), "")) for cell in row))
    # In a pipe a row stays on one line, for grep.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], object]]:
    """Gives a function to call with how much is done, and of how much. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
