"""Says what a topic is about, and of what kind a conflict is."""

import re
from textwrap import shorten
from typing import Literal

from ayenay.wire.summa import Mode
from ayenay_services.consult.summa.local.evidence import Pair
from ayenay_services.consult.summa.local.judge import are_positions
from ayenay_services.consult.summa.local.statements import Statement

_LONGEST_TITLE = 160
_ASSUMES = re.compile(
    r"\b(?:assum\w+|if|unless|provided|given that|as long as|suppos\w+|presum\w+|depends? on)\b", re.I
)
_LIMITS = re.compile(
    r"\b(?:only|all|every\w*|always|some|sometimes|except|most|few|just|limited to|entire|whole)\b", re.I
)
_JUDGES = re.compile(
    r"\b(?:should\w*|ought|must|good|bad|better|worse|best|worst|worth\w*|right|wrong|fair|unfair|too|means?|suggests?"
    r"|impl(?:y|ies)|indicates?|shows?|seems?|think|believe|recommend\w*|prefer\w*|acceptable|success|failure|use)\b",
    re.I,
)
_CONNECTIVE = re.compile(
    r"(?:(?:first|second|third|last)(?:ly)?|finally|next|then|also|additionally|in addition|furthermore|moreover"
    r"|however|overall|in conclusion|in summary|for example|therefore|thus|so), (?=\w)",
    re.I,
)


def claim_of(statement: Statement) -> str:
    """Without the word that tied it to the sentence before."""
    text = statement.wording.text or next(iter(statement.quotes.values())).claim
    if not (connective := _CONNECTIVE.match(text)):
        return text
    first, space, rest = text[connective.end() :].partition(" ")
    return (first.capitalize() if re.fullmatch(r"[a-z']+,?", first) else first) + space + rest


def title_of(pair: Pair, question: Statement) -> str:
    if are_positions(pair) and question.wording.text:
        return _shortened(question.wording.text)
    a, b = sorted((each.wording for each in pair), key=lambda each: (each.negated, len(each.text)))
    ours, theirs = a.text.rstrip(".").split(), b.text.rstrip(".").split()
    before, after = [], []
    while ours and theirs and ours[0] == theirs[0]:
        before.append(ours.pop(0))
        del theirs[0]
    while ours and theirs and ours[-1] == theirs[-1]:
        after.append(ours.pop())
        del theirs[-1]
    if max(len(ours), len(theirs)) > 3 or len(before) + len(after) < 2:
        return _shortened(f"Whether this holds: {a.text}")
    between = " / ".join(" ".join(each) for each in (ours, theirs) if each)
    return _shortened(" ".join([*before, f"[{between}]", *reversed(after)]))


def kind_of(pair: Pair, mode: Mode) -> Literal["fact", "interpretation", "scope", "assumption"]:
    a, b = (each.wording for each in pair)
    if _ASSUMES.search(a.text) or _ASSUMES.search(b.text):
        return "assumption"
    if set(_LIMITS.findall(a.text.lower())) != set(_LIMITS.findall(b.text.lower())):
        return "scope"
    if a.letter or (a.numbers and b.numbers and a.numbers != b.numbers):
        return "interpretation" if are_positions(pair) and mode is Mode.DECISIONAL else "fact"
    judged = _JUDGES.search(a.text) or _JUDGES.search(b.text) or (are_positions(pair) and mode is Mode.DECISIONAL)
    return "interpretation" if judged else "fact"


def _shortened(text: str) -> str:
    short = shorten(text, _LONGEST_TITLE, placeholder="…")
    # Some scripts have no spaces to cut at.
    return short if short != "…" else text[: _LONGEST_TITLE - 1] + "…"
