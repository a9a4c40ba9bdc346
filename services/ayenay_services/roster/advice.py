"""What the policy means for today's members."""

from collections.abc import Iterator, Mapping
from typing import Any

from ayenay.core.directory import Directory, with_weights
from ayenay.core.names import check_action
from ayenay.core.policy.conditions import has_wildcard
from ayenay.core.policy.document import Policy, Rule
from ayenay.core.policy.matching import terms_of
from ayenay.core.procedures.admission import cannot_pass
from ayenay.core.procedures.tally import needed
from ayenay.wire.roster import CouncilView, ExplainPolicy, Explanation, Ungated
from ayenay.wire.words import Procedure

_BY_VOTE = (Procedure.ACTIVE, Procedure.LAZY)


def councils(directory: Directory) -> dict[str, CouncilView]:
    views = {}
    for name, council in directory.rulebook.policy.councils.items():
        roster, threshold = directory.council(name), str(council.threshold)
        views[name] = CouncilView(threshold, needed(threshold, len(roster.members)), roster.members, roster.approvers)
    return views


def gaps(directory: Directory) -> Iterator[str]:
    """Where the policy and the members do not fit together."""
    policy = directory.rulebook.policy
    rules = [(rule, terms_of(rule, policy)) for rule in policy.rules]
    voting = {terms.council for _, terms in rules if terms.procedure in _BY_VOTE}
    for name, council in policy.councils.items():
        # Where the rules put every vote to other councils, an empty default one just refuses what they do not name.
        unused = name == policy.default_council and voting and name not in voting
        if not (directory.council(name).members or unused):
            yield f"council {name} has no members; add some with `ayenay member add NAME --council {name}`"
        for approver in sorted(set(council.approvers or ()) - set(directory.council(name).approvers)):
            yield f"council {name} names the approver {approver}, who is not an enrolled human"
        for person in sorted(set(council.committee or ()) - set(directory.committee(name))):
            yield f"council {name} names {person} for its committee, who is not an enrolled human"
    for member in directory.members.values():
        for name in member.councils:
            if name not in policy.councils and not member.revoked:
                yield f"{member.name} sits on council {name}, which the policy does not declare"
    governed = directory.rulebook.governs
    if governed("ayenay.policy.apply") != governed("ayenay.member.enrol"):
        yield "an admin can go around the council unless rules name both ayenay.policy.* and ayenay.member.*"
    for number, (rule, terms) in enumerate(rules, 1):
        roster = directory.roster(terms, "")
        if roster.members and (why := cannot_pass(terms, roster, "", directory)):
            yield f"rule {number} ({rule.action}) can never pass with today's members: {why}"
        if (rule.escalate or rule.rounds > 1) and len(roster.approvers) < max(1, terms.humans):
            yield f"rule {number} ({rule.action}) cannot escalate: council {terms.council} has too few approvers"
        for key, names in rule.pools.items():
            for name in (each for each in names if not has_wildcard(each) and each not in directory.members):
                yield f"rule {number} ({rule.action}) names the {key.removesuffix('s')} {name}, who is not enrolled"


def ungated(policy: Policy) -> list[Ungated]:
    return [
        Ungated(number, rule.action, why, rule.read_only)
        for number, rule in enumerate(policy.rules, 1)
        if (why := _why_ungated(rule))
    ]


def _why_ungated(rule: Rule) -> str | None:
    if rule.effective_procedure is Procedure.NONE:
        return "no vote"
    if rule.waives_the_vote:
        return "shadow" if rule.shadow else str(rule.consensus_mode)
    return "lazy" if rule.procedure is Procedure.LAZY else None


def explain(
    directory: Directory, asker: str, request: ExplainPolicy, args: dict[str, Any], weights: Mapping[str, int]
) -> Explanation:
    check_action(request.action)
    proposer = directory.member(request.proposer or asker).name
    found = directory.rulebook.match(request.action, proposer, args)
    roster = with_weights(directory.roster(found.terms, proposer), found.terms, weights)
    return Explanation(
        policy_version=directory.rulebook.version,
        number=found.number,
        rule=found.terms,
        roster=roster,
        needed=needed(found.terms.threshold, len(roster.members)) if roster.members and not found.terms.weighted else 0,
        cannot_pass=cannot_pass(found.terms, roster, proposer, directory),
        notes=list(found.notes),
    )
