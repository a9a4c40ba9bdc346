"""The deliberation proof: what the record can show of how members deliberated, and nothing of how well."""

import re
from collections.abc import Collection, Set
from hashlib import sha256
from itertools import pairwise

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.rounds import Round
from ayenay.wire.deliberation import Change, Distinctness, Engagement, Gap, Proof, Reply, Trace
from ayenay.wire.words import Purpose

_NOT_A_WORD = re.compile(r"[\W_]+")


def wording(reason: str) -> str:
    """Equal for reasons that differ only in case, spacing and punctuation."""
    return sha256(_NOT_A_WORD.sub(" ", reason.casefold()).strip().encode()).hexdigest()[:32]


def deliberated(proposal: Proposal, approving: Set[str], number: int) -> set[str]:
    """Those approvals that count where a rule demands the proof.

    It is asked of each approver and not of the council, so that no dissenter can block by saying nothing.
    """
    rounds = proposal.deliberation(number)
    engaged = {reply.member for reply in _replies(rounds)}

    def took_part(member: str) -> bool:
        casts = [round.votes.get(member) for round in rounds]
        return member in engaged and all(cast and cast.counts and cast.reason and not cast.echoes for cast in casts)

    speakers = _speakers(proposal)
    return {member for member in approving if member not in speakers or took_part(member)}


def prove(proposal: Proposal, erased: Collection[str]) -> Proof | None:
    """Of the deliberation that decided. None while there is none, or if nobody gave a reason in it."""
    number = proposal.decided_in
    if proposal.decided_at is None or not proposal.rounds[number - 1].closed:
        return None
    # What people decide follows the council's deliberation, and is no part of it.
    while number > 1 and proposal.rounds[number - 1].purpose in (Purpose.OVERRIDE, Purpose.COMMITTEE, Purpose.REVISIT):
        number -= 1
    rounds = proposal.deliberation(number)
    if not any(cast.reason for round in rounds for cast in round.votes.values()):
        return None
    speakers = sorted(_speakers(proposal))
    casts = [(name, round.votes[name]) for round in rounds for name in speakers if name in round.votes]
    unreasoned = sorted({name for name, cast in casts if not cast.reason})
    echoes = {name: cast.echoes for name, cast in casts if cast.echoes}
    reasoned = sorted({name for name, _ in casts} - {*unreasoned, *echoes})
    replies = _replies(rounds)
    silent = sorted(set(speakers) - {reply.member for reply in replies})
    gaps = [Gap(name, round.step) for round in rounds for name in speakers if name not in round.votes]
    gone = sorted({part for part in erased if part.startswith("reason:")})
    return Proof(
        Distinctness(len(reasoned) > 1 and not (unreasoned or echoes), reasoned, unreasoned, echoes),
        Engagement(bool(replies) and not silent, replies, silent),
        _changes(rounds, speakers),
        Trace(not (gaps or gone), len(rounds), gaps, gone),
    )


def _speakers(proposal: Proposal) -> set[str]:
    """The proposer has spoken by proposing, and people outside the council only approve or not."""
    return set(proposal.opened.roster.members) - {proposal.opened.proposer}


def _replies(rounds: list[Round]) -> list[Reply]:
    replies = []
    for before, round in pairwise(rounds):
        points = before.points()
        for member, cast in round.votes.items():
            others = (point for point in cast.replies_to if not cast.shadow and points.get(point, member) != member)
            replies += [Reply(member, round.step, points[point], point) for point in others]
    return replies


def _changes(rounds: list[Round], speakers: list[str]) -> list[Change]:
    changes = []
    for member in speakers:
        votes = [(round.step, round.votes[member].vote) for round in rounds if member in round.votes]
        changes += [Change(member, step, old, new) for (_, old), (step, new) in pairwise(votes) if old is not new]
    return changes
