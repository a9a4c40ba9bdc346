"""What agents say to people, and what the gate makes of it."""

from typing import Literal

from ayenay.wire.entries.event import RecordEvent
from ayenay.wire.words import MessageKind


class MessageEvent(RecordEvent, frozen=True):
    noun = "message"


class MessageSubmitted(MessageEvent, frozen=True):
    """Any credential in its text has been replaced by a marker."""

    by: str
    channel: str
    intent: MessageKind
    text: str

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.text,)


class MessageJudged(MessageEvent, frozen=True):
    """`basis` says who decided. `fault` says why the model did not, and `retry` that it will be asked again."""

    passed: bool
    basis: Literal["wall", "floor", "model", "setting"]
    rule: str | None = None
    span: tuple[int, int] | None = None
    issue: str | None = None
    fault: str | None = None
    retry: bool = False
    model: str | None = None
    tokens: tuple[int, int] | None = None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.issue,)


class MessageCleared(MessageEvent, frozen=True):
    """It may go out: the gate passed it, or the person `released_by` let it go. Its text is with entry `entry`."""

    ends = True
    by: str
    channel: str
    intent: MessageKind
    entry: int
    released_by: str | None = None


class MessageDiscarded(MessageEvent, frozen=True):
    ends = True
    by: str
