"""Puts what others wrote into a prompt as data, and keeps a call within a budget of tokens."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from ayenay_services.platform.models.client import Message
from ayenay_services.platform.models.completions import Completion

# What could pass for a chat template's own token, such as <|im_end|> or [INST], and whatever is not plain ASCII.
_SUSPECT = re.compile(r"<(?=[^\s=<])|\[(?=/?[A-Z_]+\])|[^ -~]")
_encode = msgspec.json.Encoder(decimal_format="number").encode
# English takes about four. A budget should err on the safe side.
_BYTES_A_TOKEN = 3


def as_data(value: Any) -> str:
    """One line of JSON, in which nothing is invisible or can end the model's turn."""
    return _SUSPECT.sub(_escape, _encode(value).decode())


def closed_object(properties: dict[str, Any], required: Collection[str]) -> dict[str, Any]:
    """A JSON schema."""
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def prompt_tokens(messages: Sequence[Message]) -> int:
    """An estimate, since only the endpoint has the model's tokenizer."""
    return sum(_estimate(each["content"]) for each in messages)


def tokens_spent(messages: Sequence[Message], completion: Completion) -> int:
    """As the endpoint counted them, or else an estimate."""
    read = completion.input_tokens or prompt_tokens(messages)
    return read + (completion.output_tokens or _estimate(completion.text))


def _estimate(text: str) -> int:
    return len(text.encode()) // _BYTES_A_TOKEN


def _escape(found: re.Match[str]) -> str:
    """Each match lies within a JSON string, so the value stays the same."""
    character = found[0]
    if character.isascii():
        return f"\\u{ord(character):04x}"
    return character if character.isprintable() else json.dumps(character)[1:-1]
