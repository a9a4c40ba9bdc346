import pytest

from ayenay_services.consult.advice import advise


def advice(question, deadline_s=300, nodes=3, families=3):
    return advise(question, deadline_s=deadline_s, nodes=nodes, families=families)


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Should we promote the lint check to a mechanical gate?", "rule that binds"),
        ("What does this lab result mean?", "what a result means"),
        ("Here is the abstract of a paper. Is it ready to publish?", "public"),
        ("Can the coverage warning start to fail the build?", "rule that binds"),
        ("Is it time to take the db.drop rule out of shadow mode?", "rule that binds"),
        ("Is the 4% drop in the A/B test real, or noise?", "what a result means"),
        ("Does the wording of our press release overclaim?", "public"),
        ("p99 doubled after the upgrade. Why?", "what a result means"),
        ("Should we drop support for Python 3.10?", "hard to undo"),
        ("Which broker is right for billing?", "propagates"),
        ("Can we delete the 2019 backups?", "hard to undo"),
        ("Should we move billing from MySQL to Postgres?", "propagates"),
        ("Should all our services adopt one colour convention for alerts?", "propagates"),
    ],
)
def test_a_question_with_leverage_is_worth_a_consultation(question, reason):
    worth, reasons = advice(question)
    assert worth
    assert reason in reasons[0]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Fix this typo", "tactical"),
        ("What color for the button?", "tactical"),
        ("Fix the typo on the homepage", "tactical"),
        ("What should I name this variable?", "tactical"),
        ("Run the migration on my laptop?", "tactical"),
        ("Show me the latency graph", "Nothing in it"),
        ("Brainstorm some ideas for the launch post", "exploration"),
        ("Which pod do I restart? I need it right now", "Time is short"),
        ("What is the capital of France?", "Nothing in it"),
        ("", "Nothing in it"),
    ],
)
def test_a_question_without_leverage_is_not(question, reason):
    worth, reasons = advice(question)
    assert not worth
    assert reason in reasons[0]


def test_a_short_deadline_counts_against_a_small_question_and_is_a_caution_for_a_large_one():
    assert advice("Which pod do I restart?", deadline_s=5) == (
        False,
        ["Time is short, and a consultation waits for its slowest node."],
    )
    assert advice("Drop the orders table?", deadline_s=5) == (
        True,
        ["The decision is hard to undo.", "Time is short, so slow nodes may be absent."],
    )


def test_a_narrow_panel_draws_advice_to_widen_it():
    _, (_, few, alike) = advice("Drop the orders table?", nodes=2, families=1)
    assert "three nodes" in few
    assert "one model family" in alike
