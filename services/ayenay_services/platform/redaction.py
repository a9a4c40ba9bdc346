"""Puts a marker in the place of each credential, before a text is stored or shown."""

import hmac
import re
from functools import cache
from typing import Any

from msgspec import Raw

from ayenay.core import limits, values
from ayenay.core.values import Arguments
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.wall import (
    MARKER_OPENING,
    Secret,
    find_secrets,
    find_whole_secrets,
    is_plain,
    is_telling,
    may_hold_secret,
)
from ayenay_services.platform.wall.context import is_all_a_password

# Voters cannot see what a marker stands for, so it tells them if that could do something in a shell.
_ACTIVE = re.compile(r"[`;|&<>\s]|\$\(")
# Keys that say nothing of their values, which then go by a name beside or above them.
_PLAIN_KEYS = frozenset({"value", "new", "old", "current"})
_SHORTEST_NUMBER = 100_000


class Redactor:
    """A marker holds a keyed digest: equal credentials give equal markers, and nobody can test a guess against one."""

    def __init__(self, key: bytes) -> None:
        if not key:
            raise Error(Code.BAD_SETTINGS, "this service's secrets lack the wall's key; provision them again")
        self._key = key

    def text(self, text: str) -> str:
        """Prose. The markers that it already has stay as they are."""
        return self._replace(text, find_whole_secrets(text)) if may_hold_secret(text) else text

    def optional(self, what: str, text: str | None) -> str | None:
        """A member's text, held to the limit both before and after."""
        if not text:
            return None
        limits.check_text(what, text)
        if (clean := self.text(text)) is not text:
            limits.check_text(f"{what}, with markers in the place of credentials", clean)
        return clean

    def arguments(self, what: str, data: Raw) -> Arguments:
        """Two values give the same result only if they are the same, so a claim still compares exactly."""
        return self._cleaned(what, values.parse(what, data))

    def _cleaned(self, what: str, given: Arguments) -> Arguments:
        text = given.text
        if MARKER_OPENING not in text and (not may_hold_secret(text) or is_plain(values.strings_of(text))):
            return given
        value = self._with_markers(given.value)
        if value == given.value:
            return given
        return values.parse(what, values.dump(f"{what}, with markers in the place of credentials", value))

    def without_credential(self, what: str, data: Raw) -> Arguments:
        """For arguments that must reach their reader exactly."""
        given = values.parse(what, data)
        if self._cleaned(what, given).text != given.text:
            raise Error(Code.CREDENTIAL, f"{what} hold a credential, or a marker for one; let the performer hold it")
        return given

    def refuse_signed(self, reason: str | None, remarks: str | None = None) -> None:
        """A signature covers these, so only the signer can put the markers in. The error has the texts to sign."""
        clean = {"reason": self.optional("the reason", reason) or reason, "remarks": remarks}
        if remarks and may_hold_secret(remarks):
            given = values.parse("the remarks", remarks.encode()).value
            if (value := self._prose(given)) != given:
                clean["remarks"] = bytes(values.dump("the remarks", value)).decode()
        if clean != {"reason": reason, "remarks": remarks}:
            redacted = {part: text for part, text in clean.items() if text}
            raise Error(Code.CREDENTIAL, "the text holds a credential; sign the redacted text", redacted=redacted)

    def _prose(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._prose(each) for key, each in value.items()}
        return self.text(value) if isinstance(value, str) else value

    def _with_markers(self, whole: dict[str, Any]) -> Any:
        # Keys and values repeat from row to row. What is remembered of them ends with this call.
        string, telling = cache(self._string), cache(is_telling)

        def clean(value: Any, name: str) -> Any:
            """`name` is what the value is called: by its key, or by the flag before it."""
            if isinstance(value, str):
                return string(value, name)
            if isinstance(value, dict):
                label = next((value[key] for key in ("name", "key") if isinstance(value.get(key), str)), name)
                return {
                    string(key, ""): clean(each, label if key.lower() in _PLAIN_KEYS else key)
                    for key, each in value.items()
                }
            if isinstance(value, list):
                flags = (each if isinstance(each, str) and each.startswith("--") else name for each in (name, *value))
                return list(map(clean, value, flags))
            if type(value) is int and value >= _SHORTEST_NUMBER and telling(name) and find_secrets(str(value), name):
                return self._replace(str(value), [Secret("number", 0, len(str(value)))])
            return value

        return clean(whole, "")

    def _string(self, value: str, name: str) -> str:
        secrets = [Secret("password", 0, len(value))] if is_all_a_password(name, value) else find_secrets(value, name)
        # A typed marker must not pass for the credential that it stands for.
        return self._replace(value, secrets, f"{MARKER_OPENING}literal:")

    def _replace(self, text: str, secrets: list[Secret], opening: str = MARKER_OPENING) -> str:
        pieces, at = [], 0
        for secret in secrets:
            hidden = text[secret.start : secret.end]
            digest = hmac.digest(self._key, hidden.encode(), "sha256")[:16].hex()
            kind = secret.kind + ("+shell-syntax" if _ACTIVE.search(hidden) else "")
            pieces += [text[at : secret.start].replace(MARKER_OPENING, opening), f"{MARKER_OPENING}{kind}:{digest}]"]
            at = secret.end
        return "".join([*pieces, text[at:].replace(MARKER_OPENING, opening)])


def refuse_credential(what: str, text: str | None) -> None:
    """For a text that is kept exactly as it was written."""
    if not text:
        return
    for secret in find_secrets(text):
        line = text.count("\n", 0, secret.start) + 1
        raise Error(Code.CREDENTIAL, f"{what} holds a credential ({secret.kind}, on line {line}); take it out")
