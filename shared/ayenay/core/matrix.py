"""A summa as rows of claims by nodes, for the terminal, Markdown and the console. Dissent comes first."""

from collections.abc import Sequence

from msgspec import Struct

from ayenay.wire.summa import Dissensus, Quote, Summa

SAID, SILENT = "+", "."
LEGEND = f"{SAID} said it, {SILENT} was silent, and 1, 2 are the sides of a dispute."
_STOPPED = {
    "agreement_stable": "the agreement stopped changing",
    "dissent_stable": "the dissent stopped moving",
    "max_rounds": "no rounds were left",
    "deadline": "the deadline passed",
    "budget": "the token budget ran out",
    "request": "somebody stopped it",
    "too_few": "too few nodes answered",
}


class Row(Struct, frozen=True):
    """`note` is in our words. A node with no mark was silent."""

    claim: str
    marks: dict[str, str]
    note: str
    # Each text, after its side and who wrote it.
    verbatim: tuple[tuple[str, str], ...] = ()


def preface(summa: Summa, names: Sequence[str]) -> list[tuple[str, str]]:
    families = {0: "no known model family", 1: "1 model family"}.get(summa.families, f"{summa.families} model families")
    count = f"{len(names)} of {len(names) + len(summa.absent)}"
    answered = f"{count}, from {families}: {', '.join(names)}" if names else count
    return [("Answered", answered), *(("Absent", f"{each.node}: {each.why}") for each in summa.absent)]


def sections(summa: Summa) -> list[tuple[str, list[Row]]]:
    asked = len(summa.answered) + len(summa.absent)
    tables = {
        "Dissensus": [_dispute(each) for each in summa.dissensus],
        "Agreement": [Row(a.claim, dict.fromkeys(a.provenance, SAID), a.confidence) for a in summa.agreement],
        "Partial support": [
            Row(p.claim, dict.fromkeys(p.provenance, SAID), f"{len(p.provenance)} of {asked}") for p in summa.partial
        ],
        "Emergence": [Row(e.claim, {e.node: SAID}, f"relevance {e.relevance_score:.2f}") for e in summa.emergence],
    }
    return [(title, rows) for title, rows in tables.items() if rows]


def _dispute(dissent: Dissensus) -> Row:
    sides: dict[str, set[int]] = {}
    writers: dict[tuple[int, str], list[str]] = {}
    for each in dissent.positions:
        sides.setdefault(each.node, set()).add(each.side + 1)
        writers.setdefault((each.side + 1, each.claim), []).append(each.node)
    marks = {node: "/".join(map(str, sorted(numbers))) for node, numbers in sides.items()}
    verbatim = tuple((f"{side}, {', '.join(nodes)}", text) for (side, text), nodes in writers.items())
    return Row(dissent.axis, marks, f"{'possible ' * dissent.possible}conflict of {dissent.kind}", verbatim)


def positions(summa: Summa) -> list[tuple[str, tuple[Quote, ...]]]:
    both = (("Positions", summa.positions), ("Positions in the first round", summa.meta.first_positions))
    return [(title, quotes) for title, quotes in both if quotes]


def closing(summa: Summa) -> list[tuple[str, str]]:
    meta = summa.meta
    rounds = f"{meta.rounds} round{'s' * (meta.rounds != 1)}, {meta.isolation} isolation"
    # After one round that ran its course, there is no stop to explain.
    stopped = meta.stopped and (meta.rounds, meta.stopped) != (1, "max_rounds")
    fields = [
        ("Convergence", meta.convergence_quality + ("" if sections(summa) else ": no claim is shared or disputed")),
        ("Made from", f"{rounds}, synthesizer {meta.synthesizer}"),
        ("Stopped", _STOPPED[meta.stopped] if meta.stopped and stopped else ""),
        *(("Flag", flag.message + f" ({', '.join(flag.nodes)})" * bool(flag.nodes)) for flag in meta.flags),
        ("Next", meta.recommendation or ""),
    ]
    return [(label, text) for label, text in fields if text]
