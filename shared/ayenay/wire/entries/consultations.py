"""The life of a consultation. Answers and summas stay sealed until it ends."""

from datetime import datetime

from ayenay.wire.entries.event import RecordEvent
from ayenay.wire.summa import Isolation, Mode


class ConsultationEvent(RecordEvent, frozen=True):
    noun = "consultation"


class ConsultationOpened(ConsultationEvent, frozen=True):
    """`question` names a text, and `context` a JSON list of artifacts."""

    by: str
    question: str
    context: str | None
    nodes: tuple[str, ...]
    widen: tuple[str, ...]
    territories: tuple[str, ...]
    families: dict[str, str]
    mode: Mode
    max_rounds: int
    isolation: Isolation
    deadline_s: float
    tokens: int | None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return self.question, self.context


class NodesAsked(ConsultationEvent, frozen=True):
    """With `tainted`, this is the same round again, because those nodes were not isolated in it."""

    turn: int
    round: int
    nodes: tuple[str, ...]
    isolation: Isolation
    due_at: datetime
    # The size of the question, and what the budget leaves for each answer.
    input_tokens: int
    max_tokens: int | None = None
    tainted: tuple[str, ...] = ()


class NodeAnswered(ConsultationEvent, frozen=True):
    """It has an `answer`, which names a JSON object, or the `cause` why there is none."""

    node: str
    turn: int
    tokens: int
    answer: str | None = None
    cause: str | None = None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.answer,)

    @property
    def sealed(self) -> bool:
        return True


class AnswersClosed(ConsultationEvent, frozen=True):
    """`by` is whoever stopped waiting, and so wants no further round."""

    turn: int
    by: str | None = None


class SummaMade(ConsultationEvent, frozen=True):
    turn: int
    summa: str
    tokens: int

    @property
    def attachments(self) -> tuple[str | None, ...]:
        return (self.summa,)

    @property
    def sealed(self) -> bool:
        return True


class ConsultationEnded(ConsultationEvent, frozen=True):
    """`problem` says why no summa could be made."""

    ends = True
    problem: str | None = None


class SummaCited(ConsultationEvent, frozen=True):
    """Those who vote on `proposal` may read the summa from now on."""

    proposal: str
    readers: tuple[str, ...]
