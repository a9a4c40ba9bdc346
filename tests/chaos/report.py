"""What the faults came to."""

import statistics
from typing import NamedTuple

from tests.chaos.faults import KINDS

RESUME_S = 5.0


class Struck(NamedTuple):
    """One fault, and the seconds from its end to each proposer's next verdict. The last proposer uses HTTP."""

    kind: str
    service: str
    took_effect: bool
    waits_s: list[float]

    def __str__(self):
        name = f"{self.kind} {self.service}"
        return f"{name:26} verdicts after {' '.join(f'{each:.2f}' for each in self.waits_s)} s"


def failures(faults, limit_s):
    for number, fault in enumerate(faults, 1):
        if not fault.took_effect:
            yield f"fault {number} ({fault.kind}) did not take effect"
        # A member whose broker was cut off must first notice that, and then find another.
        if min(fault.waits_s) > limit_s or max(fault.waits_s) > 2 * limit_s:
            yield f"fault {number} took too long to get over: {fault}"


def table(faults):
    lines = [
        "| Fault | Count | First decision, median | Worst | Every proposer's, median | Worst |",
        "|---|---|---|---|---|---|",
    ]
    for kind in KINDS:
        if waits := [fault.waits_s for fault in faults if fault.kind == kind]:
            figures = [over(map(pick, waits)) for pick in (min, max) for over in (statistics.median, max)]
            lines.append(f"| `{kind}` | {len(waits)} | {' | '.join(f'{each:.2f} s' for each in figures)} |")
    return "\n".join(lines)
