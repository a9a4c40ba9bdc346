"""From a panel to its topics: groups that deny each other become the sides of one topic."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ayenay.wire.summa import Panel, Quote
from ayenay_services.consult.summa.local.claims import Role
from ayenay_services.consult.summa.local.evidence import Evidence, Pair
from ayenay_services.consult.summa.local.grouping import Group, gather, nodes_of
from ayenay_services.consult.summa.local.judge import Judge, are_positions
from ayenay_services.consult.summa.local.models import Models
from ayenay_services.consult.summa.local.naming import claim_of, kind_of, title_of
from ayenay_services.consult.summa.local.relevance import relevance_of
from ayenay_services.consult.summa.local.statements import Statement, question_of, statements_of
from ayenay_services.consult.summa.local.wording import Relation
from ayenay_services.consult.summa.topics import Topic

# For each group, the groups that deny it, with the two statements that show so and whether their words do.
Denials = dict[Group, dict[Group, tuple[Pair, bool]]]


def find_topics(panel: Panel, models: Models) -> list[Topic]:
    question = question_of(panel, models)
    statements = statements_of(panel, question, models)
    judge = Judge(Evidence(question, models))
    groups = gather(statements, judge)
    denials = _denials(groups, judge)
    relevance = relevance_of(statements, question)
    order = [said.node for said in panel.answers]
    topics = []
    for linked in _linked(groups, denials):
        sides = _sides(linked, denials)
        shown = [each for group in linked for each in denials[group].values()]
        disputed = {statement for pair, _ in shown for statement in pair}
        quotes = tuple(_quotes(side, disputed, order) for side in sides)
        if len(sides) == 1:
            topics.append(
                Topic(claim_of(_ranked(sides[0])[0]), quotes, relevance=max(map(relevance.__getitem__, sides[0])))
            )
            continue
        pair, plain = max(shown, key=lambda each: (are_positions(each[0]), each[1]))
        topics.append(Topic(title_of(pair, question), quotes, kind_of(pair, panel.mode), possible=not plain))
    return topics


def _denials(groups: list[Group], judge: Judge) -> Denials:
    group_of = {statement: group for group in groups for statement in group}
    denials: Denials = defaultdict(dict)
    for pair, relation in judge.relations.values():
        ours, theirs = (group_of[each] for each in pair)
        if relation in (Relation.OPPOSED, Relation.POSSIBLY_OPPOSED) and _is_dissent(pair, relation, ours, theirs):
            shown = pair, relation is Relation.OPPOSED
            if theirs not in denials[ours] or shown[1] > denials[ours][theirs][1]:
                denials[ours][theirs] = denials[theirs][ours] = shown
    return denials


def _is_dissent(pair: Pair, relation: Relation, ours: Group, theirs: Group) -> bool:
    """If a node says both, they are most likely about different things. A plain "not" counts even so."""
    if are_positions(pair) or nodes_of(ours).isdisjoint(nodes_of(theirs)):
        return True
    negation = relation is Relation.OPPOSED and pair[0].wording.negated != pair[1].wording.negated
    return negation and nodes_of(ours) != nodes_of(theirs)


def _linked(groups: list[Group], denials: Denials) -> Iterator[list[Group]]:
    """Each group with all that deny it, and all that deny those, nearest first."""
    seen: set[Group] = set()
    for first in sorted(groups, key=lambda group: -len(nodes_of(group))):
        if first not in seen:
            linked = [first]
            seen.add(first)
            for group in linked:
                linked += (new := [each for each in denials[group] if each not in seen])
                seen.update(new)
            yield linked


def _sides(linked: list[Group], denials: Denials) -> list[Group]:
    """Groups that deny the same and not each other stand on one side."""
    camps: list[list[Group]] = []
    for group in linked:
        if camp := next((each for each in camps if denials[group].keys().isdisjoint(each)), None):
            camp.append(group)
        else:
            camps.append([group])
    return [tuple(statement for group in camp for statement in group) for camp in camps]


def _ranked(side: Group) -> list[Statement]:
    """The canonical wording comes first: a position if there is one, else the most central and brief."""
    centre = np.average([each.focus for each in side], axis=0, weights=[len(each.quotes) for each in side])

    def cost(each: Statement) -> float:
        vague = each.role is Role.DETAIL or len(each.wording.terms) < 3 or each.wording.text.endswith("?")
        return len(each.wording.text) / 1500 + 0.15 * vague - float(each.focus @ centre)

    return sorted(side, key=lambda each: (each.role is not Role.POSITION, cost(each)))


def _quotes(side: Group, disputed: set[Statement], order: list[str]) -> tuple[Quote, ...]:
    """One for each node: the words in dispute, if they are its own."""
    ranked = sorted(_ranked(side), key=lambda each: each not in disputed)
    best = {node: quote for statement in reversed(ranked) for node, quote in statement.quotes.items()}
    return tuple(best[node] for node in dict.fromkeys(order) if node in best)
