"""From a panel to its topics: groups that deny each other become the sides of one topic."""

from collections import defaultdict
from collections.abc import Iterator

from ayenay.wire.summa import Panel, Quote
from ayenay_services.consult.summa.local.claims import Role
from ayenay_services.consult.summa.local.evidence import Evidence, Pair
from ayenay_services.consult.summa.local.grouping import Group, gather, nodes_of
from ayenay_services.consult.summa.local.judge import Judge, are_positions
from ayenay_services.consult.summa.local.models import Models
from ayenay_services.consult.summa.local.naming import claim_of, kind_of, plainest_first, title_of
from ayenay_services.consult.summa.local.relevance import relevance_of
from ayenay_services.consult.summa.local.statements import Statement, question_of, statements_of
from ayenay_services.consult.summa.local.wording import Relation, overlap
from ayenay_services.consult.summa.topics import Topic

# For each group, the groups that deny it, with the two statements that show so and whether their words do.
Denials = dict[Group, dict[Group, tuple[Pair, bool]]]

# How many of their suspect pairs the careful model reads, before two groups count as not in conflict.
_TRIES = 3


def find_topics(panel: Panel, models: Models) -> list[Topic]:
    question = question_of(panel, models)
    statements = statements_of(panel, question, models)
    judge = Judge(evidence := Evidence(question, models))
    groups = gather(statements, judge)
    denials = _denials(groups, judge)
    relevance = relevance_of(statements, question)
    order = [said.node for said in panel.answers]
    topics = []
    for linked in _linked(groups, denials):
        sides = _sides(linked, denials, evidence.has_two_sides)
        shown = [each for group in linked for each in denials[group].values()]
        disputed = {statement for pair, _ in shown for statement in pair}
        quotes = _one_side_each(sides, disputed, order)
        if len(sides) == 1:
            topics.append(Topic(claim_of(sides[0]), quotes, relevance=max(map(relevance.__getitem__, sides[0]))))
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
    # The careful model is slow, and one confirmed pair is enough to set two groups against each other.
    waiting: dict[frozenset[Group], list[Pair]] = defaultdict(list)
    for pair in sorted(judge.suspects, key=lambda pair: -overlap(pair[0].wording, pair[1].wording)):
        ours, theirs = (group_of[each] for each in pair)
        if theirs not in denials[ours] and _is_dissent(pair, Relation.POSSIBLY_OPPOSED, ours, theirs):
            waiting[frozenset((ours, theirs))].append(pair)
    for _ in range(_TRIES):
        for pair in judge.confirm([pairs.pop(0) for pairs in waiting.values() if pairs]):
            ours, theirs = (group_of[each] for each in pair)
            denials[ours][theirs] = denials[theirs][ours] = pair, False
            del waiting[frozenset((ours, theirs))]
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


def _sides(linked: list[Group], denials: Denials, yes_or_no: bool) -> list[Group]:
    """Groups that deny the same and not each other stand on one side. An open question has a side for each answer."""

    def answers_otherwise(group: Group) -> bool:
        return not yes_or_no and any(each.role is Role.POSITION and each.wording.yes is None for each in group)

    def fits(group: Group, camp: list[Group]) -> bool:
        rivals = (each for each in camp if nodes_of(each).isdisjoint(nodes_of(group)))
        apart = answers_otherwise(group) and any(map(answers_otherwise, rivals))
        return not apart and denials[group].keys().isdisjoint(camp)

    camps: list[list[Group]] = []
    for group in linked:
        if camp := next((each for each in camps if fits(group, each)), None):
            camp.append(group)
        else:
            camps.append([group])
    return [tuple(statement for group in camp for statement in group) for camp in camps]


def _quotes(side: Group, disputed: set[Statement], order: list[str]) -> tuple[Quote, ...]:
    """One for each node: the words in dispute, if they are its own."""
    ranked = sorted(plainest_first(side), key=lambda each: each not in disputed)
    best = {node: quote for statement in reversed(ranked) for node, quote in statement.quotes.items()}
    return tuple(best[node] for node in dict.fromkeys(order) if node in best)


def _one_side_each(sides: list[Group], disputed: set[Statement], order: list[str]) -> tuple[tuple[Quote, ...], ...]:
    """A node stands with its position, or else where its own words are in dispute. No side loses its last voice."""

    def firmness(node: str, side: Group) -> tuple[bool, ...]:
        own = [each for each in side if node in each.quotes]
        return bool(own), any(node in each.held_by for each in own), not disputed.isdisjoint(own)

    kept = []
    for side in sides:
        quotes = _quotes(side, disputed, order)
        firm = tuple(q for q in quotes if firmness(q.node, side) == max(firmness(q.node, each) for each in sides))
        kept.append(firm or quotes)
    return tuple(kept)
