"""Each grant and each ratification has its votes, or the authority that it states."""

from collections import Counter
from datetime import timedelta

from tests.promises.checker import recount
from tests.promises.checker.story import ADVISORY
from tests.promises.checker.violations import Promise, Violation

_OBJECTIONS = ("reject", "request_changes")
# The bases that need no vote, and what the rule must say for each.
_WAIVERS = {
    "policy": ("procedure", "none"),
    "shadow": ("shadow", True),
    "execute_then_vote": ("consensus_mode", "execute_then_vote"),
}
_DECIDED_IN = {"votes": ("vote", "lazy"), "override": ("override",), "appeal": ("appeal", "committee", "full_appeal")}


def violation(story, what):
    return Violation(Promise.CRITICAL if story.rule["class"] == "critical" else Promise.AUTHORITY, story.id, what)


def wrong_terms(_seen, history):
    """The other checks go by the rule and the roster that a proposal names, so those must be the true ones."""
    for story in history.stories.values():
        standing, rule, proposer = story.opening.standing, story.rule, {story.proposer}
        seated = standing.seated(rule["council"]) - (proposer if rule["recuse"] else set())
        true_roster = seated, standing.approvers(rule["council"]) - proposer
        roster = set(story.roster["members"]), set(story.roster["approvers"])
        if not standing.gives(story.opened):
            yield Violation(Promise.AUTHORITY, story.id, "its rule is not the policy's")
        elif rule["procedure"] in ("active", "lazy") and roster != true_roster:
            yield Violation(Promise.AUTHORITY, story.id, "its roster is not the council")
        votes = Counter((step.entry.event["member"], step.entry.event["round"]) for step in story.of("vote_cast"))
        for (member, number), count in votes.items():
            if count > 1:
                yield Violation(Promise.AUTHORITY, story.id, f"{member} voted {count} times in round {number}")


def unfounded_grants(_seen, history):
    for story in history.stories.values():
        for step in story.steps:
            ratifies = step.entry.kind == "review_concluded" and step.after.ratification == "ratified"
            if (step.grants or ratifies) and (lacking := lacks(story, step)):
                yield violation(story, f"{step.entry.kind} at {step.entry.seq} lacks {lacking}")


def overridden_objections(_seen, history):
    """Proposing the same again is no way around an objection, while nobody is there to repeat it."""
    objected = {}
    for entry in history.entries:
        objects = entry and entry.kind == "vote_cast" and entry.event["vote"] in _OBJECTIONS
        if objects or (entry and entry.kind == "provisional_granted"):
            story = history.stories[entry.event["id"]]
            if (args := story.opening.texts.get(story.opened["args"])) is None:
                continue
            if objects and _objectors(story, entry.seq + 1):
                objected.setdefault((story.opened["action"], args), story.id)
            elif not objects and (earlier := objected.get((story.opened["action"], args))):
                yield violation(story, f"provisional_granted at {entry.seq} overrides an objection to {earlier}")


def overspent_budgets(_seen, history):
    spent = Counter()
    for entry in history.entries:
        story = entry and entry.kind == "provisional_granted" and history.stories[entry.event["id"]]
        if story and story.rule["class"] != "emergency" and (outage := entry.standing.outage(story.rule["council"])):
            spent[account := (outage["council"], outage["episode"], story.proposer)] += 1
            decisions, until = entry.standing.budget(outage)
            if spent[account] > decisions or entry.at >= until:
                what = f"it is {story.proposer}'s grant {spent[account]}, at {entry.at}, of {decisions} until {until}"
                yield Violation(Promise.BUDGET, story.id, what)


def lacks(story, step, gone=frozenset()):
    """What a grant or a ratification lacks if the approvals of `gone` do not count, or None."""
    entry, round = step.entry, step.round
    basis = "appeal" if entry.kind == "appeal_decided" else entry.event.get("basis")
    if basis in _WAIVERS:
        key, value = _WAIVERS[basis]
        return None if story.rule[key] == value else f"a rule with {key} = {value}"
    if story.rule["procedure"] not in ("active", "lazy"):
        return "a rule that takes a vote"
    if entry.kind == "glass_broken":
        people = entry.standing.approvers(story.rule["council"]) - gone - {story.proposer}
        return None if entry.event["by"] in people else "an approver"
    if round.closed is not entry:
        return "an open round"
    if entry.event["tally"] != {member: vote.event["vote"] for member, vote in round.counted.items()}:
        return "the votes that its tally states"
    if entry.kind == "provisional_granted":
        return _provisional(story, entry, round, gone)
    if entry.kind == "review_concluded":
        return _ratification(story, entry, round)
    if basis == "silence":
        if story.rule["class"] == "critical" or (story.rule["procedure"], round.purpose) != ("lazy", "lazy"):
            return "a rule that lets silence approve"
        began = max(round.reached.values(), default=entry.at)
        return _silence(story, entry, round, set(story.roster["members"]), began, story.rule["window_s"])
    return recount.shortfall(story, round, gone) if round.purpose in _DECIDED_IN.get(basis, ()) else "a vote that binds"


def _provisional(story, entry, round, gone):
    standing, approving = entry.standing, recount.approvals(story, round, gone)
    outage, reviews = standing.outage(story.rule["council"]), story.of("self_reviewed")
    if "critical" in (story.rule["class"], story.opened.get("undo_class")):
        return "the votes or a person, which a critical action or undo needs"
    if not outage or outage["episode"] != entry.event["episode"]:
        return "a degraded council"
    if story.rule["class"] != "emergency" and (not reviews or reviews[0].entry.event["concerns"]):
        return "a self-review with no concern"
    reachable = {each for each in story.roster["members"] if standing.serves(each) and each not in outage["missing"]}
    if absent := reachable - approving:
        return f"the approval of {', '.join(sorted(absent))}, who could be reached"
    return recount.vetoes_and_people(story, approving)


def _ratification(story, entry, round):
    basis, standing = entry.event["basis"], entry.standing
    if basis == "human":
        people = round.opened.standing.approvers(story.rule["council"]) - {story.proposer}
        return None if people & round.who("approve") and not round.who("reject") else "an approver's word"
    if basis == "votes":
        return recount.shortfall(story, round)
    if story.of("glass_broken") or not standing.silence_ratifies(story.rule["class"]):
        return "a policy that lets silence ratify"
    asked = set(filter(standing.serves, story.roster["members"]))
    return _silence(story, entry, round, asked, round.opened.at, round.opened.event["window_s"])


def _silence(story, entry, round, asked, began, window_s):
    failures = (step.entry.event for step in story.of("judging_failed"))
    if unaware := asked - round.reached.keys() - {story.proposer}:
        return f"a ballot delivered to {', '.join(sorted(unaware))}"
    if failed := {each["member"] for each in failures if each["round"] == round.number} - round.counted.keys():
        return f"the judgement of {', '.join(sorted(failed))}, which failed"
    if objectors := _objectors(story, entry.seq):
        return f"the consent of {objectors}"
    if entry.at < began + timedelta(seconds=window_s) or entry.standing.outage(story.rule["council"]):
        return "a whole window with quorum up"
    return None


def _objectors(story, before):
    votes = (step.entry.event for step in story.of("vote_cast") if step.entry.seq < before)
    binding = (each for each in votes if story.rounds[each["round"] - 1].purpose not in ADVISORY)
    objectors = {each["member"] for each in binding if each["vote"] in _OBJECTIONS}
    return ", ".join(sorted(objectors.difference(story.opened.get("shadows", ()))))
