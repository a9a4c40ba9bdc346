"""Says what a topic is about, and of what kind a conflict is."""

import re
from textwrap import shorten
from typing import Literal

import numpy as np

from ayenay.wire.summa import Mode
from ayenay_services.consult.summa.local.claims import Role
from ayenay_services.consult.summa.local.evidence import Pair
from ayenay_services.consult.summa.local.grouping import Group
from ayenay_services.consult.summa.local.judge import are_positions
from ayenay_services.consult.summa.local.statements import Statement
from ayenay_services.consult.summa.local.wording import Wording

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
# What follows these adds to a claim. A "but" or an "if" changes it, and is never cut off.
_ADDITION = re.compile(r",? (?:because|and) |, (?:so|since|as|which) |[;:] |(?<=\w\w)\. (?=[A-Z])| [-\u2013\u2014] ")
_QUALIFIES = re.compile(r"\b(?:but|if|unless|only|except|however|although|though|until)\b", re.I)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|can|will|must|should|needs?|both)\b")
_FIRST_WORD = re.compile(r"\w+(?=[,.!] )")
# Against the cosine to the group's centre: what each term costs that none of the others used.
_COST_OF_OWN_TERM = 0.05


def plainest_first(group: Group) -> list[Statement]:
    """A position if there is one, else the most central statement with the least that the others do not say."""
    centre = np.average([each.focus for each in group], axis=0, weights=[len(each.quotes) for each in group])

    def cost(each: Statement) -> float:
        wording = each.wording
        own = sum(len(wording.bag - other.wording.bag) for other in group) / max(1, len(group) - 1)
        vague = each.role is Role.DETAIL or len(wording.terms) < 2 or wording.text.endswith("?")
        return _COST_OF_OWN_TERM * own + 0.15 * vague - float(each.focus @ centre)

    return sorted(group, key=lambda each: (each.role is not Role.POSITION, cost(each)))


def claim_of(group: Group) -> str:
    """It is credited to all of the group, so it ends before an addition that some of them did not make."""
    statement, *others = plainest_first(group)
    text = _untied(statement.wording.text or next(iter(statement.quotes.values())).claim)

    def shared(part: str) -> float:
        """The share of its terms that the node furthest from it used."""
        bag = Wording(part).bag
        return min((len(bag & other.wording.bag) / (len(bag) or 1) for other in others), default=1)

    yes = statement.wording.yes
    if yes is not None and all(other.wording.yes == yes for other in others) and (word := _FIRST_WORD.match(text)):
        rest = text[word.end() :]
        if Wording(word[0]).yes == yes and shared(rest) < 0.5 and not _QUALIFIES.search(rest):
            return f"{word[0]}."
    for addition in _ADDITION.finditer(text):
        head, rest = text[: addition.start()], text[addition.end() :]
        # A comma before the cut may be of a list, or of an opening that cannot stand alone.
        whole = "," not in head and len(head.split()) > 1 and not _QUALIFIES.search(text)
        if addition[0] == " and ":  # It may join two nouns of the subject.
            whole = whole and len(head.split()) > 2 and not (_VERB.search(rest) and not _VERB.search(head))
        if whole and shared(rest) < 0.5 <= shared(head) and Wording(head).negated == statement.wording.negated:
            return f"{head}."
    return text


def _untied(text: str) -> str:
    """Without the word that tied it to the sentence before."""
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
