"""The next step of an intent, from its own record and that of its proposal. Every step is safe to repeat."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import takewhile

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.core.names import INTENT
from ayenay.core.procedures.grants import ReadArgs, obstacle
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.entries import IntentEnded, IntentEscalated, IntentEvent, ResultsJudged
from ayenay.wire.errors import Code
from ayenay.wire.intent import TIMEOUT_S, Duty, Phase, Word
from ayenay.wire.quorum import ReportOutcome, Route, Standing, Withdraw
from ayenay.wire.request import Request
from ayenay.wire.words import Execution, State
from ayenay_services.intent import evidence
from ayenay_services.intent.evidence import Candidate
from ayenay_services.intent.work import Attempt, Job, Work

# How often performers are looked for under one proposal, and how many proposals are made without a ruling.
_TURNS, _ATTEMPTS = 3, 3
_PERSON_WAITS = timedelta(days=1)
_PASSING = (Code.UNDECIDED, Code.UNDER_APPEAL, Code.FROZEN)


class Propose(Struct, frozen=True):
    """If some have `tried` and failed, only if another performer offers."""

    tried: frozenset[str] = frozenset()


class ClaimRead(Struct, frozen=True):
    pass


class Assign(Struct, frozen=True):
    duty: Duty
    count: int
    excluded: frozenset[str]
    result: int | None = None


class Arbitrate(Struct, frozen=True):
    fault: str


class Wait(Struct, frozen=True):
    until: datetime | None = None


Step = Propose | ClaimRead | Assign | Arbitrate | Wait | Request[Standing] | IntentEvent


def results(work: Work, attempt: Attempt, proposal: Proposal) -> list[Candidate]:
    """Whether an effect happened is what quorum has on record, whatever was reported here."""
    if work.submitted.read_only:
        return evidence.candidates(attempt, (job for job in attempt.performing if job.word is Word.DONE))
    return evidence.candidates(
        attempt, _claimant(attempt, proposal) if proposal.execution is Execution.SUCCEEDED else ()
    )


def next_step(work: Work, proposal: Proposal, directory: Directory, now: datetime, args: ReadArgs) -> Step:
    if proposal.execution is Execution.UNCLAIMED:
        return _before_the_claim(work, proposal, directory, now, args)
    attempt, read_only = work.attempt, work.submitted.read_only
    if not read_only and proposal.execution is Execution.CLAIMED:
        return Wait()
    if not read_only and proposal.execution is Execution.UNKNOWN:
        why = f"it is unknown whether it ran; find out, then `ayenay outcome {proposal.id[:8]} succeeded|failed`"
        return Wait() if attempt.escalated else IntentEscalated(work.id, why)
    if due := work.reports_due(now):
        return Wait(due)
    found = results(work, attempt, proposal)
    if check := _unchecked(work, found):
        return check
    chosen = evidence.accepted(found)
    if read_only and proposal.execution in (Execution.CLAIMED, Execution.UNKNOWN):
        if not chosen and _may_look_again(attempt):
            return Assign("perform", 1 if attempt.jobs else work.submitted.answers, _names(attempt.jobs))
        return ReportOutcome(proposal.id, "succeeded" if chosen else "failed")
    if judged := _news(work, proposal, found):
        return judged
    if chosen:
        return IntentEnded(work.id, Phase.SUCCEEDED, f"performed by {_listed(chosen.givers)}", chosen.number)
    return _after_a_fault(work, found, now)


def _before_the_claim(work: Work, proposal: Proposal, directory: Directory, now: datetime, args: ReadArgs) -> Step:
    attempt, problem = work.attempt, obstacle(proposal, directory, now, args)
    if problem and problem.code in _PASSING:
        return Wait()
    if not proposal.unspent:
        if proposal.state is State.WITHDRAWN and INTENT in str(proposal.why).split():
            changed = "the policy or the members have changed since it was proposed"
            return IntentEnded(work.id, Phase.FAILED, changed if _may_look_again(attempt) else _nobody(attempt))
        return IntentEnded(work.id, Phase.REJECTED, f"its proposal is {proposal.state}: {proposal.why}")
    if problem or proposal.opened.rule.read_only != work.submitted.read_only:
        return Withdraw(proposal.id)
    if work.submitted.read_only:
        return ClaimRead()
    if attempt.jobs and now < (job := attempt.jobs[-1]).due_at and directory.serves(job.member):
        return Wait(job.due_at) if proposal.performer == job.member else Route(proposal.id, job.member)
    if not _may_look_again(attempt):
        return Withdraw(proposal.id)
    return Assign("perform", 1, _tried(work))


def _tried(work: Work) -> frozenset[str]:
    """After a ruling, those who have failed may try again."""
    since = takewhile(lambda attempt: not attempt.ruling, reversed(work.attempts))
    return _names(job for attempt in since for job in attempt.performing)


def _may_look_again(attempt: Attempt) -> bool:
    return len(attempt.turns) < _TURNS and all(turn.members for turn in attempt.turns)


def _unchecked(work: Work, found: list[Candidate]) -> Assign | None:
    """Nobody who was asked to perform checks, since it would be judging its own result or a rival's."""
    attempt, checks = work.attempt, work.submitted.checks
    asked_about = {each.result for each in attempt.assignments}
    for each in found:
        if checks and each.number not in asked_about:
            return Assign("verify", checks, _names(attempt.performing), each.number)
    return None


