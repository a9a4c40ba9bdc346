"""The cases that one batch works on."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.procedures.states import UNDECIDED
from ayenay.core.procedures.verdicts import consequence
from ayenay.core.signing import entry_digest
from ayenay.wire.entries import AnyEvent, BudgetExtended, FreezeSet, ProposalOpened, VoteCast
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.batch import Batch, Texts
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded.alerts import alert_for, call_for_a_person
from ayenay_services.quorum.degraded.precedents import Precedents


class Arrival(Struct, frozen=True):
    """Wanted by a new proposal: any earlier case with its key or, if it `joins`, its identity."""

    proposer: str
    key: str
    joins: bool
    identity: bytes
    fingerprint: str
    amends: str | None


# What a command needs loaded. A string is a proposal's id.
Want = str | Arrival | None


class Opening(Struct, frozen=True):
    """A new case's entry and attachments, kept so that its ballots need no read."""

    entry: bytes
    texts: Texts


class Docket:
    def __init__(
        self,
        batch: Batch,
        cases: Iterable[Case],
        undecided: dict[str, int],
        silent: dict[str, list[str]],
        precedents: Precedents,
        weights: Iterable[tuple[str, int]] = (),
    ) -> None:
        self.batch = batch
        self.directory = batch.directory
        # By council, the members that are failing their probes.
        self.silent = silent
        # Read only for a new proposal, and only if some rule counts by them.
        self.weights = dict(weights)
        self.precedents = precedents
        self.opened: dict[str, Opening] = {}
        self.changed: dict[str, Case] = {}
        # Those in which a round has closed or opened.
        self.turned: dict[str, Case] = {}
        self.voters: set[str] = set()
        self.conditions: dict[str, tuple[int, BudgetExtended | FreezeSet]] = {}
        self.undecided_change: Counter[str] = Counter()
        self.undecided_before = undecided
        # Those that have changed, as they are stored.
        self.records: dict[str, bytes] = {}
        self._cases = precedents.cases
        self._earlier: dict[str | bytes, Case] = {}
        for case in cases:
            self._file(case)

    def case(self, id: str) -> Case:
        """A case, brought up to the present. No rule depends on a timer having fired."""
        return self._catch_up(self.as_stored(id))

    def as_stored(self, id: str) -> Case:
        if id not in self._cases:
            raise no_such_decision(id)
        return self._cases[id]

    def earlier(self, arrival: Arrival) -> Case | None:
        if case := self._earlier.get(arrival.key):
            return self._catch_up(case)
        case = self._earlier.get(arrival.identity) if arrival.joins else None
        return case if case and self._catch_up(case).proposal.live else None

    def undecided(self, proposer: str) -> int:
        return self.undecided_before.get(proposer, 0) + self.undecided_change[proposer]

    def open(self, event: ProposalOpened, texts: Texts, arrival: Arrival, trace: str | None) -> Case:
        entry, body = self.batch.append(event, texts)
        proposal = Proposal.open(entry, event, entry_digest(body))
        case = Case(proposal, arrival.key, arrival.identity, arrival.fingerprint, _size(texts), trace)
        self._file(case)
        self.opened[event.id] = Opening(body, texts)
        self.changed[event.id] = case
        self.undecided_change[event.proposer] += 1
        if len(self._settle(case).proposal.rounds) == 1 and (alert := call_for_a_person(proposal)):
            self.batch.append(alert)
        return case

    def record(self, case: Case, event: AnyEvent | None, texts: Texts | None = None) -> Case:
        """Append an event and all that follows from it. None stands for a retry, which changes nothing."""
        if event is not None:
            self._apply(case, event, texts)
            self._settle(case)
        return case

    def impose(self, event: BudgetExtended | FreezeSet) -> None:
        """It holds at once, for the rest of this batch too."""
        entry, _ = self.batch.append(event)
        self.conditions[event.topic] = entry.seq, event
        self.directory = self.directory.after(event)

    def _file(self, case: Case) -> None:
        case = self._cases.setdefault(case.proposal.id, case)
        for name in (case.key, case.identity):
            if name:
                self._earlier[name] = case

    def _catch_up(self, case: Case) -> Case:
        proposal = case.proposal
        overdue = (wake_at := proposal.wake_at) is not None and wake_at <= self.batch.now
        unusual = (
            proposal.exception
            or proposal.appeals
            or proposal.opened.rule.window_s
            or self.directory.degraded(proposal.opened.rule.council)
        )
        return self._settle(case) if overdue or unusual else case

    def _settle(self, case: Case) -> Case:
        while event := consequence(case.proposal, self.directory, self.batch.now, self.precedents):
            self._apply(case, event, None)
        return case

    def _apply(self, case: Case, event: AnyEvent, texts: Texts | None) -> None:
        proposal = case.proposal
        if not proposal.allows(type(event)):
            raise RuntimeError(f"a rule gave {event.kind_name()} for a proposal that is {proposal.state}")
        was_undecided, round = proposal.state in UNDECIDED, proposal.open_round
        proposal.apply(self.batch.append(event, texts)[0])
        self.changed[proposal.id] = case
        self.undecided_change[proposal.opened.proposer] += (proposal.state in UNDECIDED) - was_undecided
        if proposal.open_round is not round or was_undecided != (proposal.state in UNDECIDED):
            self.turned[proposal.id] = case
        if texts:
            case.text_size += _size(texts)
        if isinstance(event, VoteCast):
            self.voters.add(event.member)
        elif (proposal.exception or proposal.appeal) and (alert := alert_for(event, proposal)):
            self.batch.append(alert)
        if proposal.open_round is not round and (alert := call_for_a_person(proposal)):
            self.batch.append(alert)
        self.precedents.note(case, event, self.batch.now)
        if not proposal.live:
            case.identity = None
            if not proposal.is_open:
                case.fingerprint, case.wordings = None, {}


def no_such_decision(id: str) -> Error:
    return Error(Code.NOT_FOUND, f"there is no decision {id[:40]!r}")


def _size(texts: Texts) -> int:
    return sum(len(attachment.text) for attachment in texts.values())
