"""The bodies of requests and replies."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from ayenay.core import values
from ayenay.wire.errors import Code, Error, Failure

# What a caller is told of a fault that nobody foresaw, since the exception might quote a secret.
UNFORESEEN = "the service failed; its log has the cause"

_ONE_LINE = re.compile(r"Expected `str` matching regex '\^\[\^\S*\{1,(\d+)}\S*'")

encode = msgspec.json.Encoder(decimal_format="number").encode


def read_body(decode: Callable[[bytes], Any], data: bytes) -> Any:
    try:
        # msgspec does not look inside a field that it keeps raw.
        data.decode()
        return decode(data or b"{}")
    except UnicodeDecodeError as error:
        raise Error(Code.MALFORMED, f"the request is not valid UTF-8 (byte {error.start})") from None
    except RecursionError:
        raise values.too_deep("the request") from None
    except ValueError as error:
        raise Error(Code.MALFORMED, f"the request is malformed: {_in_words(str(error))}") from None


def _in_words(complaint: str) -> str:
    """msgspec quotes the pattern of a key, label or note, which helps nobody."""
    return _ONE_LINE.sub(r"Expected one line of 1 to \1 characters", complaint)[:300]


def refusal_body(error: Error) -> bytes:
    return encode(Failure(error.problem))
