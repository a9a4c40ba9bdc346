"""The credential wall's scanner.

What it finds in a proposal is hidden from the voters. So a span is cut short at the first character that could change
what an action does, even if the secret goes on beyond it.
"""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from ayenay_services.platform.scanning import Scanner, compiled, utf8
from ayenay_services.platform.wall import context
from ayenay_services.platform.wall.tokens import TOKENS, WEBHOOKS


class Secret(Struct, frozen=True):
    kind: str
    start: int
    end: int


# A token may also follow an escape, as it does in JSON that is quoted within text.
_TOKEN_START = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})"
_KEY_BLOCK = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_KEY_HEADERS = r"(?:(?:\s|\\[nr])+(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.()-]*)*"
_KEY_LINE = re.compile(r"\\[nr]|([A-Za-z0-9+/]+=*)")

_RULES = (
    ("private_key", rf"{_KEY_BLOCK}{_KEY_HEADERS}((?:[\sA-Za-z0-9+/=]|\\[nr])+)", None),
    *((kind, f"{_TOKEN_START}({shape})", None) for kind, shape in TOKENS.items()),
    *(("webhook_url", shape, None) for shape in WEBHOOKS),
    *context.IN_CONTEXT,
)
# JSON can spell any character with one of these two escapes.
_ESCAPE = r"\\[u/]"
_HINTS = compiled("|".join((_ESCAPE, context.HINT, *TOKENS.values(), *WEBHOOKS)))
_TELLING = rf"(?:{context.PASSWORD_NAME}|{context.SECRET_NAME}|(?i:authorization|^pass))$"
_TELLING_NAME = compiled(_TELLING)
_INERT = re.compile(r"[$*]?(?:[\w+/@%^!#~:-]|\.(?!\.))+(?:=+(?![\w/]))?")
_NAME_CHARS = 32
_REST = re.compile(r"""(?![@/])[^\s"'`]{0,200}[^\s"'`.,;:?!)\]}]""")

MARKER_OPENING = "[ayenay:secret:"
_MARKER = re.compile(rf"{re.escape(MARKER_OPENING)}[a-z0-9_+-]{{1,64}}:[0-9a-f]{{32}}\]")


@cache
def _scanner() -> Scanner:
    return Scanner([pattern for _, pattern, _ in _RULES])


@cache
def _line_scanner() -> Scanner:
    return Scanner([*(pattern for _, pattern, _ in _RULES), f"(?m){_TELLING}"])


def is_plain(strings: str) -> bool:
    """Of the keys and strings of some JSON, each on lines of its own: that none holds a secret or names one."""
    return not _line_scanner().finds_any(utf8(strings))


def is_telling(name: str) -> bool:
    """Whether a value that goes by this name may be a secret for that alone."""
    return _TELLING_NAME.search(utf8(name)) is not None


def may_hold_secret(text: str) -> bool:
    """False means that `find_secrets` finds nothing in this text nor, if it is JSON, in any key or value within it."""
    return _HINTS.search(utf8(text)) is not None


def find_secrets(text: str, name: str = "") -> list[Secret]:
    """Sorted, and not overlapping. `name` is the JSON key whose value this text is."""
    if MARKER_OPENING in text:
        text = _MARKER.sub(lambda marker: "<" * len(marker[0]), text)
    # A value under a telling name is read as the assignment that it amounts to.
    lead = f'{name[-_NAME_CHARS:]}="' if name and is_telling(name) else ""
    if lead.lower() == 'pass="':
        lead = 'password="'
    found: list[Secret] = []
    for secret in sorted(_candidates(lead + text), key=lambda each: (each.start, -each.end)):
        start, end = secret.start - len(lead), secret.end - len(lead)
        if found and start < found[-1].end:
            found[-1] = Secret(found[-1].kind, found[-1].start, max(end, found[-1].end))
        elif start >= 0:
            found.append(Secret(secret.kind, start, end))
    return found


def find_whole_secrets(prose: str) -> list[Secret]:
    """In a text that nothing will run, a span goes on to the end of its word."""
    whole: list[Secret] = []
    for secret in find_secrets(prose):
        rest = _REST.match(prose, secret.end)
        end = rest.end() if rest else secret.end
        if whole and secret.start < whole[-1].end:
            whole[-1] = Secret(whole[-1].kind, whole[-1].start, max(end, whole[-1].end))
        else:
            whole.append(Secret(secret.kind, secret.start, end))
    return whole


def _candidates(text: str) -> Iterator[Secret]:
    for index, spans in _scanner().scan(text):
        kind, _, accepts = _RULES[index]
        for start, end in spans:
            if kind == "private_key":
                yield from _key_lines(text, start, end)
            elif accepts is None:
                yield Secret(kind, start, end)
            elif kind != "secret" or not context.HARMLESS_NAME.search(text[max(0, start - _NAME_CHARS) : start]):
                value = text[start:end].rstrip(".,;:?)}]")
                if accepts(value) and (inert := _INERT.match(value)):
                    yield Secret(kind, start, start + inert.end())


def _key_lines(text: str, start: int, end: int) -> Iterator[Secret]:
    """Long lines of base64, and one short line after them. A word or a path ends the key, as it could be a command."""
    for number, line in enumerate(each for each in _KEY_LINE.finditer(text, start, end) if each[1]):
        short = len(line[1]) < 20
        one_case = line[1].islower() or (short and line[1].isupper())
        like_a_word = one_case and not line[1].endswith("=")
        if like_a_word or (short and (number == 0 or len(line[1]) % 4)):
            return
        yield Secret("private_key", *line.span())
        if short:
            return
