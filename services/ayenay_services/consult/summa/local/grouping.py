"""Gathers statements that say the same. Each group is compared with its nearest few, so the cost is near linear."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from ayenay_services.consult.summa.local.claims import Role
from ayenay_services.consult.summa.local.evidence import Pair
from ayenay_services.consult.summa.local.judge import Judge
from ayenay_services.consult.summa.local.statements import Statement
from ayenay_services.consult.summa.local.wording import Relation

Group = tuple[Statement, ...]

_LEAST_COSINE = 0.42
# Groups that share a node seldom merge, and the models alone cannot set them against each other.
_LEAST_COSINE_WITH_SHARED_NODE = 0.7
_NEIGHBOURS = 2
# Words alone are cheap to compare, so they are compared further afield.
_NEIGHBOURS_BY_WORDS = 16
# How many pairs the models check before two groups merge. With five nodes that is every pair.
_CHECKS = 6
# The models compare every position with this many of them, the most widely held.
_ANCHORS = 8
# Groups about double in each round.
_ROUNDS = 8


def nodes_of(group: Group) -> frozenset[str]:
    return frozenset(node for statement in group for node in statement.quotes)


def gather(statements: list[Statement], judge: Judge) -> list[Group]:
    """No group holds two statements that the judge found at odds, however many lie between them."""
    group_of: dict[Statement, Group] = {each: (each,) for each in statements}

    def merge(pairs: list[Pair]) -> bool:
        merged = False
        for (a, b), relation in zip(pairs, judge.relate(pairs), strict=True):
            ours, theirs = group_of[a], group_of[b]
            if relation is Relation.SAME and ours is not theirs and _agree(ours, theirs, judge):
                group_of.update(dict.fromkeys(both := ours + theirs, both))
                merged = True
        return merged

    for pair in _neighbours(list(group_of.values()), _NEIGHBOURS_BY_WORDS):
        judge.known(pair)
    positions = sorted((each for each in statements if each.role is Role.POSITION), key=lambda each: -len(each.quotes))
    anchors = positions[:_ANCHORS]
    merge(_closest_first([pair for pair in combinations(positions, 2) if judge.known(pair) or pair[0] in anchors]))
    for _ in range(_ROUNDS):
        pairs = [
            (a, b)
            for a, b in _neighbours(list(dict.fromkeys(group_of.values())), _NEIGHBOURS)
            if a.focus @ b.focus >= _LEAST_COSINE_WITH_SHARED_NODE
            or nodes_of(group_of[a]).isdisjoint(nodes_of(group_of[b]))
        ]
        if not merge(_closest_first(pairs)):
            break
    return list(dict.fromkeys(group_of.values()))


def _neighbours(groups: list[Group], most: int) -> Iterator[Pair]:
    """For each group and each of its nearest, by mean cosine, the closest two statements that join them."""
    if not groups:
        return
    centres = np.array([np.mean([each.focus for each in group], axis=0) for group in groups])
    cosines = centres @ centres.T
    # What the very same nodes said twice, word for word, shows neither more support nor dissent.
    voices: dict[object, int] = {}
    voice = np.array([voices.setdefault(group if group[1:] else nodes_of(group), len(voices)) for group in groups])
    cosines[voice[:, None] == voice] = -1
    nearest = np.argsort(-cosines, kind="stable")[:, :most].tolist()
    links = {(min(i, j), max(i, j)) for i, row in enumerate(nearest) for j in row if cosines[i, j] >= _LEAST_COSINE}
    for i, j in sorted(links):
        yield from _across(groups[i], groups[j])[:1]


def _agree(ours: Group, theirs: Group, judge: Judge) -> bool:
    def at_odds(relation: Relation | None) -> bool:
        return relation not in (None, Relation.SAME, Relation.DIFFERENT)

    if any(at_odds(judge.known(pair)) for pair in product(ours, theirs)):
        return False
    pairs = _across(ours, theirs)
    spread = np.unique(np.linspace(0, len(pairs) - 1, _CHECKS).round().astype(int))
    relations = judge.relate([pairs[index] for index in spread])
    # A node seldom says one thing twice, so groups that share a node need more to show for it.
    needed = 0.5 if nodes_of(ours).isdisjoint(nodes_of(theirs)) else 0.8
    return not any(map(at_odds, relations)) and relations.count(Relation.SAME) >= needed * len(relations)


def _across(ours: Group, theirs: Group) -> list[Pair]:
    return _closest_first([(a, b) for a, b in product(ours, theirs) if a.quotes.keys() != b.quotes.keys()])


def _closest_first(pairs: list[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: -float(pair[0].focus @ pair[1].focus))
