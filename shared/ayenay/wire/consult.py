"""Requests to the consult service, its replies and its pushes."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from ayenay.wire.request import Request
from ayenay.wire.roster import Territories
from ayenay.wire.summa import Absence, Answer, Artifact, Isolation, Mode, Said, Summa
from ayenay.wire.words import Key, Label, Seq

QUESTION_TOPIC = "question"
PROGRESS_TOPIC = "consultation"

MOST_TOKENS = 10**9
Tokens = Annotated[int, Meta(ge=0, le=MOST_TOKENS)]


class Stage(StrEnum):
    ASKING = "asking"
    SYNTHESIZING = "synthesizing"
    DONE = "done"
    # No summa could be made. The answers are kept.
    FAILED = "failed"


class Inquiry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    question: str
    nodes: tuple[str, ...]
    context: tuple[Artifact, ...] = ()
    mode: Mode = Mode.INTERPRETIVE
    max_rounds: int = 1
    isolation: Isolation = Isolation.STRICT
    # These join from the second round on.
    widen: tuple[str, ...] = ()
    # Every node must have each of these tags.
    territories: Territories = ()
    # For all rounds together.
    deadline_s: float | None = None
    tokens: Tokens | None = None


class Advice(Struct, frozen=True):
    worthwhile: bool
    reasons: tuple[str, ...]


class Consultation(Struct, frozen=True):
    """`answered`, `waiting_on` and `due_at` are of the present turn. There is no `summa` before the end."""

    id: str
    at: datetime
    by: str
    # None once it has been erased.
    question: str | None
    mode: Mode
    isolation: Isolation
    stage: Stage
    round: int
    max_rounds: int
    nodes: tuple[str, ...]
    answered: tuple[str, ...]
    waiting_on: tuple[str, ...]
    absent: tuple[Absence, ...]
    due_at: datetime | None
    tokens: int
    advice: Advice
    summa: Summa | None = None
    problem: str | None = None

    @property
    def ended(self) -> bool:
        return self.stage in (Stage.DONE, Stage.FAILED)


class Question(Struct, frozen=True):
    """What one node is asked. Its answer goes to `reply_to`, on which nobody else can publish."""

    id: str
    # Counts every asking, so a round that is run again has two.
    turn: int
    round: int
    by: str
    question: str
    context: tuple[Artifact, ...]
    mode: Mode
    isolation: Isolation
    instructions: str
    deadline: datetime
    reply_to: str
    # What the budget leaves for the answer.
    max_tokens: int | None = None
    # From the second round on: the summa with its names hidden, and this node's last answer.
    summa: Summa | None = None
    own: Answer | None = None
    # Only if the isolation is relaxed: the others' latest answers.
    earlier: tuple[Said, ...] = ()
    trace: str | None = None


class Consult(Request[Consultation], frozen=True):
    """The same `key` finds the same consultation again."""

    verb = "consult.ask"
    key: Key
    inquiry: Inquiry


class CheckInquiry(Request[Advice], frozen=True):
    """Refuses what `consult.ask` would refuse, and asks nobody."""

    verb = "consult.check"
    inquiry: Inquiry


class ShowConsultation(Request[Consultation], frozen=True):
    verb = "consult.show"
    id: Key


class ConsultationPage(Struct, frozen=True):
    consultations: list[Consultation]
    next: int | None


class ListConsultations(Request[ConsultationPage], frozen=True):
    """The newest first, and without their summas."""

    verb = "consult.list"
    before: Seq | None = None


class StopWaiting(Request[Consultation], frozen=True):
    """End it with the answers that have come."""

    verb = "consult.stop"
    id: Key


class Given(Struct, frozen=True):
    node: str
    family: str | None
    turn: int
    round: int
    answer: Answer
    # The node was not isolated, and was asked again.
    set_aside: bool = False


class AnswerPage(Struct, frozen=True):
    answers: list[Given]
    next: int | None


class ReadAnswers(Request[AnswerPage], frozen=True):
    verb = "consult.answers"
    id: Key
    after: Seq = 0


class ListQuestions(Request[list[tuple[str, int]]], frozen=True):
    """The id and turn of each question that waits for the sender, oldest first."""

    verb = "consult.inbox"


class ShowQuestion(Request[Question], frozen=True):
    verb = "consult.question"
    id: Key


class GiveAnswer(Request[None], frozen=True):
    """Sent to a question's `reply_to`. It has an `answer`, or the `cause` why there is none."""

    verb = "consult.answer"
    answer: Answer | None = None
    cause: Label | None = None
    # What the node spent on it. If it does not say, the size of the texts is counted.
    tokens: Tokens | None = None
