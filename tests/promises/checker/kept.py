"""All that was acknowledged is in the ledger, as it was given."""

import json

from tests.promises.checker.seen import Acknowledged, Claimed, EventRead, Proposed, Reported, Told, Voted, VoteRead
from tests.promises.checker.violations import Promise, Violation


def lost(seen, history):
    if history.misplaced or len(history.entries) != history.size:
        yield Violation(Promise.KEPT, None, f"{len(history.entries)} entries stand for {history.size}, or out of order")
    any_sealed = None in history.entries
    for kind, is_kept in _IS_KEPT.items():
        for record in seen.of(kind):
            story = history.stories.get(record.id)
            may_be_sealed = any_sealed and kind in (Voted, VoteRead) and story and not story.rounds[-1].closed
            if not (story and (is_kept(record, story) or may_be_sealed)):
                yield Violation(Promise.KEPT, record.id, f"the ledger does not bear out {record}")
    for read in seen.of(EventRead):
        if read.seq >= len(history.entries) or getattr(history.entries[read.seq], "kind", read.kind) != read.kind:
            yield Violation(Promise.KEPT, None, f"it does not bear out {read}")


def has_args(story, args, part="args"):
    """What was erased cannot be compared."""
    text = story.opening.texts.get(story.opened.get(part))
    return bool(story.of("attachment_erased")) if text is None else json.loads(text) == args


def _has(story, kind, **fields):
    return any(step.entry.event.items() >= fields.items() for step in story.of(kind))


def _proposal(record, story):
    return (story.proposer, story.opened["action"]) == (record.member, record.action) and has_args(story, record.args)


def _vote(record, story):
    return any(
        (entry.event["member"], entry.event["vote"]) == (record.member, record.vote)
        and record.round in (None, entry.event["round"])
        and (record.reason in (None, entry.texts.get(entry.event.get("reason"))) or story.of("attachment_erased"))
        for entry, *_ in story.of("vote_cast")
    )


def _shown_vote(record, story):
    voter = {"member": record.voter} if record.voter else {}
    return _has(story, "vote_cast", round=record.round, vote=record.vote, **voter)


def _told(record, story):
    """It was committed before it was said. A state that contradicts the verdict is a matter for `verdicts`."""
    phases = [step.after for step in story.steps if step.entry.had_happened(record.at)]
    contradicts = story.of("verdict_reached") and all(step.after.state != record.state for step in story.steps)
    return contradicts or any(
        phase.state == record.state and record.execution in (None, phase.execution) for phase in phases
    )


_IS_KEPT = {
    Proposed: _proposal,
    Voted: _vote,
    VoteRead: _shown_vote,
    Claimed: lambda record, story: _has(
        story, "undo_claimed" if record.undo else "grant_claimed", member=record.member
    ),
    Reported: lambda record, story: _has(story, "outcome_reported", outcome=record.outcome),
    Acknowledged: lambda record, story: _has(story, record.kind, **record.fields),
    Told: _told,
}
