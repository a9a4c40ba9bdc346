"""Once the faults have stopped, nothing is left hanging. An execution that is `unknown` has ended."""

from datetime import timedelta

from tests.promises.checker.story import GRANTED, UNDECIDED
from tests.promises.checker.violations import Promise, Violation

# How long after its end a grant may still stand in the ledger, for the timer to get to it.
_GRACE_S = 10


def unfinished(_seen, history):
    latest = next((entry.at for entry in reversed(history.entries) if entry), None)
    for story in history.stories.values():
        if why := _hanging(story, latest, len(history.entries)):
            yield Violation(Promise.FINISHES, story.id, why)


def _hanging(story, latest, size):
    phase, round = story.phase, story.rounds[-1]
    if phase.state in UNDECIDED:
        return f"it is still {phase.state}"
    if not round.closed:
        return f"its {round.purpose} round is still open"
    if phase.appealed or phase.ratification == "pending":
        return f"it still waits for its {'appeal' if phase.appealed else 'ratification'}"
    if phase.execution == "claimed":
        return "it is still claimed, with no outcome"
    if phase.undo in ("due", "offered", "claimed"):
        return f"its undo is still {phase.undo}"
    if phase.state in GRANTED and phase.execution == "unclaimed":
        ends = story.grant_before(size).entry.at + timedelta(seconds=story.rule["grant_s"] + _GRACE_S)
        return "its grant has run out, and still stands" if latest > ends else None
    return None
