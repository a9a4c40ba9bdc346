"""JSON arguments that keep their exact value: large integers, long decimals and every character."""

import math
import os
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from hashlib import sha256
from typing import Any

import msgspec

from ayenay.core import limits
from ayenay.wire.errors import Code, Error

_UNROUNDED = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
# Past this many digits a whole number in float notation is not written out to be compared.
_WHOLE_DIGITS = 40
_NUMBERS = (int, float, Decimal)


def exact_float(text: str) -> float | Decimal:
    """A float where that loses nothing, and otherwise a Decimal."""
    number = float(text)
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else Decimal(text)


def exact(number: int | float | Decimal) -> Decimal:
    """The number as it is written: 0.1 is one tenth."""
    return Decimal(repr(number) if isinstance(number, float) else number)


def _normal_number(text: str) -> int | Decimal:
    number = Decimal(text).normalize(_UNROUNDED)
    whole = number.adjusted() < _WHOLE_DIGITS and number == number.to_integral_value()
    return int(number) if whole else number


_encode = msgspec.json.Encoder(order="sorted", decimal_format="number", enc_hook=os.fspath).encode
_decode_normal = msgspec.json.Decoder(float_hook=_normal_number).decode
decode = msgspec.json.Decoder(float_hook=exact_float).decode


class Arguments(msgspec.Struct, frozen=True):
    """A JSON object within the limits, and its text with sorted keys."""

    value: dict[str, Any]
    text: str


def fingerprint(value: Any) -> bytes:
    """Equal for the same JSON value: key order and `1` against `1.0` make no difference."""
    return sha256(_encode(_decode_normal(_encode(value)))).digest()


def action_fingerprint(action: str, args_fingerprint: bytes) -> str:
    """Equal for the same action with the same arguments."""
    return sha256(args_fingerprint + action.encode()).hexdigest()


def same(left: Any, right: Any) -> bool:
    """Whether two decoded values are one JSON value. It reads no more than the smaller of them."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        return exact(left) == exact(right)
    return type(left) is type(right) and left == right


def parse(what: str, data: bytes | msgspec.Raw) -> Arguments:
    """Read a JSON object. Its text is written anew, so a repeated key cannot be read in two ways."""
    limits.check_size(what, len(data), limits.ARGS_BYTES)
    try:
        value = decode(data)
    except RecursionError:
        raise too_deep(what) from None
    except ArithmeticError:
        raise Error(Code.MALFORMED, f"{what}: a number's exponent is out of range") from None
    except msgspec.DecodeError as error:
        raise Error(Code.MALFORMED, f"{what}: not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise Error(Code.MALFORMED, f'{what}: must be a JSON object, such as {{"path": "/tmp/x"}}')
    text = _encode(value).decode()
    if text.count("{") + text.count("[") > limits.ARGS_DEPTH:
        _check_depth(what, value)
    return Arguments(value, text)


def dump(what: str, value: Any) -> msgspec.Raw:
    """Write a caller's value as JSON, refusing what JSON would change."""
    try:
        data = _encode(value)
        if b"null" in data or b"NaN" in data or b"Infinity" in data:
            _check_finite(msgspec.to_builtins(value, builtin_types=[Decimal], enc_hook=repr))
    except RecursionError:
        raise too_deep(what) from None
    except (TypeError, ValueError) as error:
        raise Error(Code.MALFORMED, f"{what}: cannot be written as JSON: {error}") from None
    limits.check_size(what, len(data), limits.ARGS_BYTES)
    return msgspec.Raw(data)


def too_deep(what: str) -> Error:
    return Error(Code.TOO_DEEP, f"{what}: nested deeper than the limit of {limits.ARGS_DEPTH} levels")


def _check_depth(what: str, value: dict[str, Any]) -> None:
    level: list[Any] = [value]
    for _ in range(limits.ARGS_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
    if level:
        raise too_deep(what)


def _check_finite(value: Any) -> None:
    # msgspec writes NaN and the infinities as null, so voters would see another value.
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            _check_finite(child)
    elif (isinstance(value, float) and not math.isfinite(value)) or (
        isinstance(value, Decimal) and not value.is_finite()
    ):
        raise ValueError(f"JSON has no {value}")
