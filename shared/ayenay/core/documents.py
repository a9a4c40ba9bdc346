"""Reads a TOML document into a struct, with errors that say where the fault is and what was meant."""

import re
import tomllib
from collections.abc import Callable
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from ayenay.core.names import suggestion
from ayenay.core.places import with_line
from ayenay.core.texts import stray
from ayenay.core.values import exact_float
from ayenay.wire.errors import Error

Shape = TypeVar("Shape")

_describe: Callable[[type], inspect.Type] = cache(inspect.type_info)

# tomllib takes quadratic time and memory over the parts of a dotted key.
_KEY_PARTS = 32
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_KEY_PARTS}}}""")


def read_toml(text: str, shape: type[Shape], code: str, overrides: dict[str, Any] | None = None) -> Shape:
    """A field whose type has a `parse` class method is read by that method."""
    if found := _LONG_KEY.search(text):
        lines = text.count("\n", 0, found.start()) + 1
        raise Error(code, f"line {lines}: a dotted name has more than the limit of {_KEY_PARTS} parts")
    try:
        document = tomllib.loads(text, parse_float=exact_float) | (overrides or {})
    except RecursionError:
        raise Error(code, "not valid TOML: nested too deeply") from None
    except ArithmeticError:
        raise Error(code, "not valid TOML: a number's exponent is out of range") from None
    except ValueError as error:
        number = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        raise Error(code, f"not valid TOML: {error}{stray(line)}") from None
    try:
        _check_words(document, _describe(shape), "")
        return msgspec.convert(document, shape, dec_hook=_parse_field)
    except RecursionError:
        raise Error(code, "not valid TOML: nested too deeply") from None
    except ValueError as error:
        raise Error(code, with_line(text, _count_from_one(str(error)))) from None
    except Error as error:
        raise Error(error.code, with_line(text, error.message)) from None


def _parse_field(shape: Any, value: Any) -> Any:
    parse: Callable[[Any], Any] = (lambda text: Path(text).expanduser()) if shape is Path else shape.parse
    return parse(value)


def _count_from_one(message: str, table: str = "") -> str:
    """msgspec's "... - at `$.rules[0].class`" becomes "rules #1.class: ..."."""
    found = re.fullmatch(r"(.*) - at `\$(.*)`", message, re.DOTALL)
    problem, place = found.groups() if found else (message, "")
    place = table + re.sub(r"\[(\d+)]", lambda index: f" #{int(index[1]) + 1}", place).replace("[...]", ".*")
    return f"{place.removeprefix('.')}: {problem}" if place else problem


def _check_entry(value: Any, shape: inspect.Type, place: str) -> None:
    """msgspec does not say under which key of a table a fault lies, so each entry is read by itself."""
    _check_words(value, shape, place)
    if isinstance(shape, inspect.CollectionType) and isinstance(value, list):
        for number, child in enumerate(value, 1):
            _check_entry(child, shape.item_type, f"{place} #{number}")
    elif isinstance(shape, inspect.StructType):
        try:
            msgspec.convert(value, shape.cls, dec_hook=_parse_field)
        except msgspec.ValidationError as error:
            raise ValueError(_count_from_one(str(error), place)) from None


def _check_words(value: Any, shape: inspect.Type, place: str) -> None:
    """Refuse an unknown key or choice. msgspec would too, but it cannot name the nearest known one."""
    match shape, value:
        case inspect.StructType(), dict():
            fields = {field.encode_name: field.type for field in shape.fields}
            for key, child in value.items():
                if key not in fields:
                    raise ValueError(f"{place or 'top level'}: unknown key {key[:80]!r}; {suggestion(key, fields)}")
                _check_words(child, fields[key], f"{place}.{key}" if place else key)
        case inspect.DictType(), dict():
            for key, child in value.items():
                _check_entry(child, shape.value_type, f"{place}.{key}")
        case inspect.CollectionType(), list():
            for number, child in enumerate(value, 1):
                _check_words(child, shape.item_type, f"{place} #{number}")
        case inspect.UnionType(), _:
            for option in shape.types:
                _check_words(value, option, place)
        case inspect.EnumType(), str():
            members: list[Enum] = list(shape.cls)
            if value not in (known := [member.value for member in members]):
                raise ValueError(f"{place}: unknown value {value[:80]!r}; {suggestion(value, known)}")
