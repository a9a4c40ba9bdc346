"""Finds the JSON objects in a model's reply, among fences, prose and think-tags. Nothing is ever repaired."""

import json
import re
from enum import StrEnum
from typing import Any

from msgspec import Struct

from ayenay.core import limits
from ayenay_services.platform.models.completions import Completion

_TAGS = r"(?:\w{1,16}:)?(?:think|thinking|thought|reasoning|reflection|scratchpad)"
_OPENS, _CLOSES = rf"<{_TAGS}(?:\s[^<>]{{0,200}})?>|\[think\]", rf"</{_TAGS}\s*>|\[/think\]"
_TAG = re.compile(rf"(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})", re.IGNORECASE)
# A brace in prose, as in ${HOME}, starts no object.
_MARK = re.compile(rf"""{_TAG.pattern}|\{{\s*(?:["']|\w+\s*:\s|\Z)""", re.IGNORECASE)
_CLOSING = re.compile(_CLOSES, re.IGNORECASE)
_REPLY_CHARACTERS = 1024 * limits.KIB
# Each that is broken costs a pass over the whole reply.
_MOST_OBJECTS = 256


class Flaw(StrEnum):
    EMPTY = "empty reply"
    TRUNCATED = "truncated reply"
    CONTRADICTORY = "contradictory reply"
    MALFORMED = "malformed reply"
    FILTERED = "reply withheld by a content filter"


class Unreadable(Exception):
    def __init__(self, flaw: Flaw) -> None:
        super().__init__(flaw)
        self.flaw = flaw


class Reply(Struct, frozen=True):
    """What the model said outside its thinking: the outermost objects in order, and all the rest."""

    objects: list[dict[str, Any]]
    prose: str


def read_reply(completion: Completion) -> Reply:
    """Raises Unreadable. A reply that was cut off is never read, since its end might have taken its start back."""
    if completion.finish_reason in ("length", "max_tokens", "model_length", "error", "abort"):
        raise Unreadable(Flaw.TRUNCATED)
    if completion.finish_reason == "content_filter":
        raise Unreadable(Flaw.FILTERED)
    if len(completion.text) > _REPLY_CHARACTERS:
        raise Unreadable(Flaw.MALFORMED)
    reply = _scan(completion.text)
    if not reply.objects and not reply.prose.strip():
        raise Unreadable(Flaw.EMPTY)
    return reply


def _scan(text: str) -> Reply:
    """From left to right, so that a tag inside a JSON string is text and an object inside tags is thinking."""
    objects: list[dict[str, Any]] = []
    prose: list[str] = []
    at, tried = 0, 0
    while mark := _MARK.search(text, at):
        prose.append(text[at : mark.start()])
        if mark["opens"]:
            at = _end_of_thinking(text, mark.end())
        elif mark["closes"]:
            # Some chat templates open the tag themselves, so all up to here was thinking.
            objects, prose, at = [], [], mark.end()
        elif (tried := tried + 1) > _MOST_OBJECTS:
            raise Unreadable(Flaw.MALFORMED)
        else:
            try:
                found, at = _decode(text, mark.start())
                objects.append(found)
            except Unreadable:
                if not (closing := _CLOSING.search(text, mark.end())):
                    raise
                at = closing.start()
    return Reply(objects, "\n".join([*prose, text[at:]]))


def _end_of_thinking(text: str, at: int) -> int:
    depth = 1
    for tag in _TAG.finditer(text, at):
        depth += 1 if tag["opens"] else -1
        if depth == 0:
            return tag.end()
    raise Unreadable(Flaw.TRUNCATED)


def _decode(text: str, at: int) -> tuple[dict[str, Any], int]:
    try:
        return _DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        raise Unreadable(Flaw.TRUNCATED if text.count("{", at) > text.count("}", at) else Flaw.MALFORMED) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs) and any(found[key] != value for key, value in pairs):
        raise Unreadable(Flaw.CONTRADICTORY)
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
