"""Compares an attempt's results and their checks: which result stands, and whom that shows right or wrong."""

from collections.abc import Iterable

from msgspec import Struct

from ayenay.wire.intent import Check, Word
from ayenay_services.intent.work import Attempt, Job


class Candidate(Struct, frozen=True):
    """One result, with the jobs that gave it and those that checked it."""

    givers: list[Job]
    checks: list[Job]

    @property
    def number(self) -> int:
        return self.givers[0].number

    def count(self, word: Word) -> int:
        return sum(job.word is word for job in self.checks)

    @property
    def is_refuted(self) -> bool:
        return self.count(Word.REFUTED) > 0 and not self.count(Word.CONFIRMED)

    @property
    def support(self) -> int:
        return len(self.givers) + self.count(Word.CONFIRMED)

    def check(self, wanted: int) -> Check:
        """No check is not a pass, and neither are too few."""
        if self.count(Word.REFUTED):
            return Check.REFUTED if self.is_refuted else Check.DISPUTED
        return Check.CONFIRMED if self.count(Word.CONFIRMED) >= max(1, wanted) else Check.UNCHECKED


def candidates(attempt: Attempt, done: Iterable[Job]) -> list[Candidate]:
    """`done` are the jobs that gave a result."""
    groups: dict[int, list[Job]] = {}
    for job in done:
        first = (job.report and job.report.same_as) or job.number
        groups.setdefault(first, []).append(job)
    return [
        Candidate(sorted(jobs, key=lambda job: job.number != first), [j for j in attempt.jobs if j.result == first])
        for first, jobs in groups.items()
    ]


def is_flagged(found: list[Candidate]) -> bool:
    return len(found) > 1 or any(each.count(Word.REFUTED) for each in found)


def accepted(found: list[Candidate]) -> Candidate | None:
    """The one with twice as many members behind it as against it, or more than that if a checker refuted it."""
    standing = [each for each in found if not each.is_refuted]
    for each in standing:
        refuters = each.count(Word.REFUTED)
        against = refuters + sum(other.support for other in standing if other is not each)
        if each.support >= 2 * against + bool(refuters):
            return each
    return None


def by_the_checks(found: list[Candidate]) -> dict[int, bool]:
    """By job. Agreeing is no evidence: only a check that nobody contradicts is, and only for a performer.

    A checker is shown right when it told a false result from one that other members gave and confirmed.
    """
    shown = {}
    for each in found:
        if each.is_refuted and each.count(Word.REFUTED) >= len(each.givers):
            shown[each.number] = False
        elif each.count(Word.CONFIRMED) and not each.count(Word.REFUTED):
            shown[each.number] = True
    return _judge(found, shown, checkers=sorted(shown.values())[-2:] == [False, True])


def by_a_person(found: list[Candidate], chosen: int | None) -> dict[int, bool]:
    return _judge(found, {each.number: each.number == chosen for each in found}, checkers=True)


def _judge(found: list[Candidate], truths: dict[int, bool], checkers: bool) -> dict[int, bool]:
    judged: dict[int, bool] = {}
    for each in (each for each in found if each.number in truths):
        true = truths[each.number]
        judged |= {job.number: true for job in each.givers}
        for job in each.checks if checkers else ():
            if job.word in (Word.CONFIRMED, Word.REFUTED):
                judged[job.number] = (job.word is Word.CONFIRMED) == true
    return judged
