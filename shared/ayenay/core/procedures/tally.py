"""Counts one round. A tally is won, lost or pending."""

from collections.abc import Mapping, Set
from enum import Enum
from functools import lru_cache
from math import ceil, floor
from types import MappingProxyType

from msgspec import Struct

from ayenay.core.procedures.weighing import CERTAIN, share, weigh
from ayenay.wire.words import Choice, Purpose, Roster, Terms, Weighting

_TALLIES_KEPT = 64
_BY_PEOPLE = (Purpose.OVERRIDE, Purpose.SETTLEMENT)
_NO_VOTES: Mapping[str, int] = MappingProxyType({})


class Result(Enum):
    WON = "won"
    LOST = "lost"
    PENDING = "pending"


class Tally(Struct, frozen=True):
    result: Result
    why: str


@lru_cache(maxsize=1024)
def needed(threshold: str, size: int) -> int:
    """The fraction of `size`, rounded up, in whole numbers. Even an empty council needs one approval."""
    fraction, strict = share(threshold)
    return floor(size * fraction) + 1 if strict else max(1, ceil(size * fraction))


def share_in_words(terms: Terms) -> str:
    """For a weighted tally."""
    weight = "stated confidence" if terms.tally is Weighting.CONFIDENCE else "earned weight"
    return f"{terms.threshold.replace('>', 'more than ')} of the {weight}"


class Contest:
    """What one round must reach, and from whom. Most proposals share one, so `contest_of` makes each only once.

    `consented` are those whose approval in an earlier round stands: the proposer, or in an override the veto holders.
    Only a weighted tally reads `stated`, which is `Round.stated()`: who has voted, and with what confidence.
    """

    def __init__(
        self, terms: Terms, roster: Roster, proposer: str, purpose: Purpose, consented: frozenset[str]
    ) -> None:
        self.terms = terms
        self.roster = roster
        self.proposer = proposer
        self.purpose = purpose
        self.consented = consented
        self.voters = frozenset(self._voters())
        # What it would lack even if every voter approved.
        self.out_of_reach = self.shortfall(self.voters)
        people = {*roster.humans, *roster.approvers} - {proposer}
        self.waits_on_a_person = not self.out_of_reach and self.shortfall(self.voters - people) is not None
        self._tallies: dict[tuple[tuple[str, Choice], ...], Tally] = {}

    def count(self, votes: Mapping[str, Choice], stated: Mapping[str, int] = _NO_VOTES) -> Tally:
        """Decided as soon as the missing votes cannot change the result."""
        if self.terms.weighted:
            return self._count(votes, {member: stated.get(member, CERTAIN) for member in votes})
        known = self._tallies.get(key := tuple(votes.items()))
        if known is None:
            if len(self._tallies) >= _TALLIES_KEPT:
                self._tallies.clear()
            known = self._tallies[key] = self._count(votes, _NO_VOTES)
        return known

    def without(self, members: Set[str]) -> "Contest":
        """As if these members' earlier approvals did not stand."""
        return contest_of(self.terms, self.roster, self.proposer, self.purpose, self.consented - members)

    def _voters(self) -> set[str]:
        holders = set(self.terms.veto) - self.consented
        if self.purpose is Purpose.SETTLEMENT:
            return set(self.roster.approvers)
        if self.purpose is Purpose.OVERRIDE:
            return {*self.roster.approvers, *holders}
        if self.proposer not in self.roster.members:
            holders.discard(self.proposer)
        return {*self.roster.members, *(self.roster.approvers if self.terms.humans else ()), *holders} - self.consented

    def _count(self, votes: Mapping[str, Choice], stated: Mapping[str, int]) -> Tally:
        approving = {member for member, vote in votes.items() if vote is Choice.APPROVE}
        if self.purpose in _BY_PEOPLE and (against := [m for m in votes if votes[m] is Choice.REJECT]):
            return Tally(Result.LOST, f"rejected by {against[0]}")
        lacking = self.shortfall(approving, stated)
        if lacking is None:
            return Tally(Result.WON, f"approved by {', '.join(sorted(approving | self.consented))}")
        if hopeless := self.shortfall(approving | (self.voters - votes.keys()), stated):
            return Tally(Result.LOST, f"it needs {hopeless}, and can no longer get that")
        return Tally(Result.PENDING, f"it needs {lacking}")

    def shortfall(self, approving: Set[str], stated: Mapping[str, int] = _NO_VOTES) -> str | None:
        """What is still needed if just these members approve. More approvals never need more."""
        terms, roster = self.terms, self.roster
        approving = approving | self.consented if self.consented and self.purpose not in _BY_PEOPLE else approving
        others = approving - {self.proposer}
        if self.purpose is Purpose.SETTLEMENT:
            return None if others else _approvals(1, "approver")
        if lacking := self.veto_shortfall(approving):
            return lacking
        if self.purpose is Purpose.OVERRIDE:
            # An override stands in for the fraction and the families, never for a veto or for people.
            people = max(1, terms.humans)
            return _approvals(people, "approver") if len(others & set(roster.approvers)) < people else None
        if lacking := self._share_shortfall(approving, stated):
            return lacking
        if others.isdisjoint(roster.members):
            return "the approval of a member other than the proposer"
        if lacking := self.human_shortfall(approving):
            return lacking
        if terms.families and len({roster.families.get(member) for member in others} - {None}) < terms.families:
            return f"approvals from {terms.families} model families"
        return None

    def carries(self, side: Set[str], stated: Mapping[str, int] = _NO_VOTES) -> bool:
        """Whether these members meet the threshold and the head count, be it to approve or to reject."""
        return self._share_shortfall(side, stated) is None

    def _share_shortfall(self, side: Set[str], stated: Mapping[str, int]) -> str | None:
        terms, members = self.terms, self.roster.members
        if not terms.weighted:
            enough = needed(terms.threshold, len(members))
            if sum(member in side for member in members) < enough:
                return f"{enough} of the {len(members)} members of {terms.council} to approve"
        elif not weigh(terms, self.roster, stated).carries(side):
            return f"{share_in_words(terms)} in {terms.council} to approve"
        elif sum(member in side or member in stated for member in members) < terms.min_votes:
            return f"the votes of {terms.min_votes} members other than the proposer"
        return None

    def veto_shortfall(self, approving: Set[str]) -> str | None:
        for holder in self.terms.veto:
            if holder not in approving and holder not in self.consented:
                return f"the approval of {holder}, who holds a veto"
        return None

    def human_shortfall(self, approving: Set[str]) -> str | None:
        wanted, roster = self.terms.humans, self.roster
        if wanted and len((approving - {self.proposer}) & {*roster.humans, *roster.approvers}) < wanted:
            return _approvals(wanted, "human") + " other than the proposer"
        return None


@lru_cache(maxsize=256)
def contest_of(
    terms: Terms,
    roster: Roster,
    proposer: str,
    purpose: Purpose = Purpose.VOTE,
    consented: frozenset[str] = frozenset(),
) -> Contest:
    return Contest(terms, roster, proposer, purpose, consented)


def _approvals(count: int, noun: str) -> str:
    return f"the approval of {count} {noun}{'s' if count > 1 else ''}"
