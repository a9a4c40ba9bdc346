"""Scores how much a statement adds: new beside the other nodes' statements, to the point, and with substance."""

import numpy as np

from ayenay_services.consult.summa.local.claims import Role
from ayenay_services.consult.summa.local.statements import Statement

_WEIGHTS = {Role.POSITION: 1, Role.MISSING: 1, Role.STATED: 0.95, Role.POINT: 0.8, Role.DETAIL: 0.45, Role.CODE: 0}
# The score at which a summa shows a claim.
_SHOWN = 0.5


def relevance_of(statements: list[Statement], question: Statement) -> dict[Statement, float]:
    vectors = np.array([each.vector for each in statements])
    voices: dict[frozenset[str], int] = {}
    voice = np.array([voices.setdefault(frozenset(each.quotes), len(voices)) for each in statements])
    return {
        each: _score(each, question, float(np.max(vectors[voice != own] @ each.vector, initial=0)))
        for each, own in zip(statements, voice, strict=True)
    }


def _score(statement: Statement, question: Statement, nearest: float) -> float:
    """`nearest` is the cosine to the closest thing that others said."""
    if not statement.readable:
        # It cannot be weighed. It is shown if the node put it forward, or the whole consultation is not in English.
        foreign = not question.readable and statement.role <= Role.POINT and len(statement.wording.text) > 8
        return _SHOWN if foreign or statement.role <= Role.MISSING else 0
    asked = float(statement.vector @ question.vector)
    new = _ramp(max(nearest, asked - 0.1), 0.8, 0.45)
    if statement.role <= Role.MISSING:
        return _SHOWN + (1 - _SHOWN) * new
    to_the_point = _ramp(max(asked, nearest - 0.05), 0.0, 0.3)
    substance = _ramp(len(statement.wording.bag - question.wording.bag), 1, 5)
    return _WEIGHTS[statement.role] * new * to_the_point * substance


def _ramp(value: float, none: float, full: float) -> float:
    return min(1, max(0, (value - none) / (full - none)))
