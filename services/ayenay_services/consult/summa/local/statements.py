"""The distinct things that a panel said, each with who said it and its embedding."""

import re
from dataclasses import dataclass

import numpy as np

from ayenay.wire.summa import Panel, Quote
from ayenay_services.consult.summa.local.claims import LONGEST_CLAIM, Role, claims_of
from ayenay_services.consult.summa.local.models import Floats, Models
from ayenay_services.consult.summa.local.wording import Wording, tidy

MOST_CLAIMS_A_NODE = 128
MOST_CLAIMS = 1280
_QUESTION_TAKEN_OUT = 0.7
_WEIGHT_OF_LABEL = 0.4
_LABEL = re.compile(r"([^:.]{4,40})[:.] \w")

_ENGLISH = re.compile(r"\b(?:the|and|should|with|that|this|not|are|from|it|you|be|use)\b|(?<!het )\bis\b(?! niet)")
_FOREIGN = re.compile(r"\b(?:der|das|ist|und|nicht|le|les|est|pas|une|el|es|que|una|è|che|não|é|het|een|niet|nie)\b")


@dataclass(eq=False)
class Statement:
    wording: Wording
    role: Role
    # Each node's own spelling of it.
    quotes: dict[str, Quote]
    vector: Floats
    # The same with most of the question taken out, since every claim resembles the question.
    focus: Floats
    # The models read English prose. Anything else is compared by its words alone.
    readable: bool
    # The nodes whose position it is. Others may have said it on their way to another.
    held_by: frozenset[str] = frozenset()


def statements_of(panel: Panel, question: Statement, models: Models) -> list[Statement]:
    most = min(MOST_CLAIMS_A_NODE, max(1, MOST_CLAIMS // max(1, len(panel.answers))))
    roles: dict[str, Role] = {}
    quotes: dict[str, dict[str, Quote]] = {}
    held: dict[str, str] = {}
    for said in panel.answers:
        for claim in claims_of(said.answer, most):
            key = claim.quote if claim.role is Role.CODE else tidy(claim.quote).casefold().rstrip(".!")
            roles[key] = min(claim.role, roles.get(key, claim.role))
            quotes.setdefault(key, {}).setdefault(said.node, Quote(said.node, claim.quote))
            if claim.role is Role.POSITION:
                held[said.node] = key
    wordings = [Wording(next(iter(each.values())).claim) for each in quotes.values()]
    vectors = models.embed([wording.text for wording in wordings])
    # The label of an item, as in "Sleep: it lowers stress", says best what the item is about.
    for index, (key, wording) in enumerate(zip(quotes, wordings, strict=True)):
        if roles[key] is Role.STATED and (label := _LABEL.match(wording.text)):
            vectors[index] += _WEIGHT_OF_LABEL * models.embed([label[1]])[0]
            vectors[index] /= np.linalg.norm(vectors[index])
    statements = []
    for key, wording, vector in zip(quotes, wordings, vectors, strict=True):
        focus = vector - _QUESTION_TAKEN_OUT * (vector @ question.vector) * question.vector
        readable = roles[key] is not Role.CODE and _english(wording, models)
        focus /= np.linalg.norm(focus)
        held_by = frozenset(node for node in quotes[key] if held.get(node) == key)
        statements.append(Statement(wording, roles[key], quotes[key], vector, focus, readable, held_by))
    return statements


def question_of(panel: Panel, models: Models) -> Statement:
    wording = Wording(panel.question[:LONGEST_CLAIM])
    [vector] = models.embed([wording.text])
    return Statement(wording, Role.POINT, {}, vector, vector, _english(wording, models))


def _english(wording: Wording, models: Models) -> bool:
    text = wording.text
    letters = [each for each in text if each.isalpha()]
    if not re.search(r"[A-Za-z]{2}", text) or sum(map(str.isascii, letters)) < 0.8 * len(letters):
        return False
    if len(letters) < 0.35 * len(text.replace(" ", "")):  # A formula, or noise.
        return False
    english, foreign = (len(each.findall(text.lower())) for each in (_ENGLISH, _FOREIGN))
    if english != foreign:
        return english > foreign
    words = [word for word in re.findall(r"[^\W\d_]{3,}", text) if not word.istitle() and not word.isupper()]
    return sum(not models.knows(word) for word in words) <= max(1, 0.4 * len(words))
