"""How an answer is cut into claims."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ayenay.wire.summa import Answer
from ayenay_services.consult.summa.local.claims import Role, claims_of


def quotes(text):
    return [claim.quote for claim in claims_of(Answer(text), 100)]


def test_markdown_loses_its_markers_headings_and_boilerplate():
    text = (
        "<think>Perhaps drop it.</think>Sure! Here are some steps:\n\n## Before\n"
        "1. **Back up.** Use a tool, e.g. pg_dump 16.2. Keep two copies.\n"
        "- The lock is brief. It lasts a second.\n\n```sql\nDROP INDEX a. b;\n```\nLet me know if you need more."
    )
    assert quotes(text) == [
        "**Back up.** Use a tool, e.g. pg_dump 16.2.",
        "Keep two copies.",
        "The lock is brief. It lasts a second.",
        "DROP INDEX a. b;",
    ]


def test_a_wrapped_line_is_one_claim():
    assert quotes("The lock is\nnot brief.") == ["The lock is\nnot brief."]


def test_what_a_node_states_outlasts_its_prose():
    answer = Answer("One is here. Two is here.", position="Wait.", claims=("It locks.",), missing=("Who is on call?",))
    assert [claim.role for claim in claims_of(answer, 3)] == [Role.POSITION, Role.STATED, Role.MISSING]


@pytest.mark.parametrize("position", ["The answer is (C).", "Therefore, the total is 39."])
def test_the_conclusion_of_long_prose_is_its_position(position):
    text = "".join(f"Step {number} holds. " for number in range(500)) + position
    first = claims_of(Answer(text), 10)[0]
    assert (first.quote, first.role) == (position, Role.POSITION)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["```", "\n", "\r\n", " ", ". ", "**", "- ", "1. ", "It", "No", "é", ":", "#", "a"])))
def test_every_claim_stands_in_the_answer_and_any_text_has_one(parts):
    text = "".join(parts)
    assert all(quote.strip() and quote in text for quote in quotes(text))
    assert bool(quotes(text)) == bool(text.strip())
