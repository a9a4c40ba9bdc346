"""No member read another's vote, or who had voted, before its round closed."""

from tests.promises.checker.seen import EventRead, TurnoutRead, VoteRead
from tests.promises.checker.violations import Promise, Violation

_TELLING = ("vote_cast", "ballot_delivered", "judging_failed")


def early_reads(seen, history):
    for read in seen.of(VoteRead):
        story = history.stories.get(read.id)
        if (
            story
            and read.voter != read.member
            and _is_sealed(story, read.round, read.at, bool(read.voter) or read.betrays)
        ):
            what = f"{read.member} read the vote of {read.voter or 'another'} in round {read.round}"
            yield Violation(Promise.SEALED, read.id, what)
    for read in seen.of(EventRead):
        entry = history.entries[read.seq] if read.seq < len(history.entries) else None
        if entry is None and read.kind in _TELLING and read.seq < len(history.entries):
            yield Violation(Promise.SEALED, None, f"{read.member} read entry {read.seq}, which is still sealed")
        elif entry and entry.kind in _TELLING:
            story = history.stories[entry.event["id"]]
            if _is_sealed(story, entry.event["round"], read.at, True):
                yield Violation(Promise.SEALED, story.id, f"{read.member} read {entry.kind} at {entry.seq}")
    for read in seen.of(TurnoutRead):
        story = history.stories.get(read.id)
        if story and read.member in (story.proposer, *story.roster["members"], *story.roster["approvers"]):
            yield Violation(Promise.SEALED, read.id, f"{read.member}, who has a part in it, read who had yet to vote")


def _is_sealed(story, number, moment, named):
    """Where a rule is anonymous, names stay sealed until the last round of the deliberation has closed."""
    while named and story.rule["anonymous"] and number < len(story.rounds) and story.rounds[number].step > 1:
        number += 1
    closed = number <= len(story.rounds) and story.rounds[number - 1].closed
    return not (closed and closed.had_happened(moment))