def _after_a_fault(work: Work, found: list[Candidate], now: datetime) -> Step:
    """Another member, then the arbiter, then a person."""
    attempt, ruling = work.attempt, work.attempt.ruling
    if not attempt.jobs:
        return IntentEnded(work.id, Phase.FAILED, _nobody(attempt))
    if ruling and ruling.ruling == "retry":
        return Propose()
    if ruling and ruling.ruling:
        who, state = ruling.by or "the arbiter", Phase.FAILED if ruling.result is None else Phase.SUCCEEDED
        what = "accepted no result" if ruling.result is None else f"chose result {ruling.result}"
        return IntentEnded(work.id, state, f"{_fault(found)}, and {who} {what}", ruling.result)
    exhausted = attempt.turns and not attempt.turns[-1].members
    if not (work.submitted.read_only or found or exhausted) and len(work.attempts) < _ATTEMPTS and not ruling:
        return Propose(_tried(work))
    if work.arbitration is None:
        return Arbitrate(_fault(found))
    if attempt.escalated != _fault(found) or attempt.escalated_at is None:
        return IntentEscalated(work.id, _fault(found))
    if now < (until := attempt.escalated_at + _PERSON_WAITS):
        return Wait(until)
    return IntentEnded(work.id, Phase.FAILED, f"{_fault(found)}, and no person settled it within a day")


def _fault(found: list[Candidate]) -> str:
    if not found:
        return "every member that tried has failed"
    return "the red team refuted every result" if all(each.is_refuted for each in found) else "the members disagree"


def _nobody(attempt: Attempt) -> str:
    if attempt.jobs:
        return f"nobody took it up: {_listed(attempt.jobs)} did not claim it in time"
    return "no member of its pool offers to perform it; is one serving?"


def _claimant(attempt: Attempt, proposal: Proposal) -> list[Job]:
    return [job for job in attempt.performing if proposal.claim and job.member == proposal.claim.member]


def _failed(work: Work, proposal: Proposal) -> list[Job]:
    """A submitter could allow too little time, so silence is a fault only if the time was usual or did for another."""
    attempt = work.attempt
    if not work.submitted.read_only:
        last = max((job.number for job in _claimant(attempt, proposal)), default=0)
        failed = proposal.execution is Execution.FAILED
        return [job for job in attempt.performing if job.number < last or (failed and job.number == last)]
    time_enough = work.submitted.timeout_s >= TIMEOUT_S or any(job.word is Word.DONE for job in attempt.performing)
    return [job for job in attempt.performing if job.word is Word.FAILED or (time_enough and not job.report)]


def _news(work: Work, proposal: Proposal, found: list[Candidate]) -> ResultsJudged | None:
    """A person's word replaces the red team's. A checker of several results is right only if it was about each."""
    jobs, ruling = work.attempt.jobs, work.attempt.ruling
    person = ruling if ruling and ruling.by and ruling.ruling != "retry" else None
    shown = {job.number: False for job in _failed(work, proposal)}
    shown |= evidence.by_a_person(found, person.result) if person else evidence.by_the_checks(found)
    wrong = {(job.duty, job.member) for job in jobs if shown.get(job.number) is False}
    rights: dict[Duty, dict[str, bool]] = {"perform": {}, "verify": {}}
    for job in jobs:
        if job.number in shown and (right := (job.duty, job.member) not in wrong) != job.right:
            rights[job.duty][job.member] = right
    if not any(rights.values()):
        return None
    checks = (job for each in found if _names(each.givers) & rights["perform"].keys() for job in each.checks)
    witnesses = tuple(sorted(_names(job for job in checks if job.word in (Word.CONFIRMED, Word.REFUTED))))
    judged = rights["perform"], rights["verify"], witnesses, person.by if person else None
    return ResultsJudged(work.id, work.submitted.action, proposal.id, *judged)


def _names(jobs: Iterable[Job]) -> frozenset[str]:
    return frozenset(job.member for job in jobs)


def _listed(jobs: Iterable[Job]) -> str:
    return ", ".join(sorted(_names(jobs)))
