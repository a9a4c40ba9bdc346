"""Members' text, made fit to be read on any screen: it cannot hide itself or turn around."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode
_COLOURS = {
    "green": ("approve", "approved", "succeeded", "ok", "standard", "ratified"),
    "red": ("reject", "rejected", "failed", "unknown", "revoked", "fail", "degraded", "overdue"),
    "yellow": ("request_changes", "abstain", "pending", "escalated", "claimed", "warn", "deferred", "provisional"),
}
COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words}
# Python calls these printable, but a screen draws nothing for them: fillers and variation selectors.
_INVISIBLE = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# Only these runs need a look at each character.
_UNUSUAL = re.compile(r"[^ -~]+")


def compact_json(value: Any) -> str:
    return _encode(value).decode()


def json_text(value: Any, indent: int = 0) -> str:
    return msgspec.json.format(compact_json(value), indent=indent)


def shows(text: str) -> bool:
    """Whether every character shows as itself."""
    return text.isprintable() and (text.isascii() or not _INVISIBLE.search(text))


def safe(text: object) -> str:
    """One line, with every character that would not show as itself written as an escape."""
    return escaped(str(text), ascii)


def escaped(text: str, quote: Callable[[str], str]) -> str:
    def escape(run: re.Match[str]) -> str:
        return "".join(each if shows(each) else quote(each)[1:-1] for each in run[0])

    return text if shows(text) else _UNUSUAL.sub(escape, text)
