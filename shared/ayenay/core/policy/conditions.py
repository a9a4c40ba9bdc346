"""Conditions on a proposal's arguments."""

import fnmatch
import posixpath
import re
from collections.abc import Callable
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from ayenay.core import values
from ayenay.wire.errors import Code, Error

_ARGUMENT_PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[\d{1,9}])*")
_STEP = re.compile(r"[^.\[\]]+")
# What lets a string do more than it seems to: a second shell command, or a step out of a folder.
_ESCAPES = (*";&|<>`$()\n\r\0", "..")
_PAST_THE_END = object()


class Fit(IntEnum):
    NONE = 0
    # A glob fits, but only by stretching a wildcard over one of the escapes.
    STRETCHED = 1
    EXACT = 2


@lru_cache(maxsize=8192)
def glob(pattern: str) -> Callable[[str], object]:
    """`*` is any run of characters and `?` any one. All else, brackets included, is itself."""
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match


class Condition(Struct, frozen=True, rename={"among": "in"}):
    arg: str
    equals: Any = UNSET
    among: list[Any] | UnsetType = UNSET
    glob: str | UnsetType = UNSET
    lt: int | float | UnsetType = UNSET
    gt: int | float | UnsetType = UNSET
    under: str | UnsetType = UNSET

    def __post_init__(self) -> None:
        if not _ARGUMENT_PATH.fullmatch(self.arg):
            raise ValueError(f"{self.arg!r} names no argument: write it as 'env', 'target.host' or 'argv[0]'")
        tests = (self.equals, self.among, self.glob, self.lt, self.gt, self.under)
        if all(test is UNSET for test in tests):
            raise ValueError("a condition needs one of equals, in, glob, lt, gt and under")
        if self.under is not UNSET and not _is_absolute(self.under):
            raise ValueError(f"under = {self.under!r} must be an absolute path")
        for expected in (self.equals, self.lt, self.gt, *(self.among or ())):
            if expected is not UNSET and not _is_json(expected):
                raise ValueError(f"no JSON argument can be compared with {expected}")

    def fit(self, args: dict[str, Any]) -> Fit:
        """Raises if the argument is missing or of another type, so that leaving it out dodges no rule."""
        value = self._find(args)
        return Fit.NONE if value is _PAST_THE_END else self.fit_value(value)

    def fit_value(self, value: Any) -> Fit:
        holds = (
            (self.equals is UNSET or self._is_one_of(value, [self.equals]))
            and (self.among is UNSET or self._is_one_of(value, self.among))
            and (self.lt is UNSET or self._number(value) < _exact(self.lt))
            and (self.gt is UNSET or self._number(value) > _exact(self.gt))
            and (self.under is UNSET or is_under(self._path(value), self.under))
        )
        if not holds:
            return Fit.NONE
        return Fit.EXACT if self.glob is UNSET else self._fit_glob(value, self.glob)

    def _find(self, args: dict[str, Any]) -> Any:
        value: Any = args
        for step in _STEP.findall(self.arg):
            if isinstance(value, list) and step.isdecimal():
                if int(step) >= len(value):
                    return _PAST_THE_END
                value = value[int(step)]
            elif isinstance(value, dict) and step in value:
                value = value[step]
            else:
                raise Error(Code.BAD_ARGUMENT, f"argument {self.arg!r} is missing")
        return value

    def _require(self, value: Any, *types: str) -> None:
        if types and _type_of(value) not in types:
            wanted = " or ".join(sorted(set(types)))
            raise Error(Code.BAD_ARGUMENT, f"argument {self.arg!r} must be {wanted}, not {_type_of(value)}")

    def _is_one_of(self, value: Any, options: list[Any]) -> bool:
        self._require(value, *map(_type_of, options))
        return value in options if isinstance(value, str) else any(values.same(value, option) for option in options)

    def _number(self, value: Any) -> Decimal:
        self._require(value, "a number")
        return _exact(value)

    def _path(self, value: Any) -> str:
        self._require(value, "a string")
        if not _is_absolute(value):
            raise Error(Code.BAD_ARGUMENT, f"argument {self.arg!r} must be an absolute path")
        return str(value)

    def _fit_glob(self, value: Any, pattern: str) -> Fit:
        self._require(value, "a string")
        if not glob(pattern)(value):
            return Fit.NONE
        stretched = any(value.count(escape) > pattern.count(escape) for escape in _ESCAPES)
        return Fit.STRETCHED if stretched else Fit.EXACT


def is_under(path: str, folder: str) -> bool:
    """By the names alone: a symbolic link on the executor's host cannot be seen from here."""
    path, folder = (posixpath.normpath("/" + each.lstrip("/")) for each in (path, folder))
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _is_absolute(path: str) -> bool:
    return path.startswith("/") and "\0" not in path


def _exact(number: int | float | Decimal) -> Decimal:
    return Decimal(repr(number) if isinstance(number, float) else number)


def _type_of(value: Any) -> str:
    names = {str: "a string", bool: "a boolean", list: "a list", dict: "an object", type(None): "null"}
    return names.get(type(value), "a number")


def _is_json(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_json, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int) or (isinstance(value, float) and _exact(value).is_finite())
