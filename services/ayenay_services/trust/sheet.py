"""Reads a history of votes from CSV: a `truth` column, and a column for each voter."""

import csv
import io
import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from ayenay.core.names import suggestion
from ayenay.core.texts import stray
from ayenay.wire.errors import Code, Error

_TRUTH = "truth"
_SEPARATORS = ",;\t"
_CURLY_QUOTES = "\u201c\u201d\u201e"
_YES = re.compile(r"1([.,]0+)?(e[+-]?0+)?|true|yes|approve", re.IGNORECASE)
_NO = re.compile(r"0([.,]0+)?(e[+-]?0+)?|false|no|reject", re.IGNORECASE)
# A column that numbers the rows starts with 0 or 1, as a voter's does.
_NUMBERING = re.compile(r"(.*[ _-])?id|index|row|#|unnamed: \d+", re.IGNORECASE)

Line = tuple[int, list[str]]


class Row(Struct, frozen=True):
    """`votes` has only the voters that voted."""

    truth: bool
    votes: dict[str, bool]


class Sheet(Struct, frozen=True):
    voters: list[str]
    ignored: list[str]
    rows: list[Row]


def read_sheet(text: str, pick: Collection[str] = (), ignore: Collection[str] = ()) -> Sheet:
    """With no `pick`, every column is a voter unless it numbers the rows, or holds other things and never a vote.

    Where columns that describe the row come before the truth and voters after it, none of those before it votes.
    """
    heading, lines = _table(text)
    header, truth = heading[1], _place(heading, _TRUTH)
    picked, left_out = ({_place(heading, name) for name in names} for names in (pick, ignore))
    if truth in picked | left_out:
        raise _malformed("the truth column can be neither a voter nor ignored")
    columns = [place for place in range(len(header)) if place != truth]
    voters = [
        place
        for place in columns
        if place not in left_out and (place in picked if pick else _is_a_voter(header[place], place, lines))
    ]
    described = any(
        place not in voters and not _numbers_rows(header[place]) for place in range(truth) if place not in left_out
    )
    if described and not pick and max(voters, default=0) > truth:
        voters = [place for place in voters if place > truth]
    for place in voters:
        _place(heading, header[place])
    unused = (place for place in columns if place not in voters and (header[place] or _filled(place, lines)))
    ignored = [header[place] or f"column {place + 1}" for place in unused]
    if not voters:
        raise _malformed(f"no column holds a voter's 1, 0 or empty; it has only {', '.join([_TRUTH, *ignored])[:200]}")
    rows = [_row(line, header, truth, voters) for line in lines]
    return Sheet([header[place] for place in voters], ignored, rows)


def _table(text: str) -> tuple[Line, list[Line]]:
    """The header is the first line that names the truth, so a title may stand above it."""
    for separator in _SEPARATORS:
        lines = _lines(text, separator)
        try:
            number, header = next((line for line in lines if _TRUTH in map(str.casefold, line[1])), (0, []))
        except Error:
            continue
        if header:
            named = max(place for place, name in enumerate(header, 1) if name)
            rows = [_fitted(line, named, len(header)) for line in lines]
            if not rows:
                raise _malformed("it has a header and no rows")
            return (number, header), rows
    first = text.lstrip().partition("\n")[0]
    raise _malformed(f"no line has a column named truth, set apart by commas, semicolons or tabs{stray(first)}")


def _lines(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cells := [cell.strip().strip(_CURLY_QUOTES) for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise _malformed(f"line {reader.line_num} is not CSV: {error}") from None


def _fitted(line: Line, named: int, width: int) -> Line:
    number, cells = line
    if len(cells) < named or any(cells[width:]):
        raise _malformed(f"line {number} has {len(cells)} cells, and the header has {named}")
    return number, cells + [""] * (width - len(cells))


def _place(heading: Line, name: str) -> int:
    number, header = heading
    places = [place for place, each in enumerate(header) if each.casefold() == name.casefold()]
    if not places:
        raise _malformed(f"line {number}: the header has no column {name[:80]!r}; {suggestion(name, header)}")
    if len(places) > 1:
        raise _malformed(f"line {number}: the header has the column {name[:80]!r} {len(places)} times")
    return places[0]


def _filled(place: int, lines: list[Line]) -> set[str]:
    return {cells[place] for _, cells in lines} - {""}


def _numbers_rows(name: str) -> bool:
    return not name or bool(_NUMBERING.fullmatch(name))


def _is_a_voter(name: str, place: int, lines: list[Line]) -> bool:
    if _numbers_rows(name):
        return False
    cells = _filled(place, lines)
    return not cells or any(_vote(cell) is not None for cell in cells)


def _vote(cell: str) -> bool | None:
    return True if _YES.fullmatch(cell) else False if _NO.fullmatch(cell) else None


def _row(line: Line, header: list[str], truth: int, voters: list[int]) -> Row:
    number, cells = line
    deserved, votes = _vote(cells[truth]), {}
    if deserved is None:
        raise _malformed(f"line {number}: the truth must be 1 or 0, and is {cells[truth][:40]!r}")
    for place in (place for place in voters if cells[place]):
        if (vote := _vote(cells[place])) is None:
            raise _malformed(
                f"line {number}: the vote of {header[place][:80]!r} must be 1, 0 or empty, and is"
                f" {cells[place][:40]!r}; if that column is no voter, leave it out with --ignore"
            )
        votes[header[place]] = vote
    return Row(deserved, votes)


def _malformed(why: str) -> Error:
    return Error(Code.MALFORMED, why)
