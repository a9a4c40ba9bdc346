"""Puts a marker in the place of each credential, before a text is stored or shown."""

import hmac
import re
from typing import Any

from msgspec import Raw

from ayenay.core import limits, values
from ayenay.core.values import Arguments
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.wall import Secret, find_secrets, may_hold_secret

_OPENING = "[ayenay:secret:"
_MARKER = re.compile(rf"({re.escape(_OPENING)}[a-z0-9_+-]{{1,64}}:[0-9a-f]{{32}}\])")
# Voters cannot see what a marker stands for, so it tells them if that could do something in a shell.
_ACTIVE = re.compile(r"[`;|&<>]|\$\(")
_REST = re.compile(r"""[$&*;?|<>=(\[{,](?:[^\s"'`]{0,200}[^\s"'`.,;)\]}])?(?<![,;?])""")


class Redactor:
    """A marker holds a keyed digest: equal credentials give equal markers, and nobody can test a guess against one."""

    def __init__(self, key: bytes) -> None:
        if not key:
            raise Error(Code.BAD_SETTINGS, "this service's secrets lack the wall's key; provision them again")
        self._key = key

    def text(self, text: str) -> str:
        """Prose. The markers that it already has stay as they are."""
        if not may_hold_secret(text):
            return text
        pieces = _MARKER.split(text)
        pieces[::2] = [self._replace(piece, _whole(piece, find_secrets(piece))) for piece in pieces[::2]]
        return "".join(pieces)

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
        given = values.parse(what, data)
        if _OPENING not in given.text and not may_hold_secret(given.text):
            return given
        value = self._value(given.value, "")
        if value == given.value:
            return given
        return values.parse(what, values.dump(f"{what}, with markers in the place of credentials", value))

    def refuse_signed(self, reason: str | None, remarks: str | None = None) -> None:
        """A signature covers these, so only the signer can put the markers in. The error has the texts to sign."""
        clean = {"reason": self.optional("the reason", reason) or reason, "remarks": remarks}
        if remarks and may_hold_secret(remarks):
            given = values.parse("the remarks", remarks.encode()).value
            if (value := self._value(given, None)) != given:
                clean["remarks"] = bytes(values.dump("the remarks", value)).decode()
        if clean != {"reason": reason, "remarks": remarks}:
            redacted = {part: text for part, text in clean.items() if text}
            raise Error(Code.CREDENTIAL, "the text holds a credential; sign the redacted text", redacted=redacted)

    def _value(self, value: Any, name: str | None) -> Any:
        """`name` is the key that the value is under, or None for values that are prose."""
        if isinstance(value, dict):
            inner = "" if name is not None else None
            return {self._value(k, inner): self._value(v, None if name is None else k) for k, v in value.items()}
        if isinstance(value, list):
            return [self._value(each, name) for each in value]
        if not isinstance(value, str):
            return value
        if name is None:
            return self.text(value)
        secrets = find_secrets(value, name)
        if secrets and secrets[0].start == 0 and secrets != find_secrets(value):
            # Its key says that all of the value is one.
            secrets = _whole(value, secrets)
        # A typed marker must not pass for the credential that it stands for.
        return self._replace(value, secrets, f"{_OPENING}literal:")

    def _replace(self, text: str, secrets: list[Secret], opening: str = _OPENING) -> str:
        pieces, at = [], 0
        for secret in secrets:
            hidden = text[secret.start : secret.end]
            digest = hmac.digest(self._key, hidden.encode(), "sha256")[:16].hex()
            kind = secret.kind + ("+shell-syntax" if _ACTIVE.search(hidden) else "")
            pieces += [text[at : secret.start].replace(_OPENING, opening), f"{_OPENING}{kind}:{digest}]"]
            at = secret.end
        return "".join([*pieces, text[at:].replace(_OPENING, opening)])


def _whole(text: str, secrets: list[Secret]) -> list[Secret]:
    """The scanner stops at a character that could act in a command. Where none can, the rest is hidden too."""
    whole: list[Secret] = []
    for secret in secrets:
        if whole and secret.start < whole[-1].end:
            whole[-1] = Secret(whole[-1].kind, whole[-1].start, max(secret.end, whole[-1].end))
        else:
            rest = _REST.match(text, secret.end)
            whole.append(Secret(secret.kind, secret.start, rest.end() if rest else secret.end))
    return whole


def refuse_credential(what: str, text: str | None) -> None:
    """For a text that is kept exactly as it was written."""
    for secret in find_secrets(text or ""):
        line = (text or "").count("\n", 0, secret.start) + 1
        raise Error(Code.CREDENTIAL, f"{what} holds a credential ({secret.kind}, on line {line}); take it out")
