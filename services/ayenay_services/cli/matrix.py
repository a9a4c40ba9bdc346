"""A summa as a matrix of claims by nodes, for the terminal and as Markdown. Dissent comes first."""

import re
import shutil
import sys
from collections.abc import Iterator
from string import ascii_lowercase

import click
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ayenay.core.matrix import LEGEND, SILENT, Row, closing, positions, preface, sections
from ayenay.wire.summa import Summa
from ayenay_services.cli.terminal import safe

_LABEL_COLUMNS, _NARROWEST = 14, 10
# Whatever Markdown, or GitHub's flavour of it, reads inside a line: also bare links, mentions and formulas.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def show(summa: Summa) -> None:
    # In a pipe nothing is wrapped, for grep.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    click.echo("\n".join(_Screen(summa, width).lines()))


def markdown(summa: Summa) -> str:
    """Others' text never starts a line, and so cannot start a block."""
    lines = [f"# Summa: {_literal(summa.question)}", ""]
    lines += [f"- **{label}:** {_literal(text)}" for label, text in preface(summa, summa.answered)]
    tables = sections(summa)
    for title, rows in tables:
        lines += ["", f"## {title}", ""]
        lines += [_cells("Claim", *map(_literal, summa.answered)), _cells("---", *[":-:"] * len(summa.answered))]
        for row in rows:
            marks = (row.marks.get(node, SILENT) for node in summa.answered)
            lines.append(_cells(f"{_literal(row.claim)} ({row.note})", *marks))
        for row in rows:
            if row.verbatim:
                lines += ["", f"### On: {_literal(row.claim)}", ""]
                lines += [f"- Side {_literal(who)}: {_literal(text)}" for who, text in row.verbatim]
    for title, quotes in positions(summa):
        lines += ["", f"## {title}", "", *(f"- By {_literal(each.node)}: {_literal(each.claim)}" for each in quotes)]
    lines += ["", f"In the tables, {LEGEND}"] * bool(tables)
    lines += ["", "## Reading it", "", *(f"- **{label}:** {_literal(text)}" for label, text in closing(summa))]
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    return "<br>".join(_MARKUP.sub(r"\\\g<0>", line) for line in _lines(text))


def _lines(text: str) -> list[str]:
    return [safe(line) for line in re.split(r"\r?\n", text)]


def _cells(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


class _Screen:
    """Marks stand on the left, and others' text behind a margin on the right, where it cannot pass for them."""

    def __init__(self, summa: Summa, width: int) -> None:
        self._summa = summa
        self._width = width
        self._console = Console()
        self._names = [safe(node) for node in summa.answered]
        room = min(width, 120) // 2
        # The names if they fit, and else a letter for each. Too many even for that are named under each claim.
        self._headings = self._names
        if cell_len(" ".join(self._names)) > room:
            fits = len(self._names) <= min(room // 2, len(ascii_lowercase))
            self._headings = list(ascii_lowercase[: len(self._names)]) if fits else []

    def lines(self) -> Iterator[str]:
        summa, names = self._summa, self._names
        if self._headings and self._headings is not names:
            names = [f"{letter}={name}" for letter, name in zip(self._headings, names, strict=True)]
        for label, text in [("Question", summa.question), *preface(summa, names)]:
            yield from self._field(label, text)
        tables = sections(summa)
        for title, rows in tables:
            yield from ("", click.style(title, bold=True))
            if self._headings:
                yield click.style(f"  {' '.join(self._headings)}", dim=True)
            for row in rows:
                yield from self._row(row)
        if tables and self._headings:
            yield from ("", *(click.style(line, dim=True) for line in self._wrapped(LEGEND, 0)))
        for title, quotes in positions(summa):
            yield from ("", click.style(title, bold=True))
            for each in quotes:
                yield from self._field(each.node, each.claim, indent=2)
        yield ""
        for label, text in closing(summa):
            yield from self._field(label, text)

    def _row(self, row: Row) -> Iterator[str]:
        marks = (row.marks.get(node, SILENT) for node in self._summa.answered)
        cells = zip(marks, map(cell_len, self._headings), strict=False)
        left = "  " + "".join(f"{mark if len(mark) <= room else '*':^{room}} " for mark, room in cells)
        yield from self._behind_a_margin(left, row.claim, f"({row.note})")
        for who, text in row.verbatim:
            yield from self._field(who, text, indent=4)
        if not self._headings and not row.verbatim:
            yield from self._field("said by", ", ".join(row.marks), indent=4)

    def _field(self, label: str, text: str, indent: int = 0) -> Iterator[str]:
        label = safe(label)
        if cell_len(label) >= _LABEL_COLUMNS:
            yield from (" " * indent + line for line in self._wrapped(label, indent))
            label = ""
        yield from self._behind_a_margin(" " * indent + label + " " * (_LABEL_COLUMNS - cell_len(label)), text)

    def _behind_a_margin(self, left: str, text: str, note: str = "") -> Iterator[str]:
        taken = cell_len(left) + 2
        pieces = [piece for line in _lines(text) for piece in self._wrapped(line, taken)]
        if note and taken + cell_len(f"{pieces[-1]} {note}") <= self._width:
            pieces[-1] += f" {click.style(note, dim=True)}"
        elif note:
            pieces += [click.style(piece, dim=True) for piece in self._wrapped(note, taken)]
        for number, piece in enumerate(pieces):
            yield f"{' ' * cell_len(left) if number else left}| {piece}".rstrip()

    def _wrapped(self, line: str, taken: int) -> list[str]:
        room = max(self._width - taken, _NARROWEST)
        if cell_len(line) <= room:
            return [line]
        return [piece.plain.rstrip() for piece in Text(line).wrap(self._console, room, overflow="fold")]
