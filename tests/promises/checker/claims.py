"""A grant is claimed once, while it stands, and its action runs once with the approved arguments."""

from collections import Counter
from datetime import timedelta

from tests.promises.checker.authority import lacks, violation
from tests.promises.checker.kept import has_args
from tests.promises.checker.seen import Claimed, Ran
from tests.promises.checker.story import GRANTED
from tests.promises.checker.violations import Promise, Violation

_NOUN = {False: "action", True: "undo"}
_KIND = {False: "grant_claimed", True: "undo_claimed"}


def second_claims(seen, history):
    attempts = {(each.id, each.undo, each.attempt or number) for number, each in enumerate(seen.of(Claimed))}
    recorded = ((story.id, undo) for story in history.stories.values() for undo in _KIND for _ in story.of(_KIND[undo]))
    for what, counts in (
        ("claims of its {} are on record", Counter(recorded)),
        ("claims of its {} were acknowledged", Counter((id, undo) for id, undo, _ in attempts)),
        ("runs of its {} took place", Counter((run.id, run.undo) for run in seen.of(Ran))),
    ):
        for (id, undo), count in counts.items():
            if count > 1:
                yield Violation(Promise.ONE_CLAIM, id, f"{count} {what.format(_NOUN[undo])}")
    for run in seen.of(Ran):
        story = history.stories.get(run.id)
        if not (story and story.of(_KIND[run.undo])):
            yield Violation(Promise.ONE_CLAIM, run.id, f"its {_NOUN[run.undo]} ran with no claim on record")
        elif not has_args(story, run.args, "undo_args" if run.undo else "args"):
            yield Violation(Promise.ONE_CLAIM, run.id, f"its {_NOUN[run.undo]} ran with other arguments: {run.args}")


def void_claims(_seen, history):
    for story in history.stories.values():
        for step in story.of("grant_claimed")[:1]:
            if why := _why_void(story, step):
                yield violation(story, f"it was claimed at {step.entry.seq}, though {why}")
        for entry, _, before, _ in story.of("undo_claimed"):
            if (before.ratification, before.execution) != ("rejected", "succeeded"):
                yield Violation(Promise.AUTHORITY, story.id, "its undo was claimed, though none was due")
            elif story.opened["undo_class"] == "critical":
                yield Violation(Promise.CRITICAL, story.id, "its undo is critical, and was claimed with no vote")
            elif entry.standing.frozen(story.opened["undo_action"], entry.at):
                yield Violation(Promise.AUTHORITY, story.id, "its undo was claimed during a freeze")


def _why_void(story, step):
    claim, standing, grant = step.entry, step.entry.standing, story.grant_before(step.entry.seq)
    if step.before.state not in GRANTED or step.before.appealed:
        return f"it was {'under appeal' if step.before.appealed else step.before.state}"
    performers = [each.entry.event["performer"] for each in story.of("grant_routed")]
    executor = performers[-1] if performers else "_intent" if "intent" in story.opened else story.proposer
    outage = standing.outage(story.rule["council"]) or {}
    hindrances = {
        "its grant had run out": claim.at >= grant.entry.at + timedelta(seconds=story.rule["grant_s"]),
        f"only {executor} may claim it": claim.event["member"] != executor,
        "its proposer was revoked": not standing.serves(story.proposer),
        "it was frozen": standing.frozen(story.opened["action"], claim.at),
        "it was amended": story.of("proposal_amended"),
        "the policy had come to demand something else": not standing.gives(story.opened),
        "its outage was over": grant.entry.kind == "provisional_granted"
        and outage.get("episode") != grant.entry.event["episode"],
    }
    if why := next((why for why, holds in hindrances.items() if holds), None):
        return why
    revoked = {name for name in standing.members if not standing.serves(name)}
    if revoked and not lacks(story, grant) and (lacking := lacks(story, grant, revoked)):
        return f"without those who were revoked since, it lacks {lacking}"
    return None
