"""Three example voters. Each looks at the file that is to be deleted or moved, in its own way."""

import filecmp
import time
from pathlib import Path

from ayenay import Answer, Ballot, Question, Vote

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


def _answer(question: Question, unneeded: bool, finding: str) -> Answer:
    path = Path(question.context[0].text)
    backup = "has a backup" if (path.parent / "backup" / path.name).exists() else "has no backup"
    position = f"The database can {'' if unneeded else 'not '}be deleted."
    return Answer(position=position, claims=(f"The database {backup}.", finding))


async def historian(question: Question) -> Answer:
    days = (time.time() - Path(question.context[0].text).stat().st_mtime) // DAY_S
    return _answer(question, days > 30, f"Nobody has written to it for {days:.0f} days.")


async def accountant(question: Question) -> Answer:
    size = Path(question.context[0].text).stat().st_size
    return _answer(question, size > 2**30, f"Deleting it would free only {size} bytes of the disk.")


async def librarian(question: Question) -> Answer:
    path = Path(question.context[0].text)
    named = path.name in (path.parent / "app.conf").read_text()
    return _answer(question, not named, f"The application's settings {'still' if named else 'no longer'} name it.")


NODES = (historian, accountant, librarian)
