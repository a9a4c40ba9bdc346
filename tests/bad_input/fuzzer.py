"""Fuzzes one parser: `python -m tests.bad_input.fuzzer guided|stretched NAME SECONDS FOLDER`.

FOLDER holds a ledger's files, and gains the corpus and whatever input is at fault.
"""

import random
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import atheris

# Of processor time, for an input as long as the parser can be given.
INPUT_S = 3


def load(name, folder):
    from tests.bad_input.parsers import PARSERS
    from tests.bad_input.proofs import proof_parsers

    return PARSERS.get(name) or proof_parsers(folder)[name]


def guided(parser, corpus, seconds):
    """libFuzzer keeps each input that reaches new code. It ends the process."""
    for number, seed in enumerate(parser.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = {
        "max_total_time": seconds,
        "max_len": 2 * max(2048, *map(len, parser.seeds)),
        "timeout": 30,
        "rss_limit_mb": 1024,
        "seed": 1,
        "artifact_prefix": f"{corpus}-",
        "print_final_stats": 1,
    }
    atheris.Setup([sys.argv[0], *(f"-{key}={value}" for key, value in options.items()), str(corpus)], parser.accepts)
    atheris.Fuzz()


def stretched(parser, corpus, seconds):
    """libFuzzer's inputs are too short to show a cost of the wrong order, so a piece of one is repeated."""
    kept, chance, count = [file.read_bytes() for file in sorted(corpus.iterdir())], random.Random(1), 0
    give_up_at = time.monotonic() + seconds
    while time.monotonic() < give_up_at:
        whole = chance.choice(chance.choice([kept, parser.seeds]))
        start = chance.randrange(len(whole) + 1)
        piece = whole[start : start + chance.choice([1, 2, chance.randint(1, 24), len(whole)])] or b"\n"
        parser.stretch(whole[:start], piece, whole[start:], INPUT_S)
        count += 1
    print(f"stat::number_of_executed_units: {count}", file=sys.stderr)


def main(way, name, seconds, folder):
    ours = atheris.instrument_imports(include=["ayenay", "ayenay_services", "tomllib"])
    with ours if way == "guided" else nullcontext():
        parser = load(name, Path(folder))
    (corpus := Path(folder, name)).mkdir(exist_ok=True)
    {"guided": guided, "stretched": stretched}[way](parser, corpus, int(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
