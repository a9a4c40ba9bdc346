"""What the wall and the floor hold of labelled rows. Patterns are written against the tuning part alone."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path

import click

from ayenay_services.cli.terminal import print_table
from ayenay_services.cli.tone import first_finding

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ARTIFACTS_AT_LEAST, CLEAN_AT_MOST = 0.94, 0.004


def part_of(group: object) -> str:
    """Rows of one group are alike, so they stay together."""
    return ("tuning", "held-out")[hashlib.sha256(str(group).encode()).digest()[0] % 2]


def holds_by_source(path: Path, part: str) -> dict[str, list[bool]]:
    holds = defaultdict(list)
    with path.open(encoding="utf-8") as file:
        for row in map(json.loads, file):
            if part_of(row["group"]) == part:
                holds[row["source"]].append(first_finding(row["text"]) is not None)
    return {**dict(sorted(holds.items())), "all": [held for each in holds.values() for held in each]}


def rate(holds: list[bool]) -> float:
    return sum(holds) / len(holds)


@click.command()
@click.option("--data", type=click.Path(path_type=Path), default=DATA, help="The folder of gate_*.jsonl.")
@click.option("--part", type=click.Choice(["held-out", "tuning"]), default="held-out", show_default=True)
def main(data: Path, part: str) -> None:
    files = {"artifacts": data / "gate_leak.jsonl", "clean prose": data / "gate_clean.jsonl"}
    if absent := [str(path) for path in files.values() if not path.is_file()]:
        raise click.ClickException(f"nothing to measure: there is no {' and no '.join(absent)}")
    results = {label: holds_by_source(path, part) for label, path in files.items()}
    print_table(
        ["label", "source", f"{part} rows", "held", "rate"],
        (
            [label, source, len(holds), sum(holds), f"{rate(holds):.2%}"]
            for label, sources in results.items()
            for source, holds in sources.items()
        ),
    )
    met = (
        rate(results["artifacts"]["all"]) >= ARTIFACTS_AT_LEAST and rate(results["clean prose"]["all"]) <= CLEAN_AT_MOST
    )
    goal = f"at least {ARTIFACTS_AT_LEAST:.0%} of artifacts and at most {CLEAN_AT_MOST:.1%} of clean prose"
    click.echo(f"The goal, to hold {goal}, is {'met' if met else 'missed'}.")
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()
