"""What clients saw. Record a request only once it is acknowledged: one with no answer may or may not have landed."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

# When a client had read something: the time by the database's clock, or the size of the ledger. It may be too late,
# which can hide a violation, but never too early, which would invent one.
Moment = datetime | int


class Proposed(NamedTuple):
    member: str
    id: str
    action: str
    args: Any
    key: str | None = None


class Voted(NamedTuple):
    """With no `round`, any will do."""

    member: str
    id: str
    vote: str
    round: int | None = None
    reason: str | None = None


class Claimed(NamedTuple):
    """`attempt` is the same in the retries of one claim. With None, each record is an attempt of its own."""

    member: str
    id: str
    attempt: str | None = None
    undo: bool = False


class Ran(NamedTuple):
    """The action, or its undo, was really carried out."""

    member: str
    id: str
    args: Any
    undo: bool = False


class Reported(NamedTuple):
    member: str
    id: str
    outcome: str


class Acknowledged(NamedTuple):
    """Any other command on a proposal, by the kind of entry that it leaves and some of that entry's fields."""

    member: str
    id: str
    kind: str
    fields: dict[str, Any]


class Told(NamedTuple):
    member: str
    id: str
    state: str
    execution: str | None
    at: Moment


class VoteRead(NamedTuple):
    """`voter` is None where the vote was shown without its name. Its time, or being on trial, `betrays` it too."""

    member: str
    id: str
    round: int
    voter: str | None
    vote: str
    at: Moment
    betrays: bool = False


class TurnoutRead(NamedTuple):
    """It was shown who has yet to vote."""

    member: str
    id: str


class EventRead(NamedTuple):
    """An entry that the feed or an export showed in full."""

    member: str
    seq: int
    kind: str
    at: Moment


def _now():
    return datetime.now(UTC)


class Seen:
    """Records of the types above. The methods that take what a client was given must be called after it arrived."""

    def __init__(self, clock=_now):
        self._clock = clock
        self._records = defaultdict(list)

    def __iter__(self):
        return (record for records in self._records.values() for record in records)

    def add(self, *records):
        for record in records:
            self._records[type(record)].append(record)

    def of(self, kind):
        return self._records.get(kind, ())

    def standing(self, member, standing):
        """The reply to a vote, a claim or any other command."""
        self.add(Told(member, standing.id, standing.state, standing.execution, self._clock()))

    def decision(self, member, decision):
        self.standing(member, decision)
        self._votes(member, decision.id, decision.votes)
        if decision.waiting_on:
            self.add(TurnoutRead(member, decision.id))

    def verdict(self, member, verdict):
        """The push to a proposer."""
        self.add(Told(member, verdict.id, verdict.state, None, self._clock()))
        self._votes(member, verdict.id, verdict.votes)

    def ballot(self, member, ballot):
        self._votes(member, ballot.id, ballot.earlier)
        for objection in ballot.objections:
            self._votes(member, objection.proposal, [objection.vote])

    def event(self, member, event):
        """One of `client.events()`."""
        if event.kind != "sealed":
            self.add(EventRead(member, event.seq, event.kind, self._clock()))

    def _votes(self, member, id, votes):
        at = self._clock()
        for each in votes:
            self.add(VoteRead(member, id, each.round, each.member, each.vote, at, bool(each.at or each.shadow)))
