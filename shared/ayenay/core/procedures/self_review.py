"""The six questions that a proposer answers, through its facts, before it goes ahead alone."""

from typing import Any

from ayenay.wire.entries import ProposalOpened, SelfReviewed
from ayenay.wire.errors import Code, Error

# Each fact, the answer that defers, and what that answer says. The first three are the cautious reviewer's.
QUESTIONS = {
    "reversible": (False, "it cannot be reversed"),
    "affects_ledger": (True, "it affects the shared record"),
    "can_wait": (True, "it can wait for the council"),
    "blocked": (False, "no work is blocked without it"),
    "prevents_future_work": (True, "doing it now rules out later work"),
    "safer_alternative": (True, "there is a safer way"),
}


def read_answers(facts: dict[str, Any] | None) -> dict[str, bool]:
    """Other facts are for the voters alone. An answer such as "no" is refused, since it would not defer."""
    answers = {name: facts[name] for name in QUESTIONS if facts.get(name) is not None} if facts else {}
    for name, answer in answers.items():
        if not isinstance(answer, bool):
            raise Error(Code.MALFORMED, f"facts: {name} must be true or false")
    return answers


def self_review(opened: ProposalOpened) -> SelfReviewed:
    """It is one voter's word, so it can only defer. A question with no answer does not."""
    answers = {name: opened.answers.get(name) for name in QUESTIONS}
    return SelfReviewed(opened.id, answers, tuple(name for name in QUESTIONS if answers[name] is QUESTIONS[name][0]))
