"""Printing. Members' text is shown as text: it cannot move the cursor, hide itself or turn around."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from ayenay.core.legible import COLOUR_OF, compact_json, escaped
from ayenay.core.legible import json_text as json_text
from ayenay.core.legible import safe as safe

_NARROWEST = 10


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(escaped(compact_json(value), json.dumps).encode() + b"\n")
    sys.stdout.flush()


def print_json_error(code: str, message: str) -> None:
    # A message may quote an argument that was not UTF-8.
    print_json({"error": {"code": code, "message": message.encode(errors="backslashreplace").decode()}})


def say(text: str = "", *, indent: int = 0, err: bool = False, **style: Any) -> None:
    """Lines after the first are indented further, so that none can pass for one of ours."""
    lines = [safe(line) for line in text.split("\n")]
    shown = " " * indent + f"\n{' ' * (indent + 2)}".join(lines)
    click.echo(click.style(shown, **style) if style else shown, err=err)


def coloured(word: str) -> str:
    return click.style(safe(word), fg=COLOUR_OF[word]) if word in COLOUR_OF else safe(word)


def print_fields(fields: Iterable[tuple[str, str | None]], indent: int = 2) -> None:
    """Labels and their values, whole. Empty values are left out."""
    shown = [(safe(label), value) for label, value in fields if value]
    width = max((len(label) for label, _ in shown), default=0)
    for label, value in shown:
        first, *rest = _margined(value, indent + width, err=False)
        click.echo(f"{' ' * indent}{click.style(label.ljust(width), dim=True)}  {first[indent + width + 2 :]}")
        for line in rest:
            click.echo(line)


def print_quoted(text: str, *, indent: int, err: bool = False) -> None:
    click.echo("\n".join(_margined(text, indent, err)), err=err)


def _margined(text: str, indent: int, err: bool) -> Iterator[str]:
    """`|` starts each line of the text, and `+` continues one that is too long for the terminal.

    If the terminal did the wrapping, text that is padded to its width could pass for a line of ours.
    """
    room = _columns(err) - indent - 2
    for line in map(safe, text.split("\n")):
        pieces = [line]
        if 2 * len(line) > room:
            from rich.cells import chop_cells

            pieces = chop_cells(line, max(room, _NARROWEST)) or pieces
        for number, piece in enumerate(pieces):
            yield f"{' ' * indent}{'+' if number else '|'} {piece}"


def _columns(err: bool = False) -> int:
    """In a pipe nothing is wrapped, for grep."""
    stream = sys.stderr if err else sys.stdout
    return (os.get_terminal_size(stream.fileno()).columns or 80) if stream.isatty() else sys.maxsize


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A column with nothing in it is left out. On a narrow terminal the widest columns fold."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = [[safe(cell) for cell in row] for row in rows]
    filled = [index for index in range(len(headings)) if not cells or any(row[index] for row in cells)]
    table = Table(*(Column(headings[index], overflow="fold") for index in filled), box=None, pad_edge=False)
    for row in cells:
        table.add_row(*(Text(row[index], style=COLOUR_OF.get(row[index], "")) for index in filled))
    unfolded = sum(max(map(cell_len, column)) + 2 for column in zip(headings, *cells, strict=True))
    console = Console(width=min(_columns(), unfolded))
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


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
