"""Passes over the rules whose first condition surely fails, without trying each."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import UNSET

from ayenay.core.policy.conditions import Condition, as_folder, fixed_start, is_absolute
from ayenay.wire.errors import Error


class _Shelf:
    """The rules that first test one argument, as a text or as a path, by what it must start with."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._all: list[int] = []
        self._by_start: defaultdict[str, list[int]] = defaultdict(list)
        self._lengths: set[int] = set()

    def add(self, index: int, starts: list[str]) -> None:
        self._all.append(index)
        self._lengths.update(map(len, starts))
        for start in starts:
            self._by_start[start].append(index)

    def worth_trying(self, args: dict[str, Any]) -> list[int]:
        """All of them if the argument is missing or of another type, so that the first can refuse it."""
        try:
            text = self._condition.find(args)
        except Error:
            return self._all
        is_path = self._condition.under is not UNSET
        if not isinstance(text, str) or (is_path and not is_absolute(text)):
            return self._all
        text = as_folder(text) if is_path else text
        return [index for length in self._lengths for index in self._by_start.get(text[:length], ())]


class Sieve:
    def __init__(self, firsts: Sequence[Condition | None]) -> None:
        """Each rule's first condition, or None for a rule that must always be tried."""
        self._always: list[int] = []
        self._shelves: dict[tuple[str, bool], _Shelf] = {}
        for index, first in enumerate(firsts):
            if first and (starts := _starts(first)):
                if (name := (first.arg, first.under is not UNSET)) not in self._shelves:
                    self._shelves[name] = _Shelf(first)
                self._shelves[name].add(index, starts)
            else:
                self._always.append(index)

    def worth_trying(self, args: dict[str, Any]) -> list[int]:
        """In order. A rule that is left out would neither match nor refuse these arguments."""
        if not self._shelves:
            return self._always
        return sorted({*self._always, *(each for shelf in self._shelves.values() for each in shelf.worth_trying(args))})


def _starts(condition: Condition) -> list[str]:
    """A text that fits it starts with one of these. There are none unless it is a single test, of texts alone."""
    given = condition.equals, condition.among, condition.glob, condition.under, condition.lt, condition.gt
    if sum(test is not UNSET for test in given) > 1:
        return []
    if condition.under is not UNSET:
        return [as_folder(condition.under)]
    if condition.glob is not UNSET:
        return [fixed_start(condition.glob)]
    options = condition.among or [condition.equals]
    return options if all(isinstance(option, str) for option in options) else []
