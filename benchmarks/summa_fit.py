"""Fits the local synthesizer's regression for positions on the tuning part of the pairs, and writes it."""

import json
from pathlib import Path

import click
import numpy as np

from ayenay.wire.summa import Answer, Panel, Said
from ayenay_services.consult.summa import local
from ayenay_services.consult.summa.local.evidence import Evidence
from ayenay_services.consult.summa.local.models import Models
from ayenay_services.consult.summa.local.prepare import cached_folder
from ayenay_services.consult.summa.local.statements import question_of, statements_of
from benchmarks.gate_eval import DATA
from benchmarks.summa_data import LABELS, pairs_of

RIDGE = 1.0


def fit(rows: np.ndarray, labels: list[int]) -> np.ndarray:
    """Newton's method, with a row of weights for each label."""
    weights = np.zeros((len(LABELS), rows.shape[1]))
    for _ in range(25):
        odds = np.exp(rows @ weights.T)
        odds /= odds.sum(1, keepdims=True)
        slope = (odds - np.eye(len(LABELS))[labels]).T @ rows + RIDGE * weights
        spread = odds[:, :, None] * (np.eye(len(LABELS)) - odds[:, None, :])
        curve = np.einsum("nab,ni,nj->aibj", spread, rows, rows, optimize=True).reshape(weights.size, -1)
        weights -= np.linalg.solve(curve + RIDGE * np.eye(weights.size), slope.ravel()).reshape(weights.shape)
    return weights


@click.command()
@click.option("--data", type=click.Path(path_type=Path), default=DATA, help="The folder of pairs_*.jsonl.")
def main(data: Path) -> None:
    models = Models(cached_folder())
    rows, labels = [], []
    for row in pairs_of(data, "tuning"):
        panel = Panel(row["topic"], tuple(Said(node, Answer(position=row[node])) for node in "ab"))
        question = question_of(panel, models)
        if len(pair := tuple(statements_of(panel, question, models))) == 2:
            rows.append(Evidence(question, models).of_positions([pair])[0])
            labels.append(LABELS.index(row["label"]))
    weights = fit(np.array(rows, float), labels).round(3).tolist()
    target = Path(local.__file__).with_name("weights.json")
    target.write_text(json.dumps(weights).replace("], ", "],\n") + "\n")
    click.echo(f"Fitted {len(labels)} pairs into {target}")


if __name__ == "__main__":
    main()
