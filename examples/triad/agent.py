"""One of three agents that share the folder `files`.

python agent.py NAME                           vote, undo and answer probes, until stopped
python agent.py NAME write|repair FILE TEXT    ask to set a file's text, and do it
python agent.py NAME delete FILE               ask to delete a file, and do it
"""

import hashlib
import re
import sys
from pathlib import Path

import ayenay
from ayenay import Ballot, Vote

FILES = Path("files")
# Agents that run the same code report the same revision.
REVISION = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
DEBUG = re.compile(r"debug\s*[:=]\s*true", re.IGNORECASE)
WAIT_S = 3600


def read(name: str) -> str | None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ayenay.Impossible(f"{name!r} is not a plain file name")
    try:
        return (FILES / name).read_text("utf-8")
    except FileNotFoundError:
        return None


def change(name: str, old: str | None, new: str | None) -> None:
    """None stands for no file. The opposite change undoes it, unless the file has been changed again."""
    if read(name) != old:
        raise ayenay.Impossible(f"{name} has changed since")
    if new is None:
        (FILES / name).unlink(missing_ok=True)
    else:
        FILES.mkdir(exist_ok=True)
        (FILES / name).write_text(new, "utf-8")


def judge(ballot: Ballot) -> Vote | None:
    """The same rule serves before an action and, in a ratification, after it."""
    if not ballot.action.startswith("file."):
        return None
    name, new = ballot.args["name"], ballot.args["new"]
    if new is not None:
        if DEBUG.search(new):
            return Vote("reject", reason=f"It turns debugging on in {name}.")
        return Vote("approve", reason="It leaves debugging off.")
    for other in FILES.glob("[!.]*"):
        if other.name != name and name in (read(other.name) or ""):
            return Vote("reject", reason=f"{other.name} still refers to {name}.")
    return Vote("approve", reason=f"Nothing refers to {name}.")


def undo(task: ayenay.UndoTask) -> None:
    change(**task.args)
    print(f"{task.id[:8]} was rejected, and is undone: {task.args['name']}", flush=True)


def act(me: ayenay.BlockingClient, verb: str, name: str, new: str | None = None) -> None:
    args = {"name": name, "old": read(name), "new": new}
    opposite = {"name": name, "old": new, "new": args["old"]}
    decision = me.propose(f"file.{verb}", args, undo=("file.write", opposite), facts={"reversible": True})
    if decision.state == "deferred":
        print(f"{decision.id[:8]} {verb} {name}: deferred, since {decision.why}", flush=True)
    decision = me.decision(decision.id, wait=WAIT_S)
    me.claim(decision.id, args)
    outcome = "failed"
    try:
        change(**args)
        outcome = "succeeded"
    finally:
        me.outcome(decision.id, outcome)
        print(f"{decision.id[:8]} {verb} {name}: {decision.state}, {outcome}")


def main() -> None:
    match sys.argv[1:]:
        case [member]:
            with ayenay.connect(member=member, revision=REVISION) as me:
                me.serve(vote=judge, undo=undo)
        case [member, "write" | "repair", _, _] | [member, "delete", _]:
            with ayenay.connect(member=member, revision=REVISION) as me:
                act(me, *sys.argv[2:])
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main()
    except (ayenay.Error, ayenay.Impossible) as error:
        sys.exit(f"error: {error}")
