"""Trust as a fold of the ledger. It reads no clock but the entries' own, so a replay gives the same numbers."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from ayenay.wire import entries
from ayenay.wire.entries import Entry
from ayenay.wire.trust import Cause, Evidence
from ayenay.wire.words import Member
from ayenay_services.trust import beta, credit
from ayenay_services.trust.beta import Beta
from ayenay_services.trust.credit import Credit, Finding
from ayenay_services.trust.earned import VotingRecord

FOLLOWED = (entries.MemberEnrolled, entries.MemberUpdated, *credit.EVIDENCE)

# The most that one member's unchecked reports can add to another's alpha, and to its beta, until they fade.
HEARSAY_MOST = 2.0
_WORTH_RECORDING = 0.001

_BREAKER_MEMBERS, _BREAKER_DEPARTMENTS, _BREAKER_FALL = 3, 2, 0.1
_BREAKER_LASTS, _BREAKER_FACTOR = timedelta(seconds=600), 0.5

_AFFINITY_AT_FIRST, _AFFINITY_RATE = 0.5, 0.2
_STRENGTH = list(Evidence).index


class Account(Struct):
    trust: Beta
    department: str | None = None
    record: VotingRecord = field(default_factory=VotingRecord)
    # By reporter, what its unchecked reports have added: to beta, and to alpha.
    hearsay: dict[str, list[float]] = {}
    # When it lately lost trust, and its score just before. Each score is the highest from then on.
    peaks: list[tuple[float, float]] = []

    @classmethod
    def open(cls, member: Member, at: datetime) -> Self:
        return cls(Beta.start(beta.PROBATION if member.shadow else beta.PRIOR, at.timestamp()))

    def fade(self, at_s: float) -> None:
        if (left := beta.kept(beta.day_of(at_s) - self.trust.day)) < 1:
            self.hearsay = {name: [each * left for each in added] for name, added in self.hearsay.items()}
            self.trust.fade(at_s)

    def note_loss(self, at_s: float, before: float) -> None:
        self.peaks = [(at, score) for at, score in self.peaks if at_s - at < beta.WINDOW_S and score > before]
        if not self.peaks or at_s - self.peaks[-1][0] >= 1:
            self.peaks.append((at_s, before))

    def has_fallen(self, at_s: float) -> bool:
        peak = next((score for at, score in self.peaks if at_s - at < beta.WINDOW_S), 0)
        return round(peak - self.trust.score, 9) >= _BREAKER_FALL


class Spent(Struct, frozen=True):
    """A credit as it was entered. `place` is its place in the voter's record, if it went there."""

    member: str
    cause: Cause
    reporter: str | None
    place: int | None


class Result(Struct):
    """The strongest evidence so far on one proposal, and what it was spent on."""

    evidence: Evidence = Evidence.SELF_REPORT
    spent: list[Spent] = []
    # What its performers and checkers were given, which only a person's word on their work replaces.
    work: list[Spent] = []


class Moved(Struct, frozen=True):
    cause: Cause
    alpha: float
    beta: float


class Occasion(Struct, frozen=True):
    """The entry that is being spent."""

    entry: Entry
    proposal: str
    action: str
    evidence: Evidence
    reporter: str | None = None

    @property
    def source(self) -> tuple[int, datetime, str, str, Evidence]:
        return self.entry.seq, self.entry.at, self.proposal, self.action, self.evidence


