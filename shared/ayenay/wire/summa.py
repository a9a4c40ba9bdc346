"""A panel's answers, and the summa that is made of them."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

Stop = Literal["agreement_stable", "dissent_stable", "max_rounds", "deadline", "budget", "too_few", "request"]


class Mode(StrEnum):
    FACTUAL = "factual"
    INTERPRETIVE = "interpretive"
    DECISIONAL = "decisional"


class Isolation(StrEnum):
    STRICT = "strict"
    RELAXED = "relaxed"


class Artifact(Struct, frozen=True, forbid_unknown_fields=True):
    """A named text: a file of the context, or one that a node attaches."""

    name: str
    text: str


class Answer(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Plain prose in `text`, or a position with short claims, or both. Artifacts are kept, and not summed up."""

    text: str = ""
    position: str | None = None
    claims: tuple[str, ...] = ()
    # What the question misses.
    missing: tuple[str, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    # The node has seen another's answer to this round.
    saw_draft: bool = False

    @property
    def passages(self) -> tuple[str, ...]:
        """All that is summed up. A quotation stands within one of them."""
        return tuple(each for each in (self.position or "", *self.claims, self.text, *self.missing) if each.strip())


class Said(Struct, frozen=True):
    node: str
    answer: Answer
    family: str | None = None


class Absence(Struct, frozen=True):
    node: str
    why: str


class Panel(Struct, frozen=True):
    """What a synthesizer is given."""

    question: str
    answers: tuple[Said, ...]
    absent: tuple[Absence, ...] = ()
    mode: Mode = Mode.INTERPRETIVE


class Quote(Struct, frozen=True):
    """`claim` stands word for word in the node's answer."""

    node: str
    claim: str


class Position(Quote, frozen=True):
    """Nodes that say the same have the same `side`, counted from 0."""

    side: int


class Agreement(Struct, frozen=True):
    claim: str
    confidence: Literal["unanimous", "majority"]
    provenance: tuple[str, ...]
    quotes: tuple[Quote, ...]
    silent: tuple[str, ...]


class Dissensus(Struct, frozen=True):
    """`axis` says what it is about. It is `possible` if only the local NLI model saw a conflict."""

    axis: str
    kind: Literal["fact", "interpretation", "scope", "assumption"]
    positions: tuple[Position, ...]
    silent: tuple[str, ...]
    possible: bool


class Emergence(Struct, frozen=True):
    node: str
    claim: str
    relevance_score: float


class Partial(Struct, frozen=True):
    """More than one node said it, too few for an agreement, and none denied it."""

    claim: str
    provenance: tuple[str, ...]
    quotes: tuple[Quote, ...]
    silent: tuple[str, ...]


class Flag(Struct, frozen=True):
    """`kind` is for programs, such as `low_diversity`, and `message` for people."""

    kind: str
    message: str
    nodes: tuple[str, ...] = ()


class Meta(Struct, frozen=True, omit_defaults=True):
    rounds: int
    isolation: Isolation
    convergence_quality: Literal["high", "medium", "low"]
    flags: tuple[Flag, ...]
    # `local`, or the name of the model.
    synthesizer: str
    # Only when the mode is decisional.
    recommendation: str | None = None
    # Why a consultation went no further.
    stopped: Stop | None = None
    # After more than one round: where each node stood before it saw what the others think.
    first_positions: tuple[Quote, ...] = ()


class Summa(Struct, frozen=True):
    """It authorises nothing. `families` counts the known model families among those who answered."""

    question: str
    answered: tuple[str, ...]
    families: int
    absent: tuple[Absence, ...]
    dissensus: tuple[Dissensus, ...]
    agreement: tuple[Agreement, ...]
    partial: tuple[Partial, ...]
    emergence: tuple[Emergence, ...]
    meta: Meta
    # Every stated position, also one that no other node shared or denied.
    positions: tuple[Quote, ...] = ()
