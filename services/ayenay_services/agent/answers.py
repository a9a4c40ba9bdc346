"""Reads a vote from a model's reply. Where there is doubt about what the model meant, there is no vote."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from ayenay.client.ballots import Vote
from ayenay.core import limits
from ayenay.wire.errors import Error
from ayenay.wire.words import Choice
from ayenay_services.platform.models.completions import Completion
from ayenay_services.platform.models.replies import Flaw, Unreadable, read_reply

# A vote stated outright in the prose: "I reject", "I vote to reject", "**Final answer:** reject", "I cannot approve".
_STATED = re.compile(
    r"(?:\bI (?:must |will |hereby |vote to |vote )?|\b(?:vote|verdict|answer|decision)(?: is\b|\W{0,3}[:=])\W{0,6})"
    r"(approve|reject|abstain|request[ _]changes|(?:cannot|can't|do not|don't|will not|won't|not) approve)(?:d|ed)?\b",
    re.IGNORECASE,
)
_FLAT_OBJECT = re.compile(r"\{[^{}]*\}")


class _Answer(Struct):
    vote: str
    reason: str | None = None
    confidence: float | None = None
    position: str | None = None
    replies: dict[str, str] | None = None


def read_vote(completion: Completion, evidence: Any = None, points: Collection[str] = ()) -> Vote:
    """Raises Unreadable. An answer that stands in the `evidence` is a quotation, and not the model's own."""
    reply = read_reply(completion)
    planted = list(_answers_in(evidence))
    votes = [_as_vote(found, points) for found in reply.objects if "vote" in found and found not in planted]
    if not votes:
        raise Unreadable(Flaw.MALFORMED)
    vote = votes[-1]
    stated = {_spelling(word) for word in _STATED.findall(reply.prose)}
    if vote.vote != Choice.APPROVE:
        stated = {word for word in stated if not word.endswith("_approve")}
    if stated | {each.vote for each in votes} != {vote.vote}:
        raise Unreadable(Flaw.CONTRADICTORY)
    return vote


def _as_vote(found: dict[str, Any], points: Collection[str]) -> Vote:
    try:
        answer = msgspec.convert(found, _Answer)
        replies = {point: text for point, text in (answer.replies or {}).items() if point in points and text.strip()}
        choice = _spelling(answer.vote)
        position = None if choice == Choice.APPROVE else answer.position or None
        # Refuses text that is not Unicode, wherever it is.
        msgspec.json.encode(answer)
        limits.check_size("the remarks", len(msgspec.json.encode([position, replies])), limits.TEXT_BYTES)
        return Vote(choice, answer.reason or None, answer.confidence, position=position, replies=replies)
    except (ValueError, Error):
        raise Unreadable(Flaw.MALFORMED) from None


def _spelling(word: str) -> str:
    return word.strip().lower().replace(" ", "_")


def _answers_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        if "vote" in value:
            yield value
        value = [*value, *value.values()]
    if isinstance(value, list):
        for child in value:
            yield from _answers_in(child)
    elif isinstance(value, str):
        for text in _FLAT_OBJECT.findall(value):
            if '"vote"' in text:
                with suppress(ValueError, RecursionError):
                    yield json.loads(text)