class Books(Struct):
    """Every account, and the results and affinities that the entries in hand bear on."""

    accounts: dict[str, Account] = {}
    breaker_until: datetime | None = None
    results: dict[str, Result] = {}
    affinities: dict[tuple[str, str], float] = {}
    moves: dict[tuple[str, int], list[Moved]] = field(default_factory=lambda: defaultdict(list))
    touched: set[str] = set()

    def apply(self, entry: Entry, action: str = "", finding: Finding | None = None) -> None:
        event = entry.event
        if isinstance(event, entries.MemberEvent):
            member = event.member
            self.accounts.setdefault(member.name, Account.open(member, entry.at)).department = member.department
            self.touched.add(member.name)
        if id := credit.proposal_of(event):
            if finding:
                self._weigh(Occasion(entry, id, action, finding.evidence, finding.reporter), finding)
            if isinstance(event, entries.ResultsJudged):
                self._judge_work(Occasion(entry, id, event.action, Evidence.RED_TEAM), event)

    def _weigh(self, occasion: Occasion, finding: Finding) -> None:
        """Evidence replaces any that is no stronger. A credit that it would only give again stands as it is."""
        result = self.results.get(occasion.proposal) or Result()
        if _STRENGTH(finding.evidence) < _STRENGTH(result.evidence):
            return
        due = {(each.member, each.part, each.right): each for each in finding.credits}
        standing = []
        for spent in result.spent:
            same = spent.member, spent.cause.part, spent.cause.right
            if spent.reporter == finding.reporter and same in due:
                del due[same]
                standing.append(spent)
            else:
                self._take_back(occasion, spent)
        result.evidence = finding.evidence
        result.spent = standing + [new for each in due.values() if (new := self._spend(occasion, each))]
        if result.spent or not finding.reporter:
            self.results[occasion.proposal] = result

    def _judge_work(self, occasion: Occasion, judged: entries.ResultsJudged) -> None:
        work = self.results.setdefault(occasion.proposal, Result()).work
        for each in credit.for_work(judged):
            for old in [old for old in work if judged.by and (old.member, old.cause.part) == (each.member, each.part)]:
                work.remove(old)
                self._take_back(replace(occasion, evidence=Evidence.HINDSIGHT), old)
            if spent := self._spend(occasion, each):
                work.append(spent)
            if each.part == "performer":
                weight = self.affinities.get((judged.action, each.member), _AFFINITY_AT_FIRST)
                self.affinities[judged.action, each.member] = weight + _AFFINITY_RATE * (each.right - weight)

    def _spend(self, occasion: Occasion, due: Credit) -> Spent | None:
        account, reporter, now = self.accounts.get(due.member), occasion.reporter, occasion.entry.at
        if account is None:
            return None
        trust, at_s = account.trust, now.timestamp()
        account.fade(at_s)
        self.touched.add(due.member)
        breaker = not due.right and self.breaker_until is not None and now < self.breaker_until
        factor, before, place = _BREAKER_FACTOR if breaker else 1.0, trust.score, None
        if reporter:
            # Hearsay has its own bound. If it joined runs, a reporter could use it to damp real evidence.
            added = account.hearsay.setdefault(reporter, [0.0, 0.0])
            if (room := HEARSAY_MOST - added[due.right]) < _WORTH_RECORDING:
                return None
            amount = trust.add(due.right, min(due.share * factor, room))
            added[due.right] += amount
        else:
            factor *= trust.damp(due.right, at_s)
            amount = trust.add(due.right, due.share * factor)
            place = account.record.add(due.right) if due.part == "voter" else None
            if trust.score < before:
                account.note_loss(at_s, before)
                self._watch_for_a_cascade(now)
        cause = Cause(*occasion.source, due.part, due.right, due.share, factor, amount, due.why, breaker=breaker)
        self._record(due.member, cause)
        return Spent(due.member, cause, reporter, place)

    def _take_back(self, occasion: Occasion, spent: Spent) -> None:
        account, old, entry = self.accounts[spent.member], spent.cause, occasion.entry
        account.fade(entry.at.timestamp())
        amount = old.amount * beta.kept(account.trust.day - beta.day_of(old.at.timestamp()))
        account.trust.take_back(old.right, amount)
        if spent.reporter:
            account.hearsay[spent.reporter][old.right] -= amount
        if spent.place is not None:
            account.record.take_back(old.right, spent.place)
        why = f"{occasion.evidence.replace('_', ' ')} replaces this: {old.why}"
        self._record(spent.member, replace(old, seq=entry.seq, at=entry.at, amount=amount, why=why, withdrawn=True))

    def _record(self, member: str, cause: Cause) -> None:
        trust = self.accounts[member].trust
        self.moves[member, cause.seq].append(Moved(cause, trust.alpha, trust.beta))
        self.touched.add(member)

    def _watch_for_a_cascade(self, now: datetime) -> None:
        """A member with no department is one by itself."""
        if self.breaker_until and now < self.breaker_until:
            return
        at_s = now.timestamp()
        fallen = [each.department or (name,) for name, each in self.accounts.items() if each.has_fallen(at_s)]
        if len(fallen) >= _BREAKER_MEMBERS and len(set(fallen)) >= _BREAKER_DEPARTMENTS:
            self.breaker_until = now + _BREAKER_LASTS
