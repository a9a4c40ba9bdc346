"""Conditions on a proposal's arguments."""

import fnmatch
import posixpath
import re
from collections.abc import Callable
from decimal import Decimal
from enum import IntEnum
from functools import cached_property, lru_cache, partial
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from ayenay.core import values
from ayenay.wire.errors import Code, Error

_ARGUMENT_PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[[0-9]{1,9}])*")
_STEP = re.compile(r"\[([0-9]+)]|([^.\[\]]+)")
# What lets a string do more than it seems to: a second shell command, or a step out of a folder.
_ESCAPES = (*";&|<>`$()\n\r\0", "..")
_PAST_THE_END = object()
_INFINITY = Decimal("Infinity")
_TYPES = {str: "a string", bool: "a boolean", list: "a list", dict: "an object", type(None): "null"}


class Fit(IntEnum):
    NONE = 0
    # A glob fits, but only by stretching a wildcard over one of the escapes.
    STRETCHED = 1
    EXACT = 2


# Most conditions end in this, and looking up a member of an enum is slow.
NO_FIT = Fit.NONE


@lru_cache(maxsize=8192)
def glob(pattern: str) -> Callable[[str], object]:
    """`*` is any run of characters and `?` any one. All else, brackets included, is itself."""
    if not has_wildcard(pattern):
        return pattern.__eq__
    # fnmatch's expression never backtracks past a `*`, so the time is linear in the text.
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def fixed_start(pattern: str) -> str:
    """What stands before its first wildcard."""
    return pattern.partition("*")[0].partition("?")[0]


def is_stretched(text: str, pattern: str) -> bool:
    return any(text.count(escape) > pattern.count(escape) for escape in _ESCAPES)


