"""The body of a chat completion. The SDK would accept any shape, so it is checked here."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ayenay_services.platform.models.failures import Cause, ModelFailure

_Count = Annotated[int, Meta(ge=0, lt=2**30)]


class Completion(Struct, frozen=True):
    """`text` leaves out reasoning that the endpoint sent apart. A count is None if the endpoint gave none."""

    text: str
    finish_reason: str | None = "stop"
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str | None = None


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None


class _Body(Struct):
    choices: Annotated[list[_Choice], Meta(max_length=1)]
    usage: _Usage | None = None
    model: str | None = None


def read_completion(data: bytes) -> Completion:
    try:
        body = msgspec.json.decode(data, type=_Body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise ModelFailure(Cause.NOT_THE_PROTOCOL, billable=True) from None
    choice, usage = body.choices[0] if body.choices else _Choice(_Message()), body.usage or _Usage()
    content = choice.message.content or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
    return Completion(text, choice.finish_reason, usage.prompt_tokens, usage.completion_tokens, body.model)
