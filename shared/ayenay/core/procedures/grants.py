"""Whether a grant can be claimed."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from ayenay.core.directory import Directory
from ayenay.core.procedures.proof import deliberated
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.states import UNDECIDED
from ayenay.wire.entries import GlassBroken
from ayenay.wire.errors import Code, Error, Problem
from ayenay.wire.words import Basis, Execution, State

# Called only if the policy has changed, since reading large arguments takes time. None if they were erased.
ReadArgs = Callable[[], dict[str, Any] | None]

_ENDINGS = {State.REJECTED: Code.REJECTED, State.EXPIRED: Code.EXPIRED, State.WITHDRAWN: Code.WITHDRAWN}


def obstacle(proposal: Proposal, directory: Directory, now: datetime, args: ReadArgs) -> Problem | None:
    """Why the proposer cannot claim it now; None if it can."""
    if proposal.execution is not Execution.UNCLAIMED:
        return Problem(Code.ALREADY_CLAIMED, f"{proposal.id} was already claimed, and is {proposal.execution}")
    if proposal.state in UNDECIDED:
        reason = f": {proposal.why}" if proposal.state is State.DEFERRED else ""
        return Problem(Code.UNDECIDED, f"{proposal.id} is still {proposal.state}{reason}")
    if proposal.under_appeal:
        return Problem(Code.UNDER_APPEAL, f"{proposal.id} is {proposal.state}, but under appeal")
    if not proposal.unspent:
        return Problem(_ENDINGS[proposal.state], f"{proposal.id} is {proposal.state}: {proposal.why}")
    if proposal.opened.automatic:
        return Problem(Code.FORBIDDEN, f"{proposal.id} is a question for the council, with nothing to run")
    return undermined(proposal, directory, args) or directory.freeze(proposal.opened.action, now)


def undermined(proposal: Proposal, directory: Directory, args: ReadArgs) -> Problem | None:
    """What has changed since the proposal opened, if its grant no longer stands because of it."""
    opened = proposal.opened
    if not directory.serves(opened.proposer):
        return Problem(Code.REVOKED, f"the proposer, {opened.proposer}, has been revoked")
    if directory.rulebook.version != opened.policy_version and not _same_demands(proposal, directory, args()):
        return Problem(
            Code.POLICY_CHANGED,
            f"policy version {directory.rulebook.version} demands something else for {opened.action} than"
            f" version {opened.policy_version} did; propose it again",
        )
    if gone := _needed_and_gone(proposal, directory):
        return Problem(
            Code.APPROVER_REVOKED,
            f"it rests on the approval of {', '.join(gone)}, who has been revoked or is no longer an"
            " approver; propose it again",
        )
    return None


def _same_demands(proposal: Proposal, directory: Directory, args: dict[str, Any] | None) -> bool:
    opened = proposal.opened
    if args is None:
        return True
    try:
        today = directory.rulebook.match(opened.action, opened.proposer, args).terms
    except Error:
        return False
    return replace(today, deadline_s=opened.rule.deadline_s, grant_s=opened.rule.grant_s) == opened.rule


def _needed_and_gone(proposal: Proposal, directory: Directory) -> list[str]:
    if proposal.basis in (Basis.POLICY, Basis.SHADOW, Basis.EXECUTE_THEN_VOTE, Basis.SILENCE):
        return []
    approvers = directory.council(proposal.opened.rule.council).approvers
    if isinstance(proposal.exception, GlassBroken):
        return [] if proposal.exception.by in approvers else [proposal.exception.by]
    contest, round = proposal.contest(proposal.decided_in), proposal.rounds[proposal.decided_in - 1]
    approving = round.approving()
    # Provisional authority counts every approval, whether or not its member has deliberated.
    if contest.terms.proof and round.bound is not None and proposal.basis is not Basis.PROVISIONAL:
        approving = deliberated(proposal, approving, proposal.decided_in)
    seated = {*contest.terms.veto, *approvers, *round.approvers}
    seated.update(() if proposal.basis is Basis.OVERRIDE else proposal.opened.roster.members)
    gone = {each for each in approving | contest.consented if each not in seated or not directory.serves(each)}
    # An approver who is gone is a missing voter, and so counts against at its greatest weight.
    stated = {each: weight for each, weight in proposal.stated(proposal.decided_in).items() if each not in gone}
    # A provisional grant has fewer approvals than its rule needs, so it needed each of them.
    return sorted(gone) if gone and contest.without(gone).shortfall(approving - gone, stated) else []
