"""What a vote may carry beside its reason, and the deliberation proof."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Choice, Key

Tokens = Annotated[int, Meta(ge=0)]


class JudgedBy(Struct, frozen=True, forbid_unknown_fields=True):
    """The model behind a vote, and the standard that it was told to judge by."""

    model: Key
    standard: str
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None


class Remarks(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """As JSON, the text of a vote's `remarks` attachment. `replies` are by the id of the point that they answer."""

    position: str | None = None
    replies: dict[str, Annotated[str, Meta(pattern=r"\S")]] = {}
    judged_by: JudgedBy | None = None


def read_remarks(text: str) -> Remarks:
    try:
        return msgspec.json.decode(text, type=Remarks)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Error(Code.MALFORMED, f"the remarks are malformed: {str(error)[:200]}") from None


class Distinctness(Struct, frozen=True):
    """It holds if at least two members gave reasons, all that voted did, and none repeated another's words."""

    holds: bool
    reasoned: list[str]
    without_reason: list[str]
    echoes: dict[str, str]


class Reply(Struct, frozen=True):
    member: str
    round: int
    to: str
    point: str


class Engagement(Struct, frozen=True):
    """It holds if every member answered a point of another's."""

    holds: bool
    replies: list[Reply]
    never_replied: list[str]


class Change(Struct, frozen=True):
    member: str
    round: int
    before: Choice
    after: Choice


class Gap(Struct, frozen=True):
    member: str
    round: int


class Trace(Struct, frozen=True):
    """It holds if every member voted in every round, and no reason has been erased."""

    holds: bool
    rounds: int
    missing: list[Gap]
    erased: list[str]


class Proof(Struct, frozen=True):
    distinct_reasoning: Distinctness
    engagement: Engagement
    changes_of_position: list[Change]
    complete_trace: Trace
