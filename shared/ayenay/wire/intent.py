"""Requests to the intent service, its replies and its pushes."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

from ayenay.wire.request import Request
from ayenay.wire.words import Key, Seq

CALL_TOPIC = "call"
OFFER_TOPIC = "offer"
TASK_TOPIC = "task"
NEWS_TOPIC = "intent"
TIMEOUT_S = 30

Duty = Literal["perform", "verify"]
Ruling = Literal["approve", "reject", "retry"]


class Phase(StrEnum):
    VOTING = "voting"
    WORKING = "working"
    # It waits for a person.
    ESCALATED = "escalated"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    # Its proposal was not granted.
    REJECTED = "rejected"


class Word(StrEnum):
    """What a member reports: the first two of performing, and the rest of checking."""

    DONE = "done"
    FAILED = "failed"
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    COULD_NOT_JUDGE = "could_not_judge"


class Check(StrEnum):
    """What the red team made of a result. It is `confirmed` only if as many confirmed it as the rule asks for."""

    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    DISPUTED = "disputed"
    UNCHECKED = "unchecked"


class Call(Struct, frozen=True):
    """Broadcast to the pool, before its members are given anything to do."""

    action: str


class Offer(Struct, frozen=True):
    performs: bool = False
    verifies: bool = False


class Task(Struct, frozen=True):
    """One member's part. To check, it is given the `result`: it repeats a read, and only inspects an effect."""

    intent: str
    number: int
    duty: Duty
    action: str
    args: dict[str, Any]
    by: str
    read_only: bool
    # The performer of an effect claims this first.
    proposal: str
    deadline: datetime
    result: Any = None
    trace: str | None = None


class Finding(Struct, frozen=True):
    member: str
    word: Word
    reason: str | None


class Result(Struct, frozen=True):
    """What one or more members gave. `number` is that of the first one's task."""

    number: int
    value: Any
    performers: tuple[str, ...]
    check: Check
    findings: tuple[Finding, ...]


class Intent(Struct, frozen=True):
    """Results are sealed while members work. `flagged` says that some of them disagreed."""

    id: str
    at: datetime
    by: str
    action: str
    # As they last ran, which after `modified` is not as they were submitted. None once erased.
    args: dict[str, Any] | None
    modified: bool
    read_only: bool
    state: Phase
    why: str | None
    proposals: tuple[str, ...]
    # The result that was accepted, by whom it was given, and how its checks went.
    result: Any = None
    performers: tuple[str, ...] = ()
    check: Check = Check.UNCHECKED
    flagged: bool = False
    results: tuple[Result, ...] = ()
    failures: tuple[Finding, ...] = ()
    # What the arbiter said.
    advice: str | None = None

    @property
    def at_rest(self) -> bool:
        """Whether it has ended, or waits for a person."""
        return self.state not in (Phase.VOTING, Phase.WORKING)


class Submit(Request[Intent], frozen=True):
    """The same `key` finds the same intent again. Each member has `timeout_s` for its task, or to claim an effect."""

    verb = "intent.submit"
    key: Key
    action: str
    args: Raw = Raw(b"{}")
    rationale: str | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=3600)] = TIMEOUT_S


class ShowIntent(Request[Intent], frozen=True):
    verb = "intent.show"
    id: Key


class IntentPage(Struct, frozen=True):
    intents: list[Intent]
    next: int | None


class ListIntents(Request[IntentPage], frozen=True):
    """The newest first, without their texts. With `waiting`, only those that wait for the sender's word."""

    verb = "intent.list"
    before: Seq | None = None
    waiting: bool = False


class Settle(Request[Intent], frozen=True):
    """A person's word on an escalated intent. `approve` names a `result`.

    With the `proposal` of the attempt that it is about, a `retry` that is sent twice cannot start two more.
    """

    verb = "intent.settle"
    id: Key
    ruling: Ruling
    result: Seq | None = None
    proposal: Key | None = None


class ListTasks(Request[list[tuple[str, int]]], frozen=True):
    verb = "intent.inbox"


class ShowTask(Request[Task], frozen=True):
    verb = "intent.task"
    id: Key
    number: Seq


class Report(Request[None], frozen=True):
    """`result` goes with `done`, and `reason` with any other word."""

    verb = "intent.report"
    id: Key
    number: Seq
    word: Word
    result: Raw = Raw(b"null")
    reason: str | None = None
