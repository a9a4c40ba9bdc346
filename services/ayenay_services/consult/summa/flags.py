"""What a reader should know before relying on a summa. Names stand in a flag's `nodes`, never in its message."""

import re
from itertools import combinations, pairwise

from ayenay.wire.summa import Answer, Flag, Panel, Summa

# The share of their pairs of adjacent words that near-identical answers have in common.
_ALIKE = 0.8
_WIDEN = "Consider an expanded node set."


def flags_of(panel: Panel, summa: Summa, model_failed: str | None) -> tuple[Flag, ...]:
    flags = []
    answered, absent = len(summa.answered), len(summa.absent)
    if answered < 2:
        who = "Only one node" if answered else "No node"
        flags.append(Flag("too_few", f"{who} answered, and a summa needs two answers to compare."))
    if absent:
        out_of_reach = "nothing counts as an agreement" if absent > 1 or answered < 2 else "nothing is unanimous"
        message = f"{absent} of {answered + absent} nodes did not answer, so {out_of_reach}."
        flags.append(Flag("absent", message, tuple(each.node for each in summa.absent)))
    if model_failed:
        flags.append(Flag("model_failed", f"The model did not make this summa ({model_failed}). The local one did."))

    unanimous = [each.confidence == "unanimous" for each in summa.agreement]
    undivided = any(unanimous) and not summa.dissensus
    if alike := _alike(panel, summa):
        flags.append(Flag("low_diversity", f"Low diversity: some answers are identical, or nearly. {_WIDEN}", alike))
    elif undivided and all(unanimous) and not (summa.partial or summa.emergence):
        flags.append(Flag("low_diversity", f"Low diversity: no node adds to the others. {_WIDEN}", summa.answered))
    if answered > 1 and summa.families == 1 and all(said.family for said in panel.answers):
        message = "All who answered are of one model family, so they are apt to make the same mistakes."
        flags.append(Flag("one_family", message, summa.answered))
    if undivided:
        flags.append(Flag("no_dissent", "No dissent was found. Unanimity is no proof: nodes can share a mistake."))
    return tuple(flags)


def _alike(panel: Panel, summa: Summa) -> tuple[str, ...]:
    """Two answers that differ in one "not" are alike in their words only."""
    opposed = {
        (one.node, other.node)
        for dissent in summa.dissensus
        for one in dissent.positions
        for other in dissent.positions
        if one.side != other.side
    }
    wordings = [(said.node, _wording(said.answer)) for said in panel.answers]
    alike: set[str] = set()
    for (one, ours), (other, theirs) in combinations(wordings, 2):
        common = len(ours & theirs)
        if common >= _ALIKE * (len(ours) + len(theirs) - common) and (one, other) not in opposed:
            alike |= {one, other}
    return tuple(node for node in summa.answered if node in alike)


def _wording(answer: Answer) -> set[tuple[str, str]]:
    text = " ".join(answer.passages).casefold()
    return set(pairwise(["", *(re.findall(r"\w+", text) or [text]), ""]))
