"""Who may submit, report and settle, and who is picked."""

import random
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from ayenay.core import limits
from ayenay.core.directory import Directory
from ayenay.core.policy.conditions import glob
from ayenay.core.policy.document import Rule
from ayenay.core.procedures.admission import admit
from ayenay.wire.entries import IntentRuled, TaskReported
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import Phase, Settle, Word
from ayenay.wire.words import Procedure, Terms
from ayenay_services.intent.evidence import Candidate
from ayenay_services.intent.work import Job, Work

# A newcomer's merit is a quarter. Three failures in a row bring it below this.
_BENCHED_BELOW = 0.1
_EXPLORATION = 0.05


def fits(patterns: Iterable[str], name: str) -> bool:
    return any(glob(pattern)(name) for pattern in patterns)


def rule_for(directory: Directory, now: datetime, by: str, action: str, args: dict[str, Any]) -> tuple[Rule, Terms]:
    """Refuses what policy gives to no pool, since whoever performs an action sees its arguments and holds its grant."""
    terms, _ = admit(directory, now, by, action, args)
    number = directory.rulebook.match(action, by, args).number
    rule = directory.rulebook.policy.rules[number - 1] if number else None
    if rule is None or not rule.performers:
        which = f"rule {number}, which matches it, names none" if number else "no rule matches it"
        raise Error(Code.FORBIDDEN, f"nobody may perform {action}: a rule must name its `performers`, and {which}")
    if not fits(rule.submitters, by):
        raise Error(Code.FORBIDDEN, f"rule {number} does not name {by} among the `submitters` of {action}")
    return rule, terms


def check_room(by: str, open_now: int) -> None:
    if open_now >= limits.OPEN_INTENTS:
        raise Error(Code.TOO_MANY_OPEN, f"{by} is at the limit of {limits.OPEN_INTENTS:,} open intents")


def pick(merits: Mapping[str, float], count: int, explore: bool, dice: random.Random) -> tuple[str, ...]:
    """By lot, in proportion to the square of merit. A benched member is picked only if there is no other.

    With `explore` one is now and then asked as well, so that it can earn its way back where it can do no harm.
    """
    drawn = sorted(merits, key=lambda name: dice.expovariate(max(merits[name], 1e-6) ** 2))
    sound = [name for name in drawn if merits[name] >= _BENCHED_BELOW]
    benched = [name for name in drawn if name not in sound]
    extra = [dice.choice(benched)] if explore and sound and benched and dice.random() < _EXPLORATION else []
    return (*(sound or benched)[:count], *extra)


def job_of(work: Work, member: str, number: int) -> Job:
    if not 1 <= number <= len(work.jobs) or work.jobs[number - 1].member != member:
        raise Error(Code.FORBIDDEN, f"{member} has no task {number} in {work.id}")
    return work.jobs[number - 1]


def check_in_hand(work: Work, job: Job, now: datetime) -> None:
    if job not in work.in_hand(now):
        raise Error(Code.WRONG_STATE, f"task {job.number} of {work.id} no longer waits")


def report(
    work: Work, job: Job, word: Word, text: str | None, fingerprint: bytes | None, now: datetime
) -> TaskReported:
    check_in_hand(work, job, now)
    if (word in (Word.DONE, Word.FAILED)) != (job.duty == "perform"):
        raise Error(Code.MALFORMED, f"task {job.number} is to {job.duty}, and cannot be reported as {word}")
    alike = (each for each in work.attempt.jobs if fingerprint and each.fingerprint == fingerprint and each.report)
    same_as = next((each.report.same_as or each.number for each in alike if each.report), None)
    return TaskReported(work.id, job.number, job.member, word, text, same_as if work.submitted.read_only else None)


def settle(work: Work, found: list[Candidate], directory: Directory, by: str, request: Settle) -> IntentRuled | None:
    directory.person_in_charge(by, work.submitted.council, to="settle an intent")
    event = IntentRuled(work.id, request.ruling, by, result=request.result)
    meant = [attempt for attempt in work.attempts if request.proposal in (None, attempt.proposal)]
    if work.phase is not Phase.ESCALATED or work.attempt not in meant:
        if any(attempt.ruling == event for attempt in meant):
            return None
        why = "but over another attempt" if work.phase is Phase.ESCALATED else "and waits for no person"
        raise Error(Code.WRONG_STATE, f"{work.id} is {work.phase}, {why}")
    if any(job.member == by for job in work.attempt.jobs):
        raise Error(Code.FORBIDDEN, f"{by} performed or checked {work.id}, and would be judging its own work")
    numbers = [each.number for each in found]
    if (request.ruling == "approve") != (request.result in numbers) or request.result not in (*numbers, None):
        known = ", ".join(map(str, numbers)) or "none"
        raise Error(Code.MALFORMED, f"`approve`, and no other ruling, names a result; those of {work.id} are: {known}")
    return event


def is_gated(terms: Terms) -> bool:
    return terms.procedure is Procedure.ACTIVE and not terms.advisory


def councils_of(directory: Directory, member: str) -> list[str]:
    """Those that it is an approver of."""
    return [name for name in directory.rulebook.policy.councils if member in directory.council(name).approvers]


def check_reader(work: Work, directory: Directory, member: str) -> None:
    if member != work.submitted.by and not directory.audits(member):
        directory.person_in_charge(member, work.submitted.council, to="read another member's intent")
