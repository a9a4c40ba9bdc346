"""A key names one proposal, a proposal has one verdict, and nobody was told another."""

from tests.promises.checker.seen import Proposed, Told
from tests.promises.checker.story import GRANTED, UNDECIDED
from tests.promises.checker.violations import Promise, Violation

# The entries that change a state, and the states that each may follow. Only an appeal changes a verdict.
_FOLLOWS = {
    "verdict_reached": ("pending", "escalated"),
    "proposal_escalated": ("pending",),
    "proposal_deferred": ("pending",),
    "provisional_granted": ("pending",),
    "glass_broken": UNDECIDED,
    "vote_resumed": ("pending", "deferred", "provisional"),
    "proposal_withdrawn": (*UNDECIDED, *GRANTED),
    "grant_expired": GRANTED,
}


def second_verdicts(seen, history):
    named = {}
    for each in seen.of(Proposed):
        if each.key is not None and (first := named.setdefault((each.member, each.key), each.id)) != each.id:
            yield Violation(Promise.ONE_VERDICT, each.id, f"{each.member}'s key {each.key!r} also names {first}")
    for story in history.stories.values():
        yield from (Violation(Promise.ONE_VERDICT, story.id, what) for what in _on_record(story))
    for told in seen.of(Told):
        story = history.stories.get(told.id)
        if story and all(step.after.state != told.state for step in story.steps) and story.of("verdict_reached"):
            what = f"{told.member} was told {told.state}, and it is {story.phase.state}"
            yield Violation(Promise.ONE_VERDICT, told.id, what)


def _on_record(story):
    for entry, round, before, _ in story.steps:
        if entry.kind in _FOLLOWS and (before.state not in _FOLLOWS[entry.kind] or before.execution != "unclaimed"):
            yield f"{entry.kind} at {entry.seq} came when it was {before.state} and {before.execution}"
        elif entry.kind == "appeal_decided" and not (before.appealed and round.closed is entry):
            yield f"entry {entry.seq} decides an appeal that was not being heard"
        elif entry.kind == "review_concluded" and before.ratification != "pending":
            yield f"entry {entry.seq} concludes a review that was {before.ratification or 'not due'}"
