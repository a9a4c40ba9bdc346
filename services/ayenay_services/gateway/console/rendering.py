"""Templates, and the filters through which members' text reaches them. It can neither run nor hide there."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ayenay.core import describing, legible, matrix
from ayenay.core.legible import json_text, safe, shows
from ayenay.core.wording import demands, ungated_in_words

_PADDING = re.compile(r"( {16,}|\n(?: *\n){3,})")
# In JSON, the spaces at the start of a line are ours. A literal start lets the search skip ahead.
_INNER_PADDING = re.compile(f"({' ' * 16}(?<=[^ \n] {{16}}) *)")
# With `+` the search would not skip ahead.
_UNUSUAL = re.compile(r"([^\n -~][^\n -~]*)")
_ASCII = bytes(range(128))
_SUMMARY_CHARACTERS = 140
_LONG_CHARACTERS = 1500
# Beyond this many, a browser on a phone would stall. The rest are escaped all the same.
_MARKS = 2000
_COLOURS = legible.COLOUR_OF | {
    **dict.fromkeys(("held", "voting", "working", "asking", "synthesizing", "disputed"), "yellow"),
    **dict.fromkeys(("cleared", "done", "confirmed"), "green"),
    "refuted": "red",
}


def render(template: str, /, **context: Any) -> str:
    return _templates.get_template(f"{template}.html").render(context)


def prose(text: str) -> Markup:
    """All of it, with a visible mark for each hidden character and for each stretch of padding."""
    return _marked(text, exact=False)


def code(text: str) -> Markup:
    """As `prose`. It also underlines whatever is not ASCII, since that may be a look-alike."""
    return _marked(text, exact=True)


def value(shown: Any) -> Markup:
    """As JSON, which has one reading. Its indentation is ours, and so is no padding."""
    lines = json_text(shown, indent=1 if isinstance(shown, dict | list) and len(json_text(shown)) > 60 else 0)
    return _marked(lines, exact=True, padding=_INNER_PADDING)


def _marked(text: str, exact: bool, padding: re.Pattern[str] = _PADDING) -> Markup:
    html, marks, parts = [], 0, _parts(text, exact, padding)
    for kind, part in parts:
        html.append(f'<mark class="{kind}">{escape(part)}</mark>' if kind else escape(part))
        if (marks := marks + bool(kind)) == _MARKS:
            html.append(escape("".join(part for _, part in parts)))
    return Markup("".join(html))


def _parts(text: str, exact: bool, padding: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    # The kind of an unusual character that shows. None of those is ASCII.
    visible = "foreign" if exact else ""
    for number, piece in enumerate(padding.split(text)):
        if number % 2:
            breaks = piece.count("\n")
            yield "hidden", f"[{breaks:,} line breaks]" if breaks else f"[{len(piece):,} spaces]"
        elif (piece.isascii() or not exact) and shows(piece.replace("\n", "")):
            yield "", piece
        else:
            for index, stretch in enumerate(_UNUSUAL.split(piece)):
                if index % 2 == 0:
                    yield "", stretch
                elif shows(stretch):
                    yield visible, stretch
                else:
                    for showing, run in groupby(stretch, shows):
                        part = "".join(run)
                        yield (visible, part) if showing else ("hidden", safe(part))


def cautions(args: Any) -> list[str]:
    """What a reader of these arguments might overlook."""
    text = json_text(args)
    found = {
        f"They are long: {len(text):,} characters. Read to the end.": len(text) > _LONG_CHARACTERS,
        "They hold hidden characters, which are shown as escapes.": not shows(text) or "\\u00" in text,
        "They hold padding, which is shown as a count.": " " * 16 in text,
        "They hold characters outside ASCII, which are underlined.": any(
            shows(each) for each in set(text.encode().translate(None, _ASCII).decode())
        ),
    }
    return [caution for caution, applies in found.items() if applies]


def summary(text: str) -> Markup:
    """For a list, where nothing can be approved. It says how much it leaves out."""
    more = len(text) - _SUMMARY_CHARACTERS
    start = prose(text[:_SUMMARY_CHARACTERS])
    return Markup('{}<span class="more">… and {:,} more characters</span>').format(start, more) if more > 0 else start


def moment(at: datetime, exact: bool = False) -> Markup:
    """The script gives it as from now, or if `exact` in local time. Without script, a time from now would go stale."""
    iso = at.astimezone(UTC).isoformat()
    return Markup(f'<time datetime="{iso[:19]}Z"{" data-exact" * exact}>{iso[:10]} {iso[11:16]} UTC</time>')


def badge(word: str) -> Markup:
    return Markup(f'<span class="badge {_COLOURS.get(word, "grey")}">{escape(safe(word).replace("_", " "))}</span>')


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def typed(text: str) -> Markup:
    """A person's own words, given back to a field exactly."""
    return escape(text)


def _finalize(shown: Any) -> Any:
    """Whatever a template prints with no filter is still escaped for hidden characters, as well as for markup."""
    return safe(shown) if isinstance(shown, str) and not isinstance(shown, Markup) else shown


_templates = Environment(
    loader=PackageLoader("ayenay_services.gateway.console"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    each.__name__: each
    for each in (prose, code, value, cautions, summary, moment, badge, sentence, typed, json_text, describing.short)
}
_templates.globals |= {"words": describing, "matrix": matrix, "demands": demands, "ungated": ungated_in_words}
