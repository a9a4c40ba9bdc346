"""Awkward values, and messages of any msgspec type that are made of them.

A message is mostly sound, since one with many faults would only ever meet the first check.
"""

import json
import os
import random
import re
from base64 import b64encode

from msgspec import inspect

# How many times the suite's number of examples to try.
EFFORT = int(os.getenv("AYENAY_TEST_EFFORT", "1"))


def literal(text):
    """JSON that `as_json` writes as it stands."""
    return f"<<{text}>>"


def as_json(value):
    return re.sub(r'"<<([^"]*)>>"', r"\1", json.dumps(value)).encode()


TEXTS = [
    *("", " ", "\0", "a\0b", "\n", "a\r\nb", "\x1b[2J", "\x7f", "\x85", "\u2028", "\u202e", "\ufeff", "\uffff"),
    *("\udcff", "é", "İß", "\U0010ffff", "٣", "²", "-1", "0", "nan", "1e999", "9" * 30, "null", "_intent"),
    *("%", "%00", "_", "\\", "'", '"', "*", ">", "a.>", "[", "[z-a]", "(", "{0}", "{{7}}", "%s", "<b>", "~none", "."),
    *("[ayenay:secret:", "password=" + "hunter2Xy9", "x" * 64, "é" * 200, "é" * 256, "x" * 257, "ab " * 3000),
]
WHOLE = [0, 1, -1, 2, 255, 2**15, 2**31, -(2**31) - 1, 2**53 + 1, 2**62 - 1, 2**63 - 1, 2**63, 2**64, -(2**63), 10**40]
NUMBERS = [*WHOLE, 0.5, -0.0, 5e-324, 1e-9, 1e18, 1e308, -1e308]
ODD_NUMBERS = ["NaN", "-Infinity", "1e999", "1e-999", "1e999999999", "0." + "1" * 400, "9" * 4000, "9" * 5000]
TIMES = [
    *("0001-01-01T00:00:00Z", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31T23:59:59.999999Z"),
    *("1969-12-31T23:59:59Z", "2016-12-31T23:59:60Z", "2027-02-30T00:00:00Z", "2027-01-01T00:00:00", "2027-01-01"),
]

DEEP = ["[" * depth + "]" * depth for depth in (31, 300, 5000)]
_PLAIN = [*TEXTS, *NUMBERS, None, True, False, [], {}]
_LITERALS = [literal(each) for each in (*ODD_NUMBERS, *DEEP)]
_JSON_TYPES = {
    **dict.fromkeys((inspect.StrType, inspect.BytesType), str),
    **dict.fromkeys((inspect.IntType, inspect.FloatType), int),
    **dict.fromkeys((inspect.VarTupleType, inspect.ListType), list),
    **dict.fromkeys((inspect.RawType, inspect.DictType), dict),
}


class Awkward(random.Random):
    """The same seed gives the same values. Hypothesis's also depend on which modules the services have loaded."""

    def one_in(self, many):
        return self.randrange(many) == 0

    def text(self):
        return self.choice(TEXTS)

    def anything(self):
        value = self.choice(_PLAIN + _LITERALS)
        return self.choice([value, value, [value], {self.text(): value}])

    def message(self, kind, sound):
        """`sound` gives, by a field's name, values with which a message gets past the lookups."""
        return self._value(inspect.type_info(kind), "", sound)

    def _value(self, shape, name, sound):
        match shape:
            case inspect.Metadata():
                return self._value(shape.type, name, sound)
            case inspect.UnionType():
                options = [each for each in shape.types if not isinstance(each, inspect.NoneType)]
                return None if self.one_in(8) else self._value(self.choice(options), name, sound)
            case inspect.StructType():
                optional = sum(not field.required for field in shape.fields)
                return {
                    field.encode_name: self.anything()
                    if self.one_in(16)
                    else self._value(field.type, field.name, sound)
                    for field in shape.fields
                    if field.required or self.one_in(2 + optional // 4)
                }
        if name in sound and isinstance(sound[name][0], _JSON_TYPES.get(type(shape), ())) and not self.one_in(4):
            return self.choice(sound[name])
        return self._of_its_type(shape, name, sound)

    def _of_its_type(self, shape, name, sound):
        match shape:
            case inspect.StrType():
                return self.text()
            case inspect.BytesType():
                return b64encode(self.randbytes(1) * (shape.min_length or 1)).decode()
            case inspect.IntType() | inspect.FloatType():
                bounds = [each for each in (shape.ge, shape.le, shape.lt and shape.lt - 1) if each is not None]
                numbers = WHOLE if isinstance(shape, inspect.IntType) else NUMBERS
                return self.choice(bounds if bounds and self.one_in(3) else numbers)
            case inspect.BoolType():
                return self.one_in(2)
            case inspect.DateTimeType():
                return self.choice(TIMES)
            case inspect.EnumType():
                return self.choice(list(shape.cls)).value
            case inspect.LiteralType():
                return self.choice(shape.values)
            case inspect.CollectionType():
                return [self._value(shape.item_type, name, sound) for _ in range(self.randrange(4))]
            case inspect.RawType() | inspect.DictType() | inspect.AnyType():
                return {self.choice(["a", self.text()]): self.anything() for _ in range(self.randrange(3))}
        raise NotImplementedError(f"there are no awkward values for {shape}")


def tries(seed, count):
    """A source of values for each try. More effort adds tries, and leaves the first ones as they are."""
    return [Awkward(f"{seed} {number}") for number in range(count * EFFORT)]
