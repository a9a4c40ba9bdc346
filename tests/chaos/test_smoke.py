"""`./run chaos` at its smallest, so that it keeps working. How soon decisions resume is for the full run."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.chaos.report import Struck, failures


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")
@pytest.mark.slow
def test_a_short_run_loses_replies_and_connections_and_breaks_no_promise():
    options = "--no-namespaces --packed --seed 1 --rate 20 --faults 3 --decisions 20 --resume 90"
    kinds = ["lose_commit_reply", "drop_connections", "restart_broker"]
    words = [sys.executable, "-m", "tests.chaos", *options.split(), "--only", *kinds]

    run = subprocess.run(words, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert run.returncode == 0, run.stdout + run.stderr
    assert all(f"| `{kind}` |" in run.stdout for kind in kinds)
    assert "This export is genuine" in run.stdout


def test_a_fault_that_had_no_effect_or_kept_one_proposer_waiting_fails_the_run():
    sound = Struck("kill_redis", "", True, [4.9, 9.9])
    slow = [sound._replace(waits_s=waits) for waits in ([5.1, 5.2], [0.1, 10.1])]

    found = list(failures([sound, sound._replace(took_effect=False), *slow], 5))

    assert [each[:7] for each in found] == ["fault 2", "fault 3", "fault 4"]
