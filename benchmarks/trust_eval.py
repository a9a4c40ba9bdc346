"""Earned weights beside majority, on real models' votes, by the code of `ayenay trust replay`."""

import csv
import random
from pathlib import Path

import click
from msgspec.structs import replace

from ayenay_services.cli.terminal import print_table
from ayenay_services.trust.replay import Replay, replay
from ayenay_services.trust.sheet import Row, Sheet, read_sheet
from benchmarks.gate_eval import DATA

PROPOSER = "jamba-1.5-large"
NOT_MODELS = ("id", "category", "n_options", "gold")
SHUFFLES = 20


def panels(data: Path) -> list[tuple[str, Sheet, float]]:
    """Each with the least gain over majority that is asked of it, in points."""
    with (data / "votes_mmlu_pro.csv").open(encoding="utf-8", newline="") as file:
        picks = [row for row in csv.DictReader(file) if row[PROPOSER]]
    models = [name for name in picks[0] if name not in (*NOT_MODELS, PROPOSER)]
    models.sort(key=lambda name: -sum(row[name] == row["gold"] for row in picks))

    def council(voters: list[str]) -> Sheet:
        rows = [
            Row(row[PROPOSER] == row["gold"], {name: row[name] == row[PROPOSER] for name in voters}) for row in picks
        ]
        return Sheet(voters, [], rows)

    weak = [name for name in models if name.startswith("Mistral-7B")]
    return [
        (f"{models[0]} and {len(weak)} Mistral-7B", council([models[0], *weak]), 11),
        ("LLMBar's judges", read_sheet((data / "votes_llmbar.csv").read_text("utf-8"), ignore=["swapped"]), 20),
        ("the five strongest", council(models[:5]), -0.5),
    ]


def gain(result: Replay) -> float:
    return 100 * (result.earned.accuracy - result.majority.accuracy)


def gains_when_shuffled(sheet: Sheet) -> str:
    orders = (random.Random(seed).sample(sheet.rows, len(sheet.rows)) for seed in range(SHUFFLES))
    gains = [gain(replay(replace(sheet, rows=rows))) for rows in orders]
    return f"{min(gains):+.1f} to {max(gains):+.1f}"


@click.command()
@click.option("--data", type=click.Path(path_type=Path), default=DATA, help="The folder of votes_*.csv.")
def main(data: Path) -> None:
    try:
        results = [(name, sheet, replay(sheet), goal) for name, sheet, goal in panels(data)]
    except FileNotFoundError as error:
        raise click.ClickException(f"nothing to measure: there is no {error.filename}") from None
    print_table(
        ["council", "rows", "majority", "false approvals", "earned", "false approvals", "gain", "shuffled", "goal"],
        (
            [
                name,
                result.rows,
                *(f"{result.majority.accuracy:.1%}", result.majority.false_approvals),
                *(f"{result.earned.accuracy:.1%}", result.earned.false_approvals),
                *(f"{gain(result):+.1f}", gains_when_shuffled(sheet), f"{goal:+}"),
            ]
            for name, sheet, result, goal in results
        ),
    )
    met = all(gain(result) >= goal for _, _, result, goal in results)
    click.echo(f"The goal, that gain in points for each council, is {'met' if met else 'missed'}.")
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()
