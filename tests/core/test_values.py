"""Arguments keep their value, or are refused."""

import json
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ayenay.core import limits, values
from tests.support.deployment import refused


def nested(scalars, keys):
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
    )


FINITE = {"allow_nan": False, "allow_infinity": False}
ANY = nested(
    st.none() | st.booleans() | st.integers() | st.floats(**FINITE) | st.decimals(**FINITE) | st.text(), st.text()
)
ALIKE = nested(st.sampled_from([None, True, False, 0, -0.0, 1, 1.0, "1", 1e23, 10**23]), st.sampled_from("ab"))


def sent(value):
    return values.parse("args", values.dump("args", value))


def test_accents_nul_big_integers_and_long_decimals_come_back_as_they_went():
    args = {"é\0": "e\u0301\0😀", "big": 2**53 + 1, "huge": -(10**60) - 1, "long": Decimal("0.10000000000000000001")}

    assert sent(args).value == args


@given(ANY)
def test_another_parser_reads_the_stored_text_as_the_value_that_was_sent(value):
    stored = sent({"x": value})

    assert values.same(json.loads(stored.text, parse_float=Decimal), {"x": value})
    assert values.fingerprint(stored.value) == values.fingerprint({"x": value})


@given(ALIKE, ALIKE)
def test_fingerprints_are_equal_for_the_same_values_alone(left, right):
    assert (values.fingerprint(left) == values.fingerprint(right)) == values.same(left, right)


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        ('{"a": 1, "b": 2}', '{"b": 2.0, "a": 10e-1}', True),
        ("1e23", str(10**23), True),
        ("true", "1", False),
        ("[false]", "[0]", False),
        ('"1"', "1", False),
        ("[1, 2]", "[2, 1]", False),
        ('{"a": null}', "{}", False),
        ("9007199254740993", "9007199254740992.0", False),
        ("0.1", "0.10000000000000000001", False),
        ("1e400", "2e400", False),
    ],
)
def test_sameness_is_of_the_value_and_not_its_spelling(left, right, same):
    left, right = values.decode(left), values.decode(right)

    assert (values.same(left, right), values.fingerprint(left) == values.fingerprint(right)) == (same, same)


@pytest.mark.parametrize("value", [float("nan"), [{"a": float("-inf")}], Decimal("NaN"), "\ud800", {1: 2}, object()])
def test_a_value_that_json_would_change_is_not_sent(value):
    with refused("malformed", "args: cannot be written as JSON"):
        values.dump("args", {"x": value})


@pytest.mark.parametrize("value", [b"NaN", b"Infinity", b'"\\ud800"', b'"\\udc00"', b'"\xff"', b"1e" + b"9" * 30, b""])
def test_text_that_is_no_json_value_is_refused(value):
    with refused("malformed", "args: "):
        values.parse("args", b'{"x": %b}' % value)


def test_a_repeated_key_is_stored_once():
    assert values.parse("args", b'{"env": "dev", "env": "prod"}').text == '{"env":"prod"}'


def test_the_limits_of_depth_and_size_are_exact():
    def deep(levels):
        return b'{"x":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"

    assert values.parse("args", deep(32)).text == deep(32).decode()
    for levels in (33, 100_000):
        with refused("too_deep", "32 levels"):
            values.parse("args", deep(levels))
    assert len(sent({"x": "a" * (limits.ARGS_BYTES - 8)}).text) == limits.ARGS_BYTES
    with refused("too_large", "512 KiB"):
        sent({"x": "a" * (limits.ARGS_BYTES - 7)})


@given(st.lists(st.text('[]{}"\\', max_size=4), min_size=limits.ARGS_DEPTH - 2, max_size=limits.ARGS_DEPTH + 1))
def test_brackets_and_quotes_within_strings_do_not_count_toward_the_depth(texts):
    value = {}
    for number, text in enumerate(texts[:-1]):
        value = [text, value, text] if number % 2 else {text: value}
    value = {texts[-1]: value}

    if len(texts) < limits.ARGS_DEPTH:
        assert sent(value).value == value
    else:
        with refused("too_deep"):
            sent(value)


def test_no_number_loses_a_digit_around_the_length_that_a_float_can_hold():
    pick = random.Random(15)
    for _ in range(5000):
        digits = str(pick.randrange(10 ** pick.randint(13, 18))).zfill(13)
        point = pick.randint(1, len(digits) - 1)
        text = f"{pick.choice(['', '-'])}{int(digits[:point])}.{digits[point:]}"
        assert values.exact(values.decode(text)) == Decimal(text)
