"""All that is known of one proposal, and the questions that rules ask of it."""

from collections.abc import Set
from datetime import UTC, datetime
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ayenay.core.names import INTENT
from ayenay.core.procedures.rounds import ADVISORY, APPEALS, OBJECTIONS, ON_THE_SIDE, Round
from ayenay.core.procedures.states import GRANTED, RUNNING, UNDECIDED, UNDER_REVIEW, UNDO_NOT_DONE, UNDO_UNDER_WAY
from ayenay.core.procedures.tally import Contest, contest_of
from ayenay.core.procedures.weighing import EARNED_UNIT, Weighing, weigh
from ayenay.wire import entries
from ayenay.wire.quorum import Weighed
from ayenay.wire.words import Basis, Execution, Purpose, Ratification, Roster, State, UndoState, Weighting

_BY_PEOPLE_ALONE = (Purpose.OVERRIDE, Purpose.SETTLEMENT, Purpose.COMMITTEE)


class Part(Struct, frozen=True):
    """One attachment of a decision, by the name that people know it by."""

    name: str
    seq: int
    digest: str


class Record(Struct, omit_defaults=True, dict=True):
    seq: int
    at: datetime
    digest: str
    opened: entries.ProposalOpened
    rounds: list[Round]
    state: State = State.PENDING
    execution: Execution = Execution.UNCLAIMED
    basis: Basis | None = None
    why: str | None = None
    # The round that gave the verdict or the grant, and when.
    decided_in: int = 1
    decided_at: datetime | None = None
    # When the vote, the grant, the lease or the undo runs out.
    due_at: datetime | None = None
    performer: str | None = None
    claim: entries.GrantClaimed | None = None
    claim_seq: int | None = None
    # The attachments of entries other than the opening and the votes.
    notes: list[Part] = []

    self_review: entries.SelfReviewed | None = None
    # The entry that last deferred it, or let it go ahead without its votes.
    exception: entries.ProposalDeferred | entries.ProvisionalGranted | entries.GlassBroken | None = None
    ratification: Ratification | None = None
    review: entries.ReviewOpened | None = None
    conclusion: entries.ReviewConcluded | None = None
    concluded_at: datetime | None = None
    undo: UndoState | None = None
    undo_claim: str | None = None
    undo_end: entries.UndoEnded | None = None
    # A restore lost some of its history, in which its action or its undo may have run.
    restored: bool = False

    amended_by: str | None = None
    appeals: list[entries.AppealFiled] = []
    appeals_heard: int = 0
    appeal: entries.AppealDecided | None = None
    advice: State | None = None
    # Review dates that are yet to come, in seconds since 1970, by member.
    review_dates: dict[str, int] = {}

    @property
    def id(self) -> str:
        return self.opened.id

    @property
    def executor(self) -> str:
        """Who may claim it. The intent service claims a read itself, since several members perform that."""
        return self.performer or (INTENT if self.opened.intent else self.opened.proposer)

    @property
    def live(self) -> bool:
        """Whether the action may yet run, or may be running."""
        overturnable = self.under_appeal and self.execution is Execution.UNCLAIMED
        return self.state in UNDECIDED or self.unspent or self.execution in RUNNING or overturnable

    @property
    def is_open(self) -> bool:
        """Whether anything about it is still to be decided or done, so that its text may yet be needed."""
        unsettled = self.ratification in UNDER_REVIEW or self.undo in UNDO_UNDER_WAY or self.undo_needs_a_person
        return self.live or unsettled or not self.rounds[-1].closed

    @property
    def unspent(self) -> bool:
        return self.state in GRANTED and self.execution is Execution.UNCLAIMED

    @property
    def at_risk_in_a_restore(self) -> bool:
        """Whether its action or its undo could yet be claimed, and so might be for the second time."""
        if self.execution is Execution.UNCLAIMED:
            return self.live
        may_come_due = self.ratification in UNDER_REVIEW or (
            self.ratification is Ratification.REJECTED and self.execution in RUNNING
        )
        return not self.restored and (may_come_due or self.undo in (UndoState.DUE, UndoState.OFFERED))

    @property
    def under_appeal(self) -> bool:
        return len(self.appeals) > self.appeals_heard

    @property
    def undo_needs_a_person(self) -> bool:
        return self.undo in UNDO_NOT_DONE and self.undo_end is not None and not self.undo_end.settles

    @property
    def open_round(self) -> Round | None:
        return None if self.rounds[-1].closed else self.rounds[-1]

    @property
    def revisit_at(self) -> datetime | None:
        """The next review date. It waits for as long as anything else is, or is about to be, before the voters."""
        if not self.review_dates or self.open_round or self.state in UNDECIDED or self.ratification in UNDER_REVIEW:
            return None
        if self.state is State.PROVISIONAL and self.unspent:
            return None
        return datetime.fromtimestamp(min(self.review_dates.values()), UTC)

    @property
    def wake_at(self) -> datetime | None:
        """When time alone will next change something."""
        round = self.rounds[-1]
        other = self.revisit_at if round.closed else round.deadline if round.purpose in ON_THE_SIDE else None
        return min(self.due_at, other) if self.due_at and other else self.due_at or other

    def deliberation(self, number: int) -> list[Round]:
        """The rounds of one deliberation, up to this one. Rounds count from 1."""
        return self.rounds[number - self.rounds[number - 1].step : number]

    def nameless(self) -> list[Round]:
        """The rounds whose votes are shown without names, until their deliberation ends."""
        return self.deliberation(len(self.rounds)) if self.opened.rule.anonymous and self.open_round else []

    @property
    def sealed_since(self) -> int | None:
        """The entry after which the ledger shows none of its votes, for now."""
        round = self.open_round
        return (self.nameless() or [round])[0].seq if round else None

    @cached_property
    def _first_contest(self) -> Contest:
        # Where the action comes first, nobody has a vote until its outcome opens the second round.
        opened = self.opened
        return contest_of(opened.rule, Roster() if opened.rule.acts_first else opened.roster, opened.proposer)

    def contest(self, number: int) -> Contest:
        if number == 1:
            return self._first_contest
        terms, roster, proposer = self.opened.rule, self.opened.roster, self.opened.proposer
        round = self.rounds[number - 1]
        consented = {proposer for earlier in self.rounds[: number - 1] if proposer in earlier.votes}
        majority = len(round.approvers) // 2 + 1
        match round.purpose:
            case Purpose.SETTLEMENT:
                roster, consented = Roster(approvers=round.approvers), set()
            case Purpose.OVERRIDE:
                consented = (consented | self.rounds[number - 2].approving()).intersection(terms.veto)
            case Purpose.COMMITTEE:
                # A committee stands in for the fraction and the families, never for a veto or for people.
                share = f"{majority}/{len(round.approvers)}"
                terms = replace(terms, council="the committee", threshold=share, families=0)
                terms = replace(terms, tally=Weighting.HEADS, min_votes=0)
                roster = Roster(round.approvers, humans=round.approvers)
            case Purpose.FULL_APPEAL:
                terms = replace(terms, humans=max(terms.humans, majority))
                roster = replace(roster, approvers=round.approvers, humans=())
        return contest_of(terms, roster, proposer, round.purpose, frozenset(consented))

    def weighing(self, number: int) -> Weighing:
        """The roster's weights in a round, for any kind of tally. An override or a settlement is not decided by it."""
        contest = self.contest(number)
        return weigh(contest.terms, contest.roster, self.rounds[number - 1].stated())

    def weighed(self) -> list[Weighed]:
        """The sums of each weighted round whose votes may be shown by name."""
        if not self.opened.rule.weighted:
            return []
        sums, hidden = [], self.nameless()
        for number, round in enumerate(self.rounds, 1):
            if round.closed and round.tally() and round not in hidden and round.purpose not in _BY_PEOPLE_ALONE:
                weighing = self.weighing(number)
                # Where heads were counted, each is shown as a weight of one.
                by_heads = self.opened.rule.tally is Weighting.EARNED and not any(self.opened.roster.weights.values())
                unit = EARNED_UNIT if by_heads else 1
                weights = {member: weight * unit for member, weight in weighing.weights.items()}
                sums.append(
                    Weighed(number, weights, weighing.weight_of(round.approving()) * unit, weighing.total * unit)
                )
        return sums

    def stated(self, number: int) -> dict[str, int]:
        """What a contest needs to know of a round beside who approves, which for a count of heads is nothing."""
        return self.rounds[number - 1].stated() if self.opened.rule.weighted else {}

    def awaited(self) -> Set[str]:
        """Who has yet to vote in the open round."""
        current = self.open_round
        return self.contest(len(self.rounds)).voters - current.votes.keys() if current else set()

    def shadows(self, number: int) -> tuple[str, ...]:
        """Who is asked in this round though their votes bind nothing."""
        asked = (Purpose.SCORE,) if self.opened.rule.acts_first else (Purpose.VOTE, Purpose.LAZY, Purpose.SHADOW)
        return self.opened.shadows if self.rounds[number - 1].purpose in asked else ()

    def objectors(self) -> set[str]:
        """Who has objected in any round that binds, however late."""
        rounds = (round for round in self.rounds if round.purpose not in ADVISORY)
        return {
            name for each in rounds for name, cast in each.votes.items() if cast.vote in OBJECTIONS and not cast.shadow
        }

    def challenges(self) -> list[entries.AppealFiled]:
        """The appeals of others than the proposer."""
        return [appeal for appeal in self.appeals if appeal.by != self.opened.proposer]

    def parties(self) -> set[str]:
        """The members with a part in the decision. They may read its free text."""
        opened, people = self.opened, (name for round in self.rounds for name in round.approvers)
        roster = (*opened.roster.members, *opened.roster.approvers, *opened.shadows)
        return {opened.proposer, *roster, *opened.rule.veto, *people}

    def parts(self) -> list[Part]:
        """Every piece of free text that its entries name."""
        names = ("args", "rationale", "undo", "facts")
        parts = [Part(name, self.seq, text) for name, text in zip(names, self.opened.attachments, strict=True) if text]
        for round in self.rounds:
            for name, cast in round.votes.items():
                parts += [Part(f"reason:{name}", cast.seq, text) for text in (cast.reason, cast.remarks) if text]
        return parts + self.notes

    def forum(self) -> Purpose | None:
        """The forum that is hearing an appeal just now."""
        round = self.open_round
        return round.purpose if round and round.purpose in APPEALS else None
