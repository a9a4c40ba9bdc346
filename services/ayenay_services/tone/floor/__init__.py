"""The deterministic floor: technical artifacts that have no place in a message to a person."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice

from msgspec import Struct

from ayenay_services.platform.scanning import Scanner, compiled, spans, utf8
from ayenay_services.tone.floor import commands, identifiers, locations, source


class Finding(Struct, frozen=True):
    rule: str
    start: int
    end: int


WELCOME_TO_ENGINEERS = frozenset({"command", "path", "config_key", "code", "endpoint", "env_var", "cron", "slug"})

# Of two findings that start together, the earlier rule here is the better name.
_SHAPES = (*commands.SHAPES, *locations.SHAPES, *source.SHAPES, *identifiers.SHAPES)
_LINK = compiled(locations.LINK)
# A search for an operator's pattern may read to the end of the text, so only this bound keeps the time linear.
_MOST_PER_PATTERN = 32
_operators = lru_cache(maxsize=1024)(compiled)


@cache
def _scanner() -> Scanner:
    return Scanner([shape.pattern for shape in _SHAPES])


def find_artifacts(text: str, patterns: tuple[str, ...] = ()) -> list[Finding]:
    """Sorted by start. `patterns` are the operator's, for internal ids."""
    text = _without_links(text)
    findings: list[Finding] = []
    for index, found in _scanner().scan(text):
        shape = _SHAPES[index]
        accepted = (Finding(shape.rule, start, end) for start, end in found if shape.accepts(text[start:end]))
        findings += islice(accepted, _MOST_PER_PATTERN)
    for pattern in patterns:
        found = islice(spans(_operators(pattern), utf8(text)), _MOST_PER_PATTERN)
        findings += (Finding("internal_id", start, end) for start, end in found if start < end)
    return list(_without_repeats(sorted(findings, key=lambda each: (each.start, -each.end))))


def _without_links(text: str) -> str:
    """A link for a person may hold any path or id. It becomes a word of the same length."""
    if "/" not in text and "@" not in text:
        return text
    parts: list[str] = []
    done = 0
    for start, end in spans(_LINK, utf8(text)):
        if locations.is_for_a_person(text[start:end]) and not text.endswith(locations.FETCHERS, 0, start):
            parts += text[done:start], "L" * (end - start)
            done = end
    return "".join((*parts, text[done:]))


def _without_repeats(findings: list[Finding]) -> Iterator[Finding]:
    reached: dict[str, int] = {}
    for finding in findings:
        if finding.end > reached.get(finding.rule, 0):
            reached[finding.rule] = finding.end
            yield finding
