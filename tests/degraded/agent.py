"""An agent as a process of its own. It votes as each proposal's arguments tell it to, and undoes by writing a file."""

import sys
from pathlib import Path

import ayenay


def judge(ballot):
    return ayenay.Vote(ballot.args["vote"]) if "vote" in ballot.args else None


def undo(task):
    Path(task.args["path"]).write_text(task.args["text"])


with ayenay.connect(member=sys.argv[1]) as me:
    me.serve(vote=judge, undo=undo)
