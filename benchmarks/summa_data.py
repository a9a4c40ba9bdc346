"""The labelled rows for the summa, and the panels that are made of them."""

import json
from pathlib import Path

import click

from ayenay.wire.summa import Answer, Panel, Said
from benchmarks.gate_eval import part_of

LABELS = ("same", "opposed", "different")
PAIR_SOURCES = ("argkp", "perspectrum", "cad_nli")


def rows_of(path: Path, part: str, key: str = "topic") -> list[dict]:
    if not path.is_file():
        raise click.ClickException(f"nothing to measure: there is no {path}")
    with path.open(encoding="utf-8") as file:
        return [row for row in map(json.loads, file) if part_of(row[key]) == part]


def pairs_of(data: Path, part: str) -> list[dict]:
    return [row | {"source": name} for name in PAIR_SOURCES for row in rows_of(data / f"pairs_{name}.jsonl", part)]


def panel_of(question: str, texts: list[str]) -> Panel:
    return Panel(question, tuple(Said(f"node-{number}", Answer(text)) for number, text in enumerate(texts)))
