"""Says how two statements relate: from their words where those settle it, and otherwise from the models."""

import json
from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from ayenay_services.consult.summa.local.claims import Role
from ayenay_services.consult.summa.local.evidence import Evidence, Pair
from ayenay_services.consult.summa.local.models import Floats
from ayenay_services.consult.summa.local.statements import Statement
from ayenay_services.consult.summa.local.wording import Relation, must_stay_apart, plain_relation

# A logistic regression onto same, opposed and different. `python -m benchmarks.summa_fit` writes it.
_WEIGHTS = np.array(json.loads((files(__package__) / "weights.json").read_bytes()))
# Two positions are not merged if they are opposed with more than this probability.
_MOST_DOUBT = 0.2
# Among a panel's many claims NLI sees conflicts that are none, so it must be sure, and the claims alike.
_SURE, _ALIKE = 0.9, 0.6
# Claims that are less alike say the same only if one entails the other.
_ALIKE_IF_ENTAILED = 0.42


def are_positions(pair: Pair) -> bool:
    return pair[0].role is pair[1].role is Role.POSITION


def by_words(pair: Pair) -> Relation | None:
    a, b = pair
    if Role.CODE in (a.role, b.role):
        return Relation.DIFFERENT
    if a.readable and b.readable:
        return plain_relation(a.wording, b.wording, positions=are_positions(pair))
    # The steps of two calculations differ in their numbers without being at odds.
    comparable = are_positions(pair) or all(sum(map(str.isalpha, each.wording.terms)) > 2 for each in pair)
    relation = plain_relation(a.wording, b.wording, positions=are_positions(pair)) if comparable else None
    return relation or Relation.DIFFERENT


class Judge:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.relations: dict[frozenset[object], tuple[Pair, Relation]] = {}
        # Claims that are kept apart as doubtful, and may yet be confirmed as a conflict.
        self.suspects: list[Pair] = []

    def known(self, pair: Pair) -> Relation | None:
        """What is known of the pair without asking a model."""
        if found := self.relations.get(frozenset(pair)):
            return found[1]
        if relation := by_words(pair):
            self._note(pair, relation)
        return relation

    def relate(self, pairs: Sequence[Pair]) -> list[Relation]:
        unknown = [pair for pair in pairs if self.known(pair) is None]
        if positions := [pair for pair in unknown if are_positions(pair)]:
            for pair, odds in zip(positions, _weigh(self._evidence.of_positions(positions)), strict=True):
                self._note(pair, self._between_positions(pair, *odds))
        if claims := [pair for pair in unknown if not are_positions(pair)]:
            for pair, odds in zip(claims, self._evidence.of_claims(claims), strict=True):
                self._note(pair, _between_claims(*pair, odds))
                if (odds[2] > 0.5 or pair[0].wording.dismisses != pair[1].wording.dismisses) and _could_conflict(*pair):
                    self.suspects.append(pair)
        return [self.relations[frozenset(pair)][1] for pair in pairs]

    def confirm(self, suspects: list[Pair]) -> list[Pair]:
        return self._evidence.contradicting(suspects, _SURE)

    def _note(self, pair: Pair, relation: Relation) -> None:
        self.relations[frozenset(pair)] = pair, relation

    def _between_positions(self, pair: Pair, same: float, opposed: float, different: float) -> Relation:
        a, b = (each.wording for each in pair)
        if opposed > max(same, different):
            return Relation.POSSIBLY_OPPOSED
        # Two noes are one answer, whatever their reasons.
        answer_alike = a.yes is not None and a.yes == b.yes
        if (opposed > _MOST_DOUBT and not answer_alike) or must_stay_apart(a, b):
            return Relation.DOUBTFUL
        return Relation.SAME if same > different or answer_alike else Relation.DIFFERENT


def _could_conflict(a: Statement, b: Statement) -> bool:
    """Equations are left out, because NLI cannot do sums."""
    return bool(a.focus @ b.focus >= _ALIKE) and "=" not in a.wording.bag | b.wording.bag


def _between_claims(a: Statement, b: Statement, odds: Floats) -> Relation:
    entailment, _, contradiction = odds
    if contradiction > 0.5 or must_stay_apart(a.wording, b.wording):
        return Relation.DOUBTFUL
    alike = a.focus @ b.focus >= (_ALIKE_IF_ENTAILED if entailment > 0.5 else _ALIKE)
    return Relation.SAME if alike else Relation.DIFFERENT


def _weigh(rows: Floats) -> Floats:
    odds = np.exp(rows @ _WEIGHTS.T)
    return np.asarray(odds / odds.sum(1, keepdims=True))
