"""Passes over the rules whose first condition surely fails, without trying each."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from msgspec import UNSET

from ayenay.core import values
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


class _Ranges:
    """The rules that first test one argument as a number, with their bounds."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self.bounds: dict[int, tuple[Decimal, Decimal]] = {}

    def worth_trying(self, args: dict[str, Any]) -> list[int]:
        try:
            value = self._condition.find(args)
        except Error:
            return list(self.bounds)
        if type(value) not in (int, float, Decimal):
            return list(self.bounds)
        number = values.exact(value)
        return [index for index, (floor, ceiling) in self.bounds.items() if floor < number < ceiling]


class Sieve:
    def __init__(self, firsts: Sequence[Condition | None]) -> None:
        """Each rule's first condition, or None for a rule that must always be tried."""
        self._always: list[int] = []
        shelves: dict[tuple[str, bool], _Shelf] = {}
        ranges: dict[str, _Ranges] = {}
        for index, first in enumerate(firsts):
            if first and (starts := _starts(first)):
                if (name := (first.arg, first.under is not UNSET)) not in shelves:
                    shelves[name] = _Shelf(first)
                shelves[name].add(index, starts)
            elif first and first.bounds and first.equals is UNSET and first.among is UNSET:
                ranges.setdefault(first.arg, _Ranges(first)).bounds[index] = first.bounds
            else:
                self._always.append(index)
        self._shelves: list[_Shelf | _Ranges] = [*shelves.values(), *ranges.values()]

    def worth_trying(self, args: dict[str, Any]) -> list[int]:
        """In order. A rule that is left out would neither match nor refuse these arguments."""
        if not self._shelves:
            return self._always
        return sorted({*self._always, *(each for shelf in self._shelves for each in shelf.worth_trying(args))})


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
