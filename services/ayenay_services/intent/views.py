"""An intent as its submitter sees it, and a task as its member does."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from ayenay.core import values
from ayenay.wire.intent import Finding, Intent, Result, Task, Word
from ayenay.wire.words import Attachment
from ayenay_services.intent import evidence
from ayenay_services.intent.evidence import Candidate
from ayenay_services.intent.work import Job, Work

Texts = Mapping[str, Attachment]


def outline(work: Work, texts: Texts) -> Intent:
    """With nothing that a member has reported."""
    submitted = work.submitted
    why = work.ended.why if work.ended else work.attempt.escalated if work.attempts else None
    return Intent(
        work.id,
        work.at,
        submitted.by,
        submitted.action,
        _as_stored(texts, work.args),
        work.args != submitted.args,
        submitted.read_only,
        work.phase,
        why,
        tuple(attempt.proposal for attempt in work.attempts),
    )


def whole(work: Work, found: list[Candidate], texts: Texts) -> Intent:
    results = tuple(
        Result(
            each.number,
            _value(each.givers[0], texts),
            tuple(sorted(job.member for job in each.givers)),
            each.check(work.submitted.checks),
            tuple(_finding(job, texts) for job in each.checks),
        )
        for each in found
    )
    failures = (job for job in work.jobs if job.duty == "perform" and job.word is not Word.DONE)
    intent = replace(
        outline(work, texts),
        flagged=evidence.is_flagged(found),
        results=results,
        failures=tuple(_finding(job, texts) for job in failures),
        advice=_text(texts, work.arbitration.reason if work.arbitration else None),
    )
    for each in results:
        if work.ended and work.ended.result == each.number:
            return replace(intent, result=each.value, performers=each.performers, check=each.check)
    return intent


def task(work: Work, job: Job, texts: Texts) -> Task:
    submitted = work.submitted
    result = _value(work.jobs[job.result - 1], texts) if job.result else None
    asked = submitted.action, _as_stored(texts, work.args), submitted.by, submitted.read_only
    return Task(work.id, job.number, job.duty, *asked, work.attempt.proposal, job.due_at, result, work.trace)


def _finding(job: Job, texts: Texts) -> Finding:
    if job.report:
        return Finding(job.member, job.report.word, _text(texts, job.report.text))
    return Finding(job.member, Word.FAILED if job.duty == "perform" else Word.COULD_NOT_JUDGE, "no report in time")


def _value(job: Job, texts: Texts) -> Any:
    return (_json(texts, job.report.text) or {}).get("result") if job.report and job.word is Word.DONE else None


def _as_stored(texts: Texts, digest: str) -> Any:
    """JSON that only goes on to a member is not parsed."""
    return (text := _text(texts, digest)) and Raw(text)


def _json(texts: Texts, digest: str | None) -> Any:
    return (text := _text(texts, digest)) and values.decode(text)


def _text(texts: Texts, digest: str | None) -> str | None:
    return texts[digest].text if digest and digest in texts else None
