"""Finds the line of a place, such as `rules #2.class`, in a TOML document. tomllib keeps no positions."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
_TOKEN = re.compile(rf"#[^\n]*|{_STRING}|\[\[?|[\]{{}}=,.\n]|[^\s\[\]{{}}=,.#\"']+", re.DOTALL)
# What a message begins with, when it is about one key of a table.
_KEY = re.compile(r"(?:unknown key )?'([^']*)'|(\w+)")


def with_line(text: str, message: str) -> str:
    """`text` is valid TOML, and `message` is "PLACE: cause", or the cause alone at the top level."""
    lines = _Walk(text).lines
    place, _, cause = message.partition(": ")
    if place not in lines:
        place, cause = "", message.removeprefix("top level: ")
    key = _KEY.match(cause)
    line = (key and lines.get(_join(place, key[1] or key[2] or ""))) or lines.get(place)
    return f"line {line}: {message}" if line else message


def _join(place: str, key: str) -> str:
    return f"{place}.{key}" if place else key


class _Walk:
    def __init__(self, text: str) -> None:
        self.lines: dict[str, int] = {}
        self._line = 1
        self._tokens = self._read(text)
        # How many tables each array of tables has so far.
        self._counts: Counter[str] = Counter()
        table = ""
        for token in self._tokens:
            if token in ("[", "[["):
                table = self._key("", next(self._tokens), appends=token == "[[")
            elif token != "\n":
                self._value(self._key(table, token), next(self._tokens))
            # A number or a date may be several tokens.
            while token != "\n":
                token = next(self._tokens, "\n")

    def _read(self, text: str) -> Iterator[str]:
        for token in _TOKEN.findall(text):
            if not token.startswith("#"):
                yield token
            self._line += token.count("\n")

    def _key(self, place: str, token: str, appends: bool = False) -> str:
        """Reads a dotted key, and the `=` or `]` after it."""
        while True:
            place = _join(place, tomllib.loads(f"key = {token}")["key"] if token[0] in "\"'" else token)
            self.lines.setdefault(place, self._line)
            last = next(self._tokens) != "."
            self._counts[place] += appends and last
            if self._counts[place]:
                place = f"{place} #{self._counts[place]}"
                self.lines.setdefault(place, self._line)
            if last:
                return place
            token = next(self._tokens)

    def _value(self, place: str, token: str) -> None:
        self.lines.setdefault(place, self._line)
        if token in ("[", "[["):
            if token == "[[":
                self._value(f"{place} #1", "[")
            number = 1
            while (token := next(self._tokens)) != "]":
                if token == ",":
                    number += 1
                elif token != "\n":
                    self._value(f"{place} #{number}", token)
        elif token == "{":
            awaits_key = True
            while (token := next(self._tokens)) != "}":
                if token == ",":
                    awaits_key = True
                elif awaits_key and token != "\n":
                    awaits_key = False
                    self._value(self._key(place, token), next(self._tokens))
