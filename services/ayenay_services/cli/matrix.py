"""A summa as a matrix of claims by nodes, for the terminal and as Markdown. Dissent comes first."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from string import ascii_lowercase

import click
from msgspec import Struct
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ayenay.wire.summa import Dissensus, Quote, Summa
from ayenay_services.cli.terminal import safe

_SAID, _SILENT = "+", "."
_LEGEND = f"{_SAID} said it, {_SILENT} was silent, and 1, 2 are the sides of a dispute."
_STOPPED = {
    "agreement_stable": "the agreement stopped changing",
    "dissent_stable": "the dissent stopped moving",
    "max_rounds": "no rounds were left",
    "deadline": "the deadline passed",
    "budget": "the token budget ran out",
    "request": "somebody stopped it",
    "too_few": "too few nodes answered",
}
_LABEL_COLUMNS, _NARROWEST = 14, 10
# Whatever Markdown, or GitHub's flavour of it, reads inside a line: also bare links, mentions and formulas.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


class _Row(Struct, frozen=True):
    """`note` is in our words. A node with no mark was silent."""

    claim: str
    marks: dict[str, str]
    note: str
    # Each text, after its side and who wrote it.
    verbatim: tuple[tuple[str, str], ...] = ()


def show(summa: Summa) -> None:
    # In a pipe nothing is wrapped, for grep.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    click.echo("\n".join(_Screen(summa, width).lines()))


def markdown(summa: Summa) -> str:
    """Others' text never starts a line, and so cannot start a block."""
    lines = [f"# Summa: {_literal(summa.question)}", ""]
    lines += [f"- **{label}:** {_literal(text)}" for label, text in _preface(summa, summa.answered)]
    sections = _sections(summa)
    for title, rows in sections:
        lines += ["", f"## {title}", ""]
        lines += [_cells("Claim", *map(_literal, summa.answered)), _cells("---", *[":-:"] * len(summa.answered))]
        for row in rows:
            marks = (row.marks.get(node, _SILENT) for node in summa.answered)
            lines.append(_cells(f"{_literal(row.claim)} ({row.note})", *marks))
        for row in rows:
            if row.verbatim:
                lines += ["", f"### On: {_literal(row.claim)}", ""]
                lines += [f"- Side {_literal(who)}: {_literal(text)}" for who, text in row.verbatim]
    for title, quotes in _positions(summa):
        lines += ["", f"## {title}", "", *(f"- By {_literal(each.node)}: {_literal(each.claim)}" for each in quotes)]
    lines += ["", f"In the tables, {_LEGEND}"] * bool(sections)
    lines += ["", "## Reading it", "", *(f"- **{label}:** {_literal(text)}" for label, text in _closing(summa))]
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    return "<br>".join(_MARKUP.sub(r"\\\g<0>", line) for line in _lines(text))


def _lines(text: str) -> list[str]:
    return [safe(line) for line in re.split(r"\r?\n", text)]


def _cells(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _preface(summa: Summa, names: Sequence[str]) -> list[tuple[str, str]]:
    families = {0: "no known model family", 1: "1 model family"}.get(summa.families, f"{summa.families} model families")
    count = f"{len(names)} of {len(names) + len(summa.absent)}"
    answered = f"{count}, from {families}: {', '.join(names)}" if names else count
    return [("Answered", answered), *(("Absent", f"{each.node}: {each.why}") for each in summa.absent)]


def _sections(summa: Summa) -> list[tuple[str, list[_Row]]]:
    asked = len(summa.answered) + len(summa.absent)
    sections = {
        "Dissensus": [_dispute(each) for each in summa.dissensus],
        "Agreement": [_Row(a.claim, dict.fromkeys(a.provenance, _SAID), a.confidence) for a in summa.agreement],
        "Partial support": [
            _Row(p.claim, dict.fromkeys(p.provenance, _SAID), f"{len(p.provenance)} of {asked}") for p in summa.partial
        ],
        "Emergence": [_Row(e.claim, {e.node: _SAID}, f"relevance {e.relevance_score:.2f}") for e in summa.emergence],
    }
    return [(title, rows) for title, rows in sections.items() if rows]


def _dispute(dissent: Dissensus) -> _Row:
    sides: dict[str, set[int]] = {}
    writers: dict[tuple[int, str], list[str]] = {}
    for each in dissent.positions:
        sides.setdefault(each.node, set()).add(each.side + 1)
        writers.setdefault((each.side + 1, each.claim), []).append(each.node)
    marks = {node: "/".join(map(str, sorted(numbers))) for node, numbers in sides.items()}
    verbatim = tuple((f"{side}, {', '.join(nodes)}", text) for (side, text), nodes in writers.items())
    return _Row(dissent.axis, marks, f"{'possible ' * dissent.possible}conflict of {dissent.kind}", verbatim)


def _positions(summa: Summa) -> list[tuple[str, tuple[Quote, ...]]]:
    both = (("Positions", summa.positions), ("Positions in the first round", summa.meta.first_positions))
    return [(title, quotes) for title, quotes in both if quotes]


def _closing(summa: Summa) -> list[tuple[str, str]]:
    meta = summa.meta
    rounds = f"{meta.rounds} round{'s' * (meta.rounds != 1)}, {meta.isolation} isolation"
    # After one round that ran its course, there is no stop to explain.
    stopped = meta.stopped and (meta.rounds, meta.stopped) != (1, "max_rounds")
    fields = [
        ("Convergence", meta.convergence_quality + ("" if _sections(summa) else ": no claim is shared or disputed")),
        ("Made from", f"{rounds}, synthesizer {meta.synthesizer}"),
        ("Stopped", _STOPPED[meta.stopped] if meta.stopped and stopped else ""),
        *(("Flag", flag.message + f" ({', '.join(flag.nodes)})" * bool(flag.nodes)) for flag in meta.flags),
        ("Next", meta.recommendation or ""),
    ]
    return [(label, text) for label, text in fields if text]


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
        for label, text in [("Question", summa.question), *_preface(summa, names)]:
            yield from self._field(label, text)
        sections = _sections(summa)
        for title, rows in sections:
            yield from ("", click.style(title, bold=True))
            if self._headings:
                yield click.style(f"  {' '.join(self._headings)}", dim=True)
            for row in rows:
                yield from self._row(row)
        if sections and self._headings:
            yield from ("", *(click.style(line, dim=True) for line in self._wrapped(_LEGEND, 0)))
        for title, quotes in _positions(summa):
            yield from ("", click.style(title, bold=True))
            for each in quotes:
                yield from self._field(each.node, each.claim, indent=2)
        yield ""
        for label, text in _closing(summa):
            yield from self._field(label, text)

    def _row(self, row: _Row) -> Iterator[str]:
        marks = (row.marks.get(node, _SILENT) for node in self._summa.answered)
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
