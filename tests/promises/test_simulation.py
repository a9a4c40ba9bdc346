import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.promises.simulation.reach import WANTED
from tests.promises.simulation.run import simulate

FEWEST_SEEDS, MOST_SEEDS = 100, 500


@pytest.mark.slow
def test_seeds_that_reach_every_procedure_state_and_fault_break_no_promise():
    reached = Counter()
    for seed in range(MOST_SEEDS):
        result = simulate(seed)
        if failure := result.failure():
            pytest.fail(failure)
        reached.update(result.reached)
        if seed >= FEWEST_SEEDS and all(reached[name] for name in WANTED):
            break

    assert [name for name in WANTED if not reached[name]] == []


def test_a_seed_replays_byte_for_byte_in_another_process():
    other = simulate(6)
    result = simulate(7)

    replayed = subprocess.run(
        [sys.executable, "-m", "tests.promises.simulation", "--seed", "7"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
        check=True,
    )

    assert result.digest in replayed.stdout
    assert result.digest != other.digest
