"""What becomes of a proposal while its council is degraded: it goes ahead within limits, or it is deferred."""

from datetime import datetime
from typing import Protocol

from ayenay.core.directory import Directory
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import Round
from ayenay.core.procedures.self_review import QUESTIONS, self_review
from ayenay.core.procedures.tally import Contest, needed
from ayenay.wire.entries import ModeChanged, ProposalDeferred, ProvisionalGranted, SelfReviewed, VoteResumed
from ayenay.wire.words import Class

_BUDGET = "budget"

# A deferral's cause, and the same in words.
Hindrance = tuple[str, str]


class Precedents(Protocol):
    """What other proposals, and the probes, mean for this one."""

    def spent(self, proposal: Proposal, episode: ModeChanged) -> int:
        """How many provisional decisions its proposer has had in this episode."""

    def objected(self, proposal: Proposal) -> bool:
        """Whether an objection to the same action and arguments is on record."""

    def watched(self, episode: ModeChanged) -> bool:
        """Whether the council is still being probed. If it is not, those who are said to be missing may be back."""


def without_quorum(
    proposal: Proposal, round: Round, episode: ModeChanged, directory: Directory, now: datetime, precedents: Precedents
) -> SelfReviewed | ProposalDeferred | ProvisionalGranted | None:
    """For a vote that is still open. None if it simply goes on."""
    opened, contest = proposal.opened, proposal.contest(len(proposal.rounds))
    if round.deadline and round.deadline <= episode.since:
        return None
    emergency, hindrance = opened.rule.class_ is Class.EMERGENCY, _never(proposal)
    # The round stays open after this entry, so it must not depend on the votes, which are sealed.
    if not (hindrance or emergency or proposal.self_review):
        return self_review(opened)
    present = {each for each in contest.voters if each not in episode.missing and directory.serves(each)}
    present |= {opened.proposer} & contest.voters
    willing = round.approving() | (present - round.votes.keys())
    winnable = contest.shortfall(willing, proposal.stated(len(proposal.rounds))) is None
    if winnable or opened.proposer in contest.voters - round.votes.keys():
        return None
    if proposal.self_review:
        hindrance = _concerns(proposal.self_review) or _over_budget(proposal, episode, directory, now, precedents)
    hindrance = hindrance or _limits(proposal, contest, present, willing, directory, precedents)
    asked = present.intersection(opened.roster.members)
    if not hindrance and round.deadline and now >= round.deadline:
        hindrance = "approvals", "the reachable voters did not all answer by the deadline"
    if not hindrance and (_lacking(contest, asked, round.approving()) or not precedents.watched(episode)):
        return None
    if hindrance:
        return ProposalDeferred(proposal.id, episode.episode, hindrance[0], hindrance[1], round.tally())
    spent = 0 if emergency else precedents.spent(proposal, episode) + 1
    why = f"council {episode.council} is degraded, and {opened.rule.class_} actions go ahead, to be ratified later"
    return ProvisionalGranted(proposal.id, episode.council, opened.proposer, episode.episode, spent, why, round.tally())


def resumption(proposal: Proposal, directory: Directory, now: datetime, precedents: Precedents) -> VoteResumed | None:
    """For a deferred proposal, or a provisional grant that is unused."""
    exception, episode = proposal.exception, directory.degraded(proposal.opened.rule.council)
    if not isinstance(exception, ProposalDeferred | ProvisionalGranted):
        return None
    if episode is None or episode.episode != exception.episode:
        return VoteResumed(proposal.id, "the council was restored, so it returns to a normal vote")
    if isinstance(exception, ProvisionalGranted):
        objected = proposal.objectors() or precedents.objected(proposal)
        return VoteResumed(proposal.id, "a member has objected since the grant") if objected else None
    if exception.cause == _BUDGET and not _over_budget(proposal, episode, directory, now, precedents):
        return VoteResumed(proposal.id, "the budget was extended")
    return None


def _never(proposal: Proposal) -> Hindrance | None:
    opened = proposal.opened
    if opened.rule.class_ is Class.CRITICAL:
        return "critical", "a critical action waits for the council, or for a person to break the glass"
    if opened.automatic:
        return "automatic", "a question for the council waits for the council"
    return None


def _concerns(review: SelfReviewed) -> Hindrance | None:
    if review.concerns:
        return "self_review", f"by the proposer's own facts, {' and '.join(QUESTIONS[n][1] for n in review.concerns)}"
    return None


def _over_budget(
    proposal: Proposal, episode: ModeChanged, directory: Directory, now: datetime, precedents: Precedents
) -> Hindrance | None:
    decisions, until = directory.budget(episode)
    if precedents.spent(proposal, episode) >= decisions:
        return _BUDGET, f"{proposal.opened.proposer} has used its budget of {decisions} provisional decisions"
    if now >= until:
        return _BUDGET, "the council has been degraded for longer than the budget allows"
    return None


def _limits(
    proposal: Proposal,
    contest: Contest,
    present: set[str],
    willing: set[str],
    directory: Directory,
    precedents: Precedents,
) -> Hindrance | None:
    opened = proposal.opened
    if opened.undo_class is Class.CRITICAL:
        return "undo", f"its undo, {opened.undo_action}, is a critical action"
    if proposal.objectors() or precedents.objected(proposal):
        return "objection", "an objection to this action and these arguments is on record"
    # A proposer gains nothing by calling itself unreachable, or by being recused.
    council, proposer = opened.rule.council, directory.members[opened.proposer]
    seated = {*opened.roster.members, *([proposer.name] if council in proposer.councils else [])}
    enough = needed(directory.rulebook.policy.council(council).threshold, len(seated))
    at_hand = seated & (present | {proposer.name})
    if len(at_hand) >= enough or _enough_for_the_rule(contest, at_hand):
        return "quorum", "the proposer and the reachable members are enough for a vote, so that vote must decide"
    if lacking := _lacking(contest, present.intersection(opened.roster.members), willing):
        return "approvals", f"it needs {lacking}"
    return None


def _enough_for_the_rule(contest: Contest, at_hand: set[str]) -> bool:
    if contest.terms.weighted:
        return contest.carries(at_hand)
    return len(at_hand) >= needed(contest.terms.threshold, len(contest.roster.members))


def _lacking(contest: Contest, asked: set[str], approving: set[str]) -> str | None:
    if absent := sorted(asked - approving):
        return f"the approval of every reachable member, and so of {', '.join(absent)}"
    return contest.veto_shortfall(approving) or contest.human_shortfall(approving)
