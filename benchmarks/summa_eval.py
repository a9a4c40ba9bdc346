"""How well the local summa sorts labelled claims. It was fitted and tuned on the tuning part alone."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations, product
from pathlib import Path

import click
import numpy as np

from ayenay.wire.summa import Answer, Panel, Said, Summa
from ayenay_services.cli.terminal import print_table
from ayenay_services.consult.summa.local.finding import find_topics
from ayenay_services.consult.summa.local.models import Models
from ayenay_services.consult.summa.local.prepare import cached_folder
from ayenay_services.consult.summa.rules import summarise
from benchmarks.gate_eval import DATA
from benchmarks.summa_data import LABELS, PAIR_SOURCES, pairs_of, panel_of, rows_of

F1_AT_LEAST, MERGED_AT_MOST = 0.73, 0.03

SumUp = Callable[[Panel], Summa]
# A question, and the clusters of its claims: each a stance with its wordings.
Debate = tuple[str, list[tuple[object, list[str]]]]


def macro_f1(truth: np.ndarray, found: np.ndarray) -> float:
    hits = [2 * np.sum((truth == each) & (found == each)) / np.sum([truth == each, found == each]) for each in LABELS]
    return float(np.mean(hits))


def merged(truth: np.ndarray, found: np.ndarray) -> float:
    return float(np.mean(found[truth == "opposed"] == "same"))


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(1, total):.1%})"


def by_cosine(models: Models, tuning: list[dict], rows: list[dict]) -> np.ndarray:
    """The baseline: two thresholds on the cosine, the best for the tuning part."""

    def cosines(pairs: list[dict]) -> np.ndarray:
        return np.sum(models.embed([row["a"] for row in pairs]) * models.embed([row["b"] for row in pairs]), axis=1)

    def sort(values: np.ndarray, low: float, high: float, below: str, between: str) -> np.ndarray:
        return np.where(values >= high, "same", np.where(values >= low, between, below))

    values, truth = cosines(tuning), np.array([row["label"] for row in tuning])
    rules = product(combinations(np.arange(0, 1, 0.02), 2), (LABELS[1:], LABELS[:0:-1]))
    cuts, names = max(rules, key=lambda rule: macro_f1(truth, sort(values, *rule[0], *rule[1])))
    return sort(cosines(rows), *cuts, *names)


def report_pairs(sum_up: SumUp, models: Models, data: Path, part: str) -> bool:
    rows = pairs_of(data, part)
    summas = (sum_up(panel_of(row["topic"], [row["a"], row["b"]])) for row in rows)
    ours = np.array(["opposed" if each.dissensus else "same" if each.agreement else "different" for each in summas])
    baseline = by_cosine(models, pairs_of(data, "tuning"), rows)
    truth, source = (np.array([row[key] for row in rows]) for key in ("label", "source"))
    print_table(
        ["pairs", f"{part} rows", "macro F1", "opposed merged", "cosine alone: F1", "opposed merged"],
        (
            [name, np.sum(chosen)]
            + [
                figure
                for found in (ours[chosen], baseline[chosen])
                for figure in (f"{macro_f1(truth[chosen], found):.3f}", f"{merged(truth[chosen], found):.1%}")
            ]
            for name, chosen in [*((name, source == name) for name in PAIR_SOURCES), ("all", source != "")]
        ),
    )
    return macro_f1(truth, ours) >= F1_AT_LEAST and merged(truth, ours) <= MERGED_AT_MOST


def debates(data: Path, part: str) -> dict[str, list[Debate]]:
    points: dict[str, dict[tuple, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in rows_of(data / "clusters_argkp.jsonl", part):
        if len(row["key_points"]) == 1:
            points[row["topic"]][row["stance"], row["key_points"][0]].append(row["text"])
    return {
        # It has few topics, so each is dealt several times.
        "argkp": [(topic, [(key[0], texts) for key, texts in each.items()]) for topic, each in points.items()] * 4,
        "perspectrum": [
            (row["topic"], [(each["stance"], each["texts"]) for each in row["clusters"]])
            for row in rows_of(data / "clusters_perspectrum.jsonl", part)[:60]
        ],
    }


def deal(debate: Debate, chance: random.Random) -> tuple[Panel, dict[tuple[str, str], tuple[object, int]]]:
    """Three nodes argue one stance and two the other, each in its own wordings. Also gives each claim's cluster."""
    question, clusters = debate
    stances = sorted({stance for stance, _ in clusters})
    truth = {}
    for stance, nodes in zip(stances, ("abc", "de"), strict=False):
        for number, texts in [(number, texts) for number, (its, texts) in enumerate(clusters) if its == stance][:4]:
            for node, text in zip(chance.sample(nodes, len(nodes)), chance.sample(texts, len(texts)), strict=False):
                truth[node, text.strip()] = stance, number
    claims = {node: tuple(text for its, text in truth if its == node) for node in "abcde"}
    return Panel(question, tuple(Said(node, Answer(claims=each)) for node, each in claims.items() if each)), truth


