"""The deterministic floor: technical artifacts that have no place in a message to a person."""

from functools import cache, lru_cache
from itertools import islice

from msgspec import Struct

from ayenay_services.platform.scanning import Scanner, compiled, spans, utf8


class Finding(Struct, frozen=True):
    rule: str
    start: int
    end: int


WELCOME_TO_ENGINEERS = frozenset({"command", "path", "config_key", "code", "endpoint", "env_var", "cron", "slug"})

_RULES = (
    ("command", r"\b((?:sudo|rm|git|kubectl|docker|ls|curl)(?: \w+)* --?\w.*)"),
    ("path", r"(?:^|\s)(~?/[\w.-]+/[\w./-]+)"),
    ("env_var", r"(\$[A-Z_]{2,}|\b[A-Z_]{2,}=\S+)"),
    ("code", "(```)"),
    ("internal_id", r"\b([0-9a-f]{20})\b"),
)
# Each search may read to the end of the text, so only a bound on their number keeps the time linear.
_MOST_PER_PATTERN = 32
_operators = lru_cache(maxsize=1024)(compiled)


@cache
def _scanner() -> Scanner:
    return Scanner([pattern for _, pattern in _RULES])


def find_artifacts(text: str, patterns: tuple[str, ...] = ()) -> list[Finding]:
    """Sorted by start. `patterns` are the operator's, for internal ids."""
    searches = [(_RULES[index][0], found) for index, found in _scanner().scan(text)]
    searches += [("internal_id", spans(_operators(pattern), utf8(text))) for pattern in patterns]
    findings = [Finding(rule, *span) for rule, found in searches for span in islice(found, _MOST_PER_PATTERN)]
    return sorted(findings, key=lambda each: each.start)


def check_pattern(pattern: str) -> None:
    try:
        regex = _operators(pattern)
    except ValueError as error:
        raise ValueError(f"RE2 refuses the pattern {pattern!r}: {error}") from None
    if regex.search(b""):
        raise ValueError(f"the pattern {pattern!r} matches the empty text, so it would hold every message")
