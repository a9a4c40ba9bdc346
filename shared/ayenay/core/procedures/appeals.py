"""Who may appeal, which forum hears it, and what its answer does."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from ayenay.core.directory import Directory
from ayenay.core.policy.document import SELF_GOVERNMENT
from ayenay.core.procedures.deliberation import Ending, ending
from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import APPEALS
from ayenay.wire.entries import AppealDecided, AppealFiled, AppealOpened, RoundTurned
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import AppealResult, Basis, Execution, Kind, Purpose, State

_MEMBERS_FOR_THE_FULL_FORUM = 3
_APPEALABLE = (Basis.VOTES, Basis.OVERRIDE, Basis.SILENCE, Basis.APPEAL)


def check_appeal(proposal: Proposal, appeal: AppealFiled, directory: Directory, now: datetime) -> None:
    opened, member = proposal.opened, directory.member(appeal.by)
    if appeal.human != (member.kind is Kind.HUMAN) or not (
        appeal.human or appeal.by in (opened.proposer, *opened.roster.members)
    ):
        raise Error(Code.FORBIDDEN, f"only a person, the proposer or a member of its roster may appeal {proposal.id}")
    if any(earlier.by == appeal.by for earlier in proposal.appeals):
        raise Error(Code.CONFLICT, f"{appeal.by} has already appealed {proposal.id}")
    if not proposal.allows(AppealFiled) or proposal.basis not in _APPEALABLE or proposal.decided_at is None:
        raise Error(Code.WRONG_STATE, f"{proposal.id} is {proposal.state}; only a council's verdict can be appealed")
    within_s = directory.rulebook.policy.council(opened.rule.council).appeal_within
    if not proposal.under_appeal and now >= proposal.decided_at + timedelta(seconds=within_s):
        raise Error(Code.EXPIRED, f"the time to appeal {proposal.id} has passed")
    if proposal.amended_by:
        raise Error(Code.WRONG_STATE, f"{proposal.id} was replaced by its amendment, {proposal.amended_by}")
    if proposal.forum() and appeal.by in proposal.rounds[-1].approvers:
        raise Error(Code.FORBIDDEN, f"{appeal.by} is on the committee that is hearing {proposal.id}; vote instead")
    forum, committee = _forum(proposal, [*proposal.appeals, appeal], directory)
    if forum not in (Purpose.APPEAL, proposal.forum()) and len(committee) < (fewest := max(1, opened.rule.humans)):
        raise Error(
            Code.CANNOT_PASS,
            f"this appeal goes to the committee of {opened.rule.council}, which has {len(committee)} beside the"
            f" proposer and the appellants, and needs {fewest}; name its people with `committee` in the policy",
        )


def next_step(
    proposal: Proposal, directory: Directory, now: datetime
) -> AppealOpened | RoundTurned | AppealDecided | None:
    """For a proposal under appeal. A later appeal joins the hearing, or moves it to a higher forum."""
    forum, committee = _forum(proposal, proposal.appeals, directory)
    hearing, round = proposal.forum(), proposal.rounds[-1]
    if hearing is None or (APPEALS.index(forum) > APPEALS.index(hearing) and committee):
        return AppealOpened(proposal.id, forum, committee)
    ended = ending(proposal, round, round.deadline is not None and now >= round.deadline)
    if ended is None:
        return None
    how, why = ended
    if how is Ending.ANOTHER_ROUND:
        return RoundTurned(proposal.id)
    if how in (Ending.WON, Ending.LOST):
        upheld = (how is Ending.WON) == (proposal.state is State.APPROVED)
        result = AppealResult.UPHELD if upheld else AppealResult.OVERTURNED
    else:
        result = AppealResult.UNANSWERED
    return AppealDecided(proposal.id, result, proposal.execution is Execution.UNCLAIMED, why, round.tally())


def _forum(proposal: Proposal, appeals: Sequence[AppealFiled], directory: Directory) -> tuple[Purpose, tuple[str, ...]]:
    """More appeals never lower it, and agents alone never sit on what a person has decided.

    Nor do people alone sit on a change of the policy or the members, or two admins could go around the council.
    """
    opened = proposal.opened
    if sum(appeal.by in opened.roster.members for appeal in appeals) >= _MEMBERS_FOR_THE_FULL_FORUM:
        forum = Purpose.FULL_APPEAL
    elif any(appeal.human for appeal in appeals) or any(round.purpose is Purpose.OVERRIDE for round in proposal.rounds):
        forum = Purpose.FULL_APPEAL if opened.action.startswith(SELF_GOVERNMENT) else Purpose.COMMITTEE
    else:
        return Purpose.APPEAL, ()
    interested = {opened.proposer, *(appeal.by for appeal in appeals)}
    return forum, tuple(name for name in directory.committee(opened.rule.council) if name not in interested)
