"""Counts a round again, in fractions, from the votes that came while it was open."""

from datetime import timedelta
from fractions import Fraction

_WITHOUT_A_DEADLINE = ("lazy", "ratification", "settlement")


def approvals(story, round, gone=frozenset()):
    """Who approved in time, while a member. A proposer's approval in an earlier round stands."""
    ends = round.opened.at + timedelta(seconds=story.rule["deadline_s"])
    approving = {
        member
        for member in round.who("approve")
        if (vote := round.counted[member]).standing.serves(member)
        and (vote.at < ends or round.purpose in _WITHOUT_A_DEADLINE)
    }
    earlier = (each.entry.event for each in story.of("vote_cast") if each.entry.seq < round.closed.seq)
    if any(vote["member"] == story.proposer and vote["round"] < round.number for vote in earlier):
        approving.add(story.proposer)
    return approving - gone


def shortfall(story, round, gone=frozenset()):
    """What a closed round lacks to approve, or None."""
    rule, approving = story.rule, approvals(story, round, gone)
    others = approving - {story.proposer}
    if round.purpose == "override":
        held = approving | approvals(story, story.rounds[round.number - 2], gone)
        if round.who("reject") or len(others & set(story.roster["approvers"])) < max(1, rule["humans"]):
            return "its approvers' consent"
        return vetoes_and_people(story, held)
    if round.people and len(others & set(round.people)) * 2 <= len(round.people):
        return "a majority of the committee"
    if round.purpose == "committee":
        return vetoes_and_people(story, approving)
    if round.purpose not in ("lazy", "ratification"):
        if round.step < rule["min_rounds"]:
            return f"{rule['min_rounds']} rounds"
        if rule["proof"]:
            approving = {member for member in approving if _deliberated(story, round, member)}
    return _council_shortfall(story, round, approving, gone) or vetoes_and_people(story, approving)


def vetoes_and_people(story, approving):
    if holders := set(story.rule["veto"]) - approving:
        return f"the approval of {', '.join(sorted(holders))}, with a veto"
    people = [name for name in approving - {story.proposer} if story.opening.standing.is_person(name)]
    return f"the approval of {story.rule['humans']} people" if len(people) < story.rule["humans"] else None


def _council_shortfall(story, round, approving, gone):
    """An approver who is gone weighs as a missing voter does. Any other vote stands as it was cast."""
    rule, members, gone = story.rule, story.roster["members"], gone & round.who("approve")
    weights = {member: _weight(story, round, member, gone) for member in members}
    share, needed = sum(weights[each] for each in members if each in approving), Fraction(rule["threshold"].lstrip(">"))
    needed *= sum(weights.values())
    others = approving.intersection(members) - {story.proposer}
    if share < needed or not share or (share == needed and rule["threshold"].startswith(">")):
        return f"{rule['threshold']} of the council: {sorted(approving)} approve, of {members}"
    if not others:
        return "an approval beside the proposer's"
    if len((round.counted.keys() - gone) & set(members)) < rule["min_votes"]:
        return f"{rule['min_votes']} votes"
    families = {story.roster["families"].get(each) for each in others} - {None}
    return f"{rule['families']} families" if len(families) < rule["families"] else None


def _weight(story, round, member, gone):
    if story.rule["tally"] == "earned" and any(story.roster["weights"].values()):
        return story.roster["weights"][member]
    vote = round.counted.get(member) if member not in gone else None
    if story.rule["tally"] == "confidence" and vote and vote.event["vote"] != "abstain":
        return Fraction(vote.event.get("confidence", 1))
    return 1


def _deliberated(story, round, member):
    """It gave its own reason in every round, and answered a point."""
    if member == story.proposer or member not in story.roster["members"]:
        return True
    votes = [each.counted.get(member) for each in story.rounds[round.number - round.step : round.number]]
    reasoned = all(vote and "reason" in vote.event and "echoes" not in vote.event for vote in votes)
    return reasoned and any("replies_to" in vote.event for vote in votes)
