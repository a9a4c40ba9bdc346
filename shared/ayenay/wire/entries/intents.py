"""The life of an intent. What its members report stays sealed until it ends."""

from datetime import datetime

from ayenay.wire.entries.event import RecordEvent
from ayenay.wire.intent import Duty, Phase, Ruling, Word


class IntentEvent(RecordEvent, frozen=True):
    noun = "intent"


class IntentSubmitted(IntentEvent, frozen=True):
    by: str
    action: str
    args: str
    rationale: str | None
    council: str
    read_only: bool
    verifiers: tuple[str, ...]
    answers: int
    checks: int
    timeout_s: float

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return self.args, self.rationale


class IntentProposed(IntentEvent, frozen=True):
    """Every attempt has a proposal of its own."""

    proposal: str


class TasksAssigned(IntentEvent, frozen=True):
    """Tasks are numbered from 1 in this order. With no `members`, nobody was left to ask."""

    duty: Duty
    members: tuple[str, ...]
    due_at: datetime
    # The task whose result is to be checked.
    result: int | None = None


class TaskReported(IntentEvent, frozen=True):
    """`text` names a result, as the JSON object {"result": ...}, or a reason."""

    task: int
    member: str
    word: Word
    text: str | None = None
    # The first task that gave this very result.
    same_as: int | None = None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.text,)

    @property
    def sealed(self) -> bool:
        return True


class IntentRuled(IntentEvent, frozen=True):
    """By a person, or with no `by` by the arbiter. One that gave no usable ruling has only a `reason`."""

    ruling: Ruling | None
    by: str | None = None
    model: str | None = None
    result: int | None = None
    reason: str | None = None
    # For `retry`, if they are to change.
    args: str | None = None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return self.reason, self.args


class IntentEscalated(IntentEvent, frozen=True):
    """To a person."""

    why: str


class IntentEnded(IntentEvent, frozen=True):
    ends = True
    state: Phase
    why: str
    result: int | None = None


class ResultsJudged(IntentEvent, frozen=True):
    """Whom the evidence has shown right (true) or wrong. Only a person, `by`, judges a piece of work again."""

    action: str
    proposal: str
    performers: dict[str, bool]
    checkers: dict[str, bool] = {}
    # The checkers on whose findings these performers are judged.
    witnesses: tuple[str, ...] = ()
    by: str | None = None
