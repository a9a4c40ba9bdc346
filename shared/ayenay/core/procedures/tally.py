"""Counts one round. A tally is won, lost or pending."""

from collections.abc import Mapping, Set
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from ayenay.wire.words import Choice, Purpose, Roster, Terms

_TALLIES_KEPT = 64
_BY_PEOPLE = (Purpose.OVERRIDE, Purpose.SETTLEMENT)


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
    numerator, denominator = map(int, threshold.split("/"))
    return max(1, -(-size * numerator // denominator))


class Contest:
    """What one round must reach, and from whom. Most proposals share one, so `contest_of` makes each only once.

    `consented` are those whose approval in an earlier round stands: the proposer, or in an override the veto holders.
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

    def count(self, votes: Mapping[str, Choice]) -> Tally:
        """Decided as soon as the missing votes cannot change the result."""
        known = self._tallies.get(key := tuple(votes.items()))
        if known is None:
            if len(self._tallies) >= _TALLIES_KEPT:
                self._tallies.clear()
            known = self._tallies[key] = self._count(votes)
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

    def _count(self, votes: Mapping[str, Choice]) -> Tally:
        approving = {member for member, vote in votes.items() if vote is Choice.APPROVE}
        if self.purpose in _BY_PEOPLE and (against := [m for m in votes if votes[m] is Choice.REJECT]):
            return Tally(Result.LOST, f"rejected by {against[0]}")
        lacking = self.shortfall(approving)
        if lacking is None:
            return Tally(Result.WON, f"approved by {', '.join(sorted(approving | self.consented))}")
        if hopeless := self.shortfall(approving | (self.voters - votes.keys())):
            return Tally(Result.LOST, f"it needs {hopeless}, and can no longer get that")
        return Tally(Result.PENDING, f"it needs {lacking}")

    def shortfall(self, approving: Set[str]) -> str | None:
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
        enough = needed(terms.threshold, len(roster.members))
        if sum(member in approving for member in roster.members) < enough:
            return f"{enough} of the {len(roster.members)} members of {terms.council} to approve"
        if others.isdisjoint(roster.members):
            return "the approval of a member other than the proposer"
        if lacking := self.human_shortfall(approving):
            return lacking
        if terms.families and len({roster.families.get(member) for member in others} - {None}) < terms.families:
            return f"approvals from {terms.families} model families"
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