def dealt_pairs(sum_up: SumUp, debate: Debate, chance: random.Random) -> Iterator[tuple[str, str]]:
    """For each two claims of different nodes: what they are, and what the summa made of them."""
    panel, truth = deal(debate, chance)
    summa = sum_up(panel)
    place = {(q.node, q.claim): (each, 0) for each in summa.agreement + summa.partial for q in each.quotes}
    place |= {(p.node, p.claim): (each, p.side) for each in summa.dissensus for p in each.positions}
    for a, b in combinations(truth, 2):
        if a[0] != b[0]:
            together = a in place and b in place and place[a][0] is place[b][0]
            yield (
                "same" if truth[a] == truth[b] else "different" if truth[a][0] == truth[b][0] else "opposed",
                "different" if not together else "same" if place[a][1] == place[b][1] else "opposed",
            )


def report_clusters(sum_up: SumUp, data: Path, part: str) -> None:
    table = []
    for name, each in debates(data, part).items():
        chance = random.Random(0)
        counts = Counter(pair for debate in each for pair in dealt_pairs(sum_up, debate, chance))
        for label in LABELS:
            total = sum(counts[label, found] for found in LABELS)
            table.append(
                [f"{name}, {len(each)} panels", label, *(share(counts[label, found], total) for found in LABELS[:2])]
            )
    print_table(["dealt panels", "two claims are", "grouped", "set against each other"], table)


def report_splits(sum_up: SumUp, data: Path, part: str) -> None:
    shown = defaultdict(list)
    for row in rows_of(data / "panel_mmlu_pro.jsonl", part, "id"):
        dissensus = sum_up(panel_of(row["question"], [each["text"] for each in row["answers"]])).dissensus
        split = len({each["pick"] for each in row["answers"]}) > 1
        shown["split" if split else "all the same"].append(
            (bool(dissensus), any(not each.possible for each in dissensus))
        )
    print_table(
        ["real panels whose picks are", "any dissensus", "a certain one"],
        (
            [name, *(share(sum(column), len(each)) for column in zip(*each, strict=True))]
            for name, each in sorted(shown.items())
        ),
    )


@click.command()
@click.option("--data", type=click.Path(path_type=Path), default=DATA, help="The folder of pairs_*.jsonl and the rest.")
@click.option("--part", type=click.Choice(["held-out", "tuning"]), default="held-out", show_default=True)
def main(data: Path, part: str) -> None:
    rows_of(data / f"pairs_{PAIR_SOURCES[0]}.jsonl", part)  # Fails before any download.
    models = Models(cached_folder())

    def sum_up(panel: Panel) -> Summa:
        return summarise(panel, find_topics(panel, models), "local")

    met = report_pairs(sum_up, models, data, part)
    report_clusters(sum_up, data, part)
    report_splits(sum_up, data, part)
    goal = f"a macro F1 of at least {F1_AT_LEAST} with at most {MERGED_AT_MOST:.0%} of opposed claims merged"
    click.echo(f"The goal, {goal}, is {'met' if met else 'missed'}.")
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()
