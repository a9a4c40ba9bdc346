"""What the models make of two statements. The quick model screens claims, and the careful one does the rest."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ayenay_services.consult.summa.local.models import Floats, Models
from ayenay_services.consult.summa.local.statements import Statement
from ayenay_services.consult.summa.local.wording import overlap

Pair = tuple[Statement, Statement]

_OPEN_QUESTION = re.compile(
    r"\b(?:what|which|who|where|when|why|how|or)\b[^.?]*\?|^(?:what|which|how|why|explain|describe|write|list)\b", re.I
)
_INVERTED = re.compile(r"^(should|must|can|will|is|are|do|does|shall) (we|i|it|you|they|there|this)\b", re.I)
_LONGEST_PROPOSITION = 240


class Evidence:
    def __init__(self, question: Statement, models: Models) -> None:
        self._question, self._models = question, models
        self._inferred: dict[tuple[str, str], Floats] = {}
        text = question.wording.text
        closed = len(question.wording.words) > 2 and len(text) <= _LONGEST_PROPOSITION
        # Only a question of yes or no has sides that a position can lean to.
        self._proposition = (
            _INVERTED.sub(r"\2 \1", text).rstrip("?") if closed and not _OPEN_QUESTION.search(text) else None
        )

    @property
    def has_two_sides(self) -> bool:
        """Whether the question is one of yes or no."""
        return self._proposition is not None

    def of_claims(self, pairs: Sequence[Pair]) -> Floats:
        """For each pair, the probabilities of entailment, neutrality and contradiction."""
        return np.exp(self._models.infer([_longer_first(pair) for pair in pairs], "quick"))

    def of_positions(self, pairs: Sequence[Pair]) -> Floats:
        """Both directions, and how each of the two leans on the question."""
        rows = []
        for pair, there, back in zip(pairs, *self._both_ways(pairs), strict=True):
            logs = np.concatenate([np.maximum(there, back), np.minimum(there, back)])
            rows.append([*self._likeness(*pair), *logs, *np.exp(logs), *self._leanings(*pair)])
        return np.array(rows, np.float32)

    def contradicting(self, pairs: list[Pair], least: float) -> list[Pair]:
        """The pairs in which each contradicts the other with at least this probability."""
        for reverse in (True, False):
            texts = [_longer_first(pair) for pair in pairs]
            logs = self._infer(each[::-1] if reverse else each for each in texts)
            pairs = [pair for pair, each in zip(pairs, logs, strict=True) if np.exp(each[2]) >= least]
        return pairs

    def _both_ways(self, pairs: Sequence[Pair]) -> tuple[list[Floats], list[Floats]]:
        texts = [_longer_first(pair) for pair in pairs]
        # The leanings are inferred here too, since one large batch is quicker than many small ones.
        leanings = [(text, self._proposition) for each in texts for text in each if self._proposition]
        self._infer(way for each in texts + leanings for way in (each, each[::-1]))
        return self._infer(texts), self._infer(each[::-1] for each in texts)

    def _likeness(self, a: Statement, b: Statement) -> list[float]:
        """All claims resemble the question, so likeness is also measured with the question taken out."""
        question = self._question
        cosine = float(a.vector @ b.vector)
        less, more = sorted(float(each.vector @ question.vector) for each in (a, b))
        beyond = (cosine - less * more) / ((1.001 - less**2) * (1.001 - more**2)) ** 0.5
        few, many = sorted((each.wording.bag - question.wording.bag for each in (a, b)), key=len)
        return [
            *(1, cosine, beyond, less, more),
            *(overlap(a.wording, b.wording), len(few & many) / (len(few) or 1)),
            *(a.wording.negated != b.wording.negated, np.log1p(len(few)), np.log1p(len(many))),
        ]

    def _leanings(self, a: Statement, b: Statement) -> list[float]:
        if self._proposition is None:
            return [0, 0, 0, 0]
        x, y = (self._leaning(each, self._proposition) for each in (a, b))
        return [1, np.tanh(x) * np.tanh(y), abs(np.tanh(x) - np.tanh(y)), abs(x - y) / 3]

    def _leaning(self, position: Statement, proposition: str) -> float:
        """Above 0 for the proposition, below 0 against it."""
        if position.wording.yes is not None:
            return 3 if position.wording.yes else -3
        texts = position.wording.text, proposition
        return sum(float(logs[0] - logs[2]) for logs in self._infer([texts, texts[::-1]])) / 3

    def _infer(self, pairs: Iterable[tuple[str, str]]) -> list[Floats]:
        pairs = list(pairs)
        if new := list(dict.fromkeys(pair for pair in pairs if pair not in self._inferred)):
            self._inferred.update(zip(new, self._models.infer(new, "careful"), strict=True))
        return [self._inferred[pair] for pair in pairs]


def _longer_first(pair: Pair) -> tuple[str, str]:
    shorter, longer = sorted((each.wording.text for each in pair), key=lambda text: (len(text), text))
    return longer, shorter
