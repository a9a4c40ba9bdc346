"""Sees denials that need no model: "yes" against "no", and the same words with and without a "not"."""

import re
from typing import Self

from msgspec import Struct

_NEGATION = re.compile(r"\b(?:not|no|never|cannot|none|neither|false|untrue)\b|n['\u2019]t\b", re.IGNORECASE)
_VERDICT = re.compile(r"\W*(yes|no)\s*(?:[^\w\s-]|-\s|$)", re.IGNORECASE)
# All that a negation changes in a sentence, and words that carry nothing.
_SLIGHT = re.compile(r"\w+n['\u2019]t|an?|the|it|that|is|are|was|were|be|do|does|did|can|will|should|must|yes|true")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|$)", re.MULTILINE)
_SAME_WORDS = 0.75


def sentences(text: str) -> list[re.Match[str]]:
    return list(_SENTENCE.finditer(text))


def negates(text: str) -> bool:
    return bool(_NEGATION.search(text))


class Gist(Struct, frozen=True):
    verdict: str | None
    negated: bool
    words: frozenset[str]

    @classmethod
    def of(cls, text: str) -> Self:
        verdict = _VERDICT.match(text)
        rest = text[verdict.end() if verdict else 0 :].casefold()
        words = re.findall(r"\w+(?:['\u2019]t)?", rest)
        stems = {re.sub(r"(?<=...)(?:e?[sd]|e)$", "", w) for w in words if not (_SLIGHT.fullmatch(w) or negates(w))}
        return cls(verdict[1].lower() if verdict else None, negates(rest), frozenset(stems))

    def denies(self, other: Self) -> bool:
        if {self.verdict, other.verdict} == {"yes", "no"}:
            return True
        if self.negated == other.negated or not self.words:
            return False
        return len(self.words & other.words) >= _SAME_WORDS * len(self.words | other.words)