class Condition(Struct, frozen=True, dict=True, rename={"among": "in"}):
    arg: str
    equals: Any = UNSET
    among: list[Any] | UnsetType = UNSET
    glob: str | UnsetType = UNSET
    # Any number. msgspec would round a long decimal to fit a union with `float` in it.
    lt: Any = UNSET
    gt: Any = UNSET
    under: str | UnsetType = UNSET

    def __post_init__(self) -> None:
        if not _ARGUMENT_PATH.fullmatch(self.arg):
            raise ValueError(f"{self.arg!r} names no argument: write it as 'env', 'target.host' or 'argv[0]'")
        tests = (self.equals, self.among, self.glob, self.lt, self.gt, self.under)
        if all(test is UNSET for test in tests):
            raise ValueError("a condition needs one of equals, in, glob, lt, gt and under")
        if self.under is not UNSET and not is_absolute(self.under):
            raise ValueError(f"under = {self.under!r} must be an absolute path")
        for expected in (self.equals, self.lt, self.gt, *(self.among or ())):
            if expected is not UNSET and not _is_json(expected):
                raise ValueError(f"no JSON argument can be compared with {expected}")
        for test, bound in (("lt", self.lt), ("gt", self.gt)):
            if bound is not UNSET and _type_of(bound) != "a number":
                raise ValueError(f"{test} must be a number, not {_type_of(bound)}")

    def fit(self, args: dict[str, Any], found: dict[str, Any]) -> Fit:
        """Raises if the argument is missing or of another type, so that leaving it out dodges no rule.

        `found` keeps the arguments that have been looked up, for the conditions that follow.
        """
        if self.arg not in found:
            found[self.arg] = self.find(args)
        value = found[self.arg]
        return NO_FIT if value is _PAST_THE_END else self.fit_value(value)

    def fit_value(self, value: Any) -> Fit:
        for holds in self._tests:
            if not holds(value):
                return NO_FIT
        return Fit.EXACT if self.glob is UNSET else self._fit_glob(value, self.glob)

    @cached_property
    def _tests(self) -> list[Callable[[Any], bool]]:
        """All but the glob. What the policy gives is worked out here once, and not for each proposal."""
        listed = [self.equals] if self.equals is not UNSET else UNSET, self.among
        tests: list[Callable[[Any], bool]] = [
            partial(self._is_one_of, _Options(each)) for each in listed if each is not UNSET
        ]
        if self.bounds:
            floor, ceiling = self.bounds
            tests.append(lambda value: floor < self._number(value) < ceiling)
        if self.under is not UNSET:
            folder = as_folder(self.under)
            tests.append(lambda value: as_folder(self._path(value)).startswith(folder))
        return tests

    @cached_property
    def bounds(self) -> tuple[Decimal, Decimal] | None:
        """What a number must lie between, if it has `lt` or `gt`."""
        if self.lt is UNSET and self.gt is UNSET:
            return None
        floor = -_INFINITY if self.gt is UNSET else values.exact(self.gt)
        return floor, _INFINITY if self.lt is UNSET else values.exact(self.lt)

    @cached_property
    def _steps(self) -> list[str | int]:
        return [key or int(index) for index, key in _STEP.findall(self.arg)]

    def find(self, args: dict[str, Any]) -> Any:
        value: Any = args
        for step in self._steps:
            wanted = "a list" if isinstance(step, int) else "an object"
            if (found := _type_of(value)) != wanted:
                raise Error(Code.BAD_ARGUMENT, f"argument {self.arg!r} must lie in {wanted}, not in {found}")
            if isinstance(step, int) and step >= len(value):
                return _PAST_THE_END
            if isinstance(step, str) and step not in value:
                raise Error(Code.BAD_ARGUMENT, f"argument {self.arg!r} is missing")
            value = value[step]
        return value

    def _require(self, value: Any, *types: str) -> None:
        if types and _type_of(value) not in types:
            wanted = " or ".join(sorted(set(types)))
            raise Error(Code.BAD_ARGUMENT, f"argument {self.arg!r} must be {wanted}, not {_type_of(value)}")

    def _is_one_of(self, options: "_Options", value: Any) -> bool:
        self._require(value, *options.types)
        return value in options

    def _number(self, value: Any) -> Decimal:
        self._require(value, "a number")
        return values.exact(value)

    def _path(self, value: Any) -> str:
        self._require(value, "a string")
        if not is_absolute(value):
            raise Error(Code.BAD_ARGUMENT, f"argument {self.arg!r} must be an absolute path")
        return str(value)

    def _fit_glob(self, value: Any, pattern: str) -> Fit:
        self._require(value, "a string")
        if not glob(pattern)(value):
            return NO_FIT
        return Fit.STRETCHED if is_stretched(value, pattern) else Fit.EXACT


class _Options:
    """The values that a condition lists. A long list costs no more to search than a short one."""

    def __init__(self, options: list[Any]) -> None:
        self.types = set(map(_type_of, options))
        self._scalars = {_scalar(option) for option in options if not isinstance(option, list | dict)}
        self._nested = [option for option in options if isinstance(option, list | dict)]

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, list | dict):
            return any(values.same(value, option) for option in self._nested)
        return _scalar(value) in self._scalars


def _scalar(value: Any) -> tuple[str, Any]:
    """Python holds `True == 1`, so the type is part of the key."""
    return _type_of(value), values.exact(value) if isinstance(value, float) else value


def is_under(path: str, folder: str) -> bool:
    """By the names alone: a symbolic link on the executor's host cannot be seen from here."""
    return as_folder(path).startswith(as_folder(folder))


# Rule after rule asks about the same path, which may be long.
@lru_cache(maxsize=8)
def as_folder(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/")).rstrip("/") + "/"


def is_absolute(path: str) -> bool:
    return path.startswith("/") and "\0" not in path


def _type_of(value: Any) -> str:
    return _TYPES.get(type(value), "a number")


def _is_json(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_json, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int) or (isinstance(value, float | Decimal) and values.exact(value).is_finite())
