"""A parser gives a value or its own error, and no changed proof verifies as something else."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bad_input import proofs
from tests.bad_input.awkward import DEEP, EFFORT, ODD_NUMBERS, TEXTS, TIMES, as_json, tries
from tests.bad_input.parsers import PARSERS

PIECES = [each.encode(errors="surrogateescape") for each in (*TEXTS, *ODD_NUMBERS, *DEEP, "\\ud800", "\\u0000")]
QUOTE = b'{"answer":1,"quote":"The index is needed."}'
places = st.integers(0, 999)
edits = st.lists(st.tuples(places, st.integers(0, 8), st.sampled_from(PIECES) | st.binary(max_size=4)), max_size=3)


def edited(data, changes):
    for thousandths, dropped, piece in changes:
        at = len(data) * thousandths // 1000
        data = data[:at] + piece + data[at + dropped :]
    return data


def with_an_odd_value(awkward, value):
    if isinstance(value, dict | list) and value and not awkward.one_in(12):
        place, changed = awkward.choice(list(value) if isinstance(value, dict) else range(len(value))), value.copy()
        changed[place] = with_an_odd_value(awkward, value[place])
        return changed
    return awkward.choice(TIMES) if awkward.one_in(8) else awkward.anything()


@pytest.mark.parametrize("name", PARSERS)
def test_an_edited_input_gives_a_value_or_the_parsers_own_error(name):
    parser = PARSERS[name]
    assert any(map(parser.accepts, parser.seeds))

    @settings(max_examples=30 * EFFORT)
    @given(st.sampled_from(parser.seeds), edits)
    def check(seed, changes):
        parser.accepts(edited(seed, changes))

    check()


@pytest.mark.parametrize(
    ("name", "before", "piece", "after", "accepted"),
    [
        ("policy", b"[", b"a.", b"a]", False),
        ("policy", b"", b"'a b' . ", b"a = 1", False),
        ("credentials", b"", b"\n", b"", False),
        ("model_vote", b"", b'{"</think>', b"", False),
        ("model_vote", b'{"vote":"reject","position":"', b"x", b'"}', False),
        ("model_topics", b'{"topics":[{"title":"a","sides":[[', QUOTE + b",", QUOTE + b"]]}]}", False),
        ("tool_call", b'{"tool_input":{"a":', b"[", b"", False),
        ("shell", b"", b"x", b"", True),
        ("tool_call", b'{"tool_use_id":"a","tool_name":"Read","tool_input":{"file_path":"', b"a/", b'"}}', False),
    ],
)
def test_the_longest_input_of_the_worst_shape_is_cheap(name, before, piece, after, accepted):
    assert PARSERS[name].stretch(before, piece, after, most_s=10) == accepted


async def test_a_changed_receipt_or_export_fails_or_says_the_same(scene):
    pending, *_, rejected = (await scene.sound_values("quorum"))["id"]
    await scene.cedar.withdraw(pending)
    await proofs.save(scene.deployment, rejected)

    for name, parser in proofs.proof_parsers(scene.deployment.home.path).items():
        assert parser.accepts(parser.seeds[0])
        passed = []
        for awkward in tries(name, 40):
            seed = awkward.choice(parser.seeds)
            lines = with_an_odd_value(awkward, [json.loads(line) for line in seed.splitlines()])
            passed.append(parser.accepts(b"\n".join(map(as_json, lines if isinstance(lines, list) else [lines]))))
            parser.accepts(edited(seed, [(awkward.randrange(1000), awkward.randrange(3), awkward.choice(PIECES))]))
        assert not all(passed)
