"""A rule in plain words."""

from ayenay.core.procedures.tally import needed
from ayenay.wire.words import Procedure, Roster, Terms


def demands(rule: Terms, roster: Roster) -> str:
    if rule.procedure is not Procedure.ACTIVE:
        return "no vote" if rule.procedure is Procedure.NONE else "denied"
    members = roster.members
    parts = [f"{needed(rule.threshold, len(members))} of {len(members)} in {rule.council} ({', '.join(members)})"]
    if rule.humans:
        parts.append(f"{rule.humans} human approval{'s' * (rule.humans > 1)}")
    if rule.families:
        parts.append(f"{rule.families} model families")
    if rule.veto:
        parts.append(f"veto held by {', '.join(rule.veto)}")
    if rule.escalate:
        parts.append("a person decides if it fails")
    return "; ".join([*parts, f"class {rule.class_}"])
