"""A rule and a deliberation proof in plain words."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from msgspec.structs import replace

from ayenay.core.durations import format_duration
from ayenay.core.procedures.tally import needed, share_in_words
from ayenay.core.procedures.weighing import CERTAIN, EARNED_UNIT
from ayenay.wire.deliberation import Proof
from ayenay.wire.quorum import Weighed
from ayenay.wire.roster import Ungated
from ayenay.wire.words import Procedure, Roster, Terms, Weighting


def demands(rule: Terms, roster: Roster) -> str:
    if rule.shadow:
        return f"nothing, in shadow mode; otherwise {demands(replace(rule, shadow=False), roster)}"
    if not rule.takes_votes:
        return "no vote" if rule.procedure is Procedure.NONE else "denied"
    members = roster.members
    enough = share_in_words(rule) if rule.weighted else f"{needed(rule.threshold, len(members))} of {len(members)}"
    names = _weights(rule, roster.weights) if any(roster.weights.values()) else ", ".join(members)
    parts = [f"{enough} in {rule.council} ({names})"]
    if roster.weights and not any(roster.weights.values()):
        parts.append("heads are counted, since none has earned a weight")
    if rule.min_votes:
        parts.append(f"at least {rule.min_votes} vote{'s' * (rule.min_votes > 1)}")
    if rule.acts_first:
        return f"no vote beforehand; it is scored afterwards by {'; '.join(parts)}"
    if rule.procedure is Procedure.LAZY:
        parts[0] = f"no objection for {format_duration(rule.window_s)}, or else {parts[0]}"
    if rule.rounds > 1:
        least = f"{rule.min_rounds} to " * (rule.min_rounds < rule.rounds)
        parts.append(f"{least}{rule.rounds} rounds" + ", with proof of deliberation" * rule.proof)
    if rule.humans:
        parts.append(f"{rule.humans} human approval{'s' * (rule.humans > 1)}")
    if rule.families:
        parts.append(f"{rule.families} model families")
    if rule.veto:
        parts.append(f"veto held by {', '.join(rule.veto)}")
    if rule.escalate:
        parts.append("a person decides if it fails")
    return "; ".join([*parts, f"class {rule.class_}"])


def ungated_in_words(rules: Sequence[Ungated], read_only: bool) -> list[str]:
    return [f"{each.action} (rule {each.number}, {each.why})" for each in rules if each.read_only is read_only]


def sums_in_words(rule: Terms, weighed: Weighed) -> str:
    approving, total = (_weight(rule, each) for each in (weighed.approving, weighed.total))
    return f"{approving} of {total} approved ({_weights(rule, weighed.weights)})"


def _weights(rule: Terms, weights: Mapping[str, int]) -> str:
    return ", ".join(f"{member} {_weight(rule, weight)}" for member, weight in weights.items())


def _weight(rule: Terms, weight: int) -> str:
    return f"{Decimal(weight) / (CERTAIN if rule.tally is Weighting.CONFIDENCE else EARNED_UNIT):f}"


def proof_in_words(proof: Proof) -> list[tuple[str, str]]:
    """Each of its four parts, with the evidence."""
    distinct, engagement, trace = proof.distinct_reasoning, proof.engagement, proof.complete_trace
    reasons = [f"own words from {', '.join(distinct.reasoned) or 'nobody'}"]
    reasons += [f"no reason from {', '.join(distinct.without_reason)}"] * bool(distinct.without_reason)
    reasons += [f"{member} repeats {other}" for member, other in distinct.echoes.items()]
    replies = sorted({f"{reply.member} answered {reply.to}" for reply in engagement.replies})
    replies += [f"no reply from {', '.join(engagement.never_replied)}"] * bool(engagement.never_replied)
    changes = [f"{c.member} from {c.before} to {c.after} in round {c.round}" for c in proof.changes_of_position]
    gaps = [f"{trace.rounds} round{'s' * (trace.rounds > 1)}"]
    gaps += [f"no vote from {gap.member} in round {gap.round}" for gap in trace.missing]
    gaps += [f"{part} was erased" for part in trace.erased]
    return [
        ("distinct reasoning", _finding(distinct.holds, reasons)),
        ("engagement", _finding(engagement.holds, replies)),
        ("changes of position", "; ".join(changes) or "none"),
        ("complete trace", _finding(trace.holds, gaps)),
    ]


def _finding(holds: bool, evidence: list[str]) -> str:
    return f"{'yes' if holds else 'no'}: {'; '.join(evidence)}"
