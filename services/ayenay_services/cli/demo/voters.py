"""Three example voters. Each looks at the file that is to be deleted or moved, in its own way."""

import filecmp
import time
from pathlib import Path

from ayenay import Ballot, Vote

DAY_S = 86_400


def _content(ballot: Ballot) -> Path:
    """Where the file is now. A move under review has already happened, and may since have been undone."""
    moved = ballot.args.get("to")
    return Path(moved if moved and Path(moved).exists() else ballot.args["path"])


async def backups(ballot: Ballot) -> Vote:
    """Approves if the backup folder holds an identical copy."""
    path = Path(ballot.args["path"])
    copy = path.parent / "backup" / path.name
    if copy.exists() and filecmp.cmp(_content(ballot), copy, shallow=False):
        return Vote("approve", reason=f"backup/{path.name} is an identical copy.")
    return Vote("reject", reason=f"There is no backup of {path.name}.")


async def references(ballot: Ballot) -> Vote:
    """Approves if no configuration file names it."""
    path = Path(ballot.args["path"])
    for config in path.parent.glob("*.conf"):
        if path.name in config.read_text():
            return Vote("reject", reason=f"{config.name} still refers to {path.name}.")
    return Vote("approve", reason="No configuration refers to it.")


async def retention(ballot: Ballot) -> Vote:
    """Approves if it has not changed for 30 days."""
    age_days = (time.time() - _content(ballot).stat().st_mtime) / DAY_S
    return Vote("approve" if age_days >= 30 else "reject", reason=f"It last changed {age_days:.0f} days ago.")


VOTERS = (backups, references, retention)
