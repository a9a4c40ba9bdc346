"""JSON arguments that keep their exact value: large integers, long decimals and every character."""

import math
import os
import re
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
_ONE_BRACKET, _NO_STRUCTURE = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)) - set(b'"[]{}'))
# In MessagePack, a float whose exponent has every bit set.
_PACKED_NON_FINITE = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]")


def exact_float(text: str) -> float | Decimal:
    """A float where that loses nothing, and otherwise a Decimal."""
    number = float(text)
    # A float keeps any 15 digits.
    if len(text) <= 16 and "e" not in text and "E" not in text:
        return number
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else Decimal(text)


def exact(number: int | float | Decimal) -> Decimal:
    """The number as it is written: 0.1 is one tenth."""
    return Decimal(repr(number) if isinstance(number, float) else number)


def _normal_number(text: str) -> int | Decimal:
    number = Decimal(text).normalize(_UNROUNDED)
    whole = number.adjusted() < _WHOLE_DIGITS and number == number.to_integral_value()
    return int(number) if whole else number


_encode = msgspec.json.Encoder(order="sorted", decimal_format="number", enc_hook=os.fspath).encode
_pack = msgspec.msgpack.Encoder().encode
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
    _check_depth(what, written := _encode(value))
    return Arguments(value, written.decode())


def strings_of(text: str) -> str:
    """Every key and string of some compact JSON, unescaped, with a line break before and after each."""
    quoted = _without_escaped_quotes(text.encode()).replace(b'"', b"\\n")
    return msgspec.json.decode(b'"%b"' % quoted, type=str)


def dump(what: str, value: Any) -> msgspec.Raw:
    """Write a caller's value as JSON, refusing what JSON would change."""
    try:
        data = _encode(value)
        if b"NaN" in data or b"Infinity" in data or (b"null" in data and _may_hold_non_finite_float(value)):
            _check_finite(msgspec.to_builtins(value, builtin_types=[Decimal], enc_hook=repr))
    except RecursionError:
        raise too_deep(what) from None
    except (TypeError, ValueError) as error:
        raise Error(Code.MALFORMED, f"{what}: cannot be written as JSON: {error}") from None
    limits.check_size(what, len(data), limits.ARGS_BYTES)
    return msgspec.Raw(data)


def too_deep(what: str) -> Error:
    return Error(Code.TOO_DEEP, f"{what}: nested deeper than the limit of {limits.ARGS_DEPTH} levels")


def _without_escaped_quotes(data: bytes) -> bytes:
    """The same JSON, in which every quotation mark begins or ends a string."""
    return data.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")


def _check_depth(what: str, data: bytes) -> None:
    """It works on the brackets alone, since walking many small values takes longer than parsing them did."""
    if data.count(b"{") + data.count(b"[") <= limits.ARGS_DEPTH:
        return
    outside_strings = _without_escaped_quotes(data).translate(_ONE_BRACKET, _NO_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(outside_strings.split(b'"')[::2])
    for _ in range(limits.ARGS_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    if brackets:
        raise too_deep(what)


def _may_hold_non_finite_float(value: Any) -> bool:
    """MessagePack keeps a float's bits, and searching those is much quicker than walking the value."""
    try:
        return bool(_PACKED_NON_FINITE.search(_pack(value)))
    except (OverflowError, TypeError):
        return True


def _check_finite(value: Any) -> None:
    # msgspec writes NaN and the infinities as null, so voters would see another value.
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            _check_finite(child)
    elif (isinstance(value, float) and not math.isfinite(value)) or (
        isinstance(value, Decimal) and not value.is_finite()
    ):
        raise ValueError(f"JSON has no {value}")
