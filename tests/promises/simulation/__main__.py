"""Runs many seeds in several processes, or replays one and prints its ledger."""

import argparse
import json
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.promises.simulation.reach import WANTED
from tests.promises.simulation.run import simulate


def _brief(seed):
    result = simulate(seed)
    return result.failure(), result.reached


def replay(seed):
    result = simulate(seed)
    for line in result.export[1:]:
        print(json.loads(line).get("entry", "sealed"))
    print(f"Seed {seed} has the digest {result.digest}.\n{result.failure() or 'No violation.'}")
    return bool(result.failure())


def run_many(seeds, processes):
    reached, failures = Counter(), 0
    with ProcessPoolExecutor(processes) as pool:
        for failure, counts in pool.map(_brief, seeds, chunksize=25):
            reached.update(counts)
            if failure:
                failures += 1
                print(failure, end="\n\n", flush=True)
    for name in WANTED:
        print(f"{reached[name]:>10,}  {name}")
    entries = sum(count for name, count in reached.items() if name.startswith("entry: "))
    faults = sum(count for name, count in reached.items() if name.startswith("fault: "))
    never = [name for name in WANTED if not reached[name]]
    print(
        f"\n{len(seeds):,} seeds, {reached['entry: proposal_opened']:,} proposals, {entries:,} entries and"
        f" {faults:,} faults, in {sum(os.times()[:4]):.0f} s of CPU. {failures:,} seeds failed."
        f" Never reached: {', '.join(never) or 'nothing'}."
    )
    return bool(failures)


def main():
    parser = argparse.ArgumentParser(prog="./run simulate", description=__doc__)
    parser.add_argument("--seeds", type=int, metavar="N", help="how many to run (default: 1000)")
    parser.add_argument("--seed", type=int, metavar="S", help="replay this one, or with --seeds start from it")
    parser.add_argument("--processes", type=int, metavar="P", help="default: one for each core")
    options = parser.parse_args()
    if any(count is not None and count < 1 for count in (options.seeds, options.processes)):
        parser.error("--seeds and --processes must be at least 1")
    if options.seeds is None and options.seed is not None:
        return replay(options.seed)
    first = options.seed or 0
    return run_many(range(first, first + (options.seeds or 1000)), options.processes)


if __name__ == "__main__":
    sys.exit(main())
