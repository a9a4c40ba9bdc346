"""One intent, as its entries add up. Its texts are attachments, which it only names."""

from datetime import datetime

from msgspec import Struct

from ayenay.wire import entries
from ayenay.wire.entries import Entry, IntentEnded, IntentRuled, IntentSubmitted, TaskReported, TasksAssigned
from ayenay.wire.intent import Duty, Phase, Word


class Job(Struct, omit_defaults=True):
    number: int
    member: str
    duty: Duty
    due_at: datetime
    # For a check, the job whose result it is about.
    result: int | None = None
    report: TaskReported | None = None
    # Whether its member was shown right, once it has been judged.
    right: bool | None = None
    # Of its result. It is not salted, so it is in no entry, and is dropped at the end.
    fingerprint: bytes | None = None

    @property
    def word(self) -> Word | None:
        return self.report.word if self.report else None


class Attempt(Struct, omit_defaults=True):
    """All that is done under one proposal."""

    proposal: str
    args: str
    assignments: list[TasksAssigned] = []
    jobs: list[Job] = []
    # The last word on it, by the arbiter or a person.
    ruling: IntentRuled | None = None
    escalated: str | None = None
    escalated_at: datetime | None = None

    @property
    def performing(self) -> list[Job]:
        return [job for job in self.jobs if job.duty == "perform"]

    @property
    def turns(self) -> list[TasksAssigned]:
        """Each time that performers were looked for."""
        return [each for each in self.assignments if each.duty == "perform"]


class Work(Struct, omit_defaults=True):
    seq: int
    at: datetime
    submitted: IntentSubmitted
    trace: str | None = None
    attempts: list[Attempt] = []
    # The arbiter is asked once.
    arbitration: IntentRuled | None = None
    ended: IntentEnded | None = None
    # Its entries after the first.
    seqs: list[int] = []

    def apply(self, entry: Entry) -> None:
        self.seqs.append(entry.seq)
        match event := entry.event:
            case entries.IntentProposed():
                self.attempts.append(Attempt(event.proposal, self.next_args))
            case TasksAssigned():
                # An effect that was unknown is checked once a person has said that it ran.
                self.attempt.escalated = None
                self.attempt.assignments.append(event)
                for member in event.members:
                    self.attempt.jobs.append(Job(len(self.jobs) + 1, member, event.duty, event.due_at, event.result))
            case TaskReported():
                self.jobs[event.task - 1].report = event
            case entries.ResultsJudged():
                for job in self.attempt.jobs:
                    job.right = (event.performers if job.duty == "perform" else event.checkers).get(
                        job.member, job.right
                    )
            case IntentRuled():
                self.attempt.ruling, self.attempt.escalated = event, None
                self.arbitration = self.arbitration if event.by else event
            case entries.IntentEscalated():
                self.attempt.escalated, self.attempt.escalated_at = event.why, entry.at
            case IntentEnded():
                self.ended = event
                for job in self.jobs:
                    job.fingerprint = None

    @property
    def id(self) -> str:
        return self.submitted.id

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def jobs(self) -> list[Job]:
        return [job for attempt in self.attempts for job in attempt.jobs]

    @property
    def args(self) -> str:
        return self.attempt.args if self.attempts else self.submitted.args

    @property
    def next_args(self) -> str:
        ruling = self.attempt.ruling if self.attempts else None
        return ruling.args if ruling and ruling.args else self.args

    @property
    def phase(self) -> Phase:
        if self.ended:
            return self.ended.state
        if not (self.attempts and self.attempt.assignments):
            return Phase.VOTING
        return Phase.ESCALATED if self.attempt.escalated else Phase.WORKING

    def needed_for(self, result: int | None) -> tuple[str | None, ...]:
        """The texts of a task to perform, or to check this result."""
        report = self.jobs[result - 1].report if result else None
        return self.args, report.text if report else None

    def in_hand(self, now: datetime) -> list[Job]:
        """The jobs that may still be reported on. An effect may take as long as its performer holds the lease."""
        jobs = self.attempt.jobs if self.attempts and not self.ended else []
        lasting = not self.submitted.read_only
        return [job for job in jobs if not job.report and (now < job.due_at or (lasting and job.duty == "perform"))]

    def reports_due(self, now: datetime) -> datetime | None:
        """When the next answer or check runs out of time. Nothing else happens while one is awaited."""
        awaited = (job for job in self.in_hand(now) if self.submitted.read_only or job.duty == "verify")
        return min((job.due_at for job in awaited), default=None)
