"""A message's life, and what the gate says when no model does."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.core.policy.document import OnOutage
from ayenay.wire.entries import MessageCleared, MessageDiscarded, MessageJudged, MessageSubmitted
from ayenay.wire.errors import Code, Error
from ayenay.wire.tone import MessageState, Review
from ayenay_services.platform.wall import Secret
from ayenay_services.tone.floor import Finding

CAPACITY, UNUSABLE, OVER_BUDGET = "no capacity", "unusable verdict", "over the budget"
PILE_UP = "Messages to people are being held because their review is unavailable. `ayenay held` lists them."


class Letter(Struct, omit_defaults=True):
    """One message. Its text is with entry `seq`, and its latest issue with entry `judged_seq`."""

    seq: int
    at: datetime
    submitted: MessageSubmitted
    state: MessageState = MessageState.IN_REVIEW
    judged: MessageJudged | None = None
    judged_seq: int | None = None
    settled_by: str | None = None
    trace: str | None = None

    @property
    def awaits_review(self) -> bool:
        return self.state is MessageState.IN_REVIEW or (
            self.state is MessageState.HELD and self.judged is not None and self.judged.retry
        )

    def cleared(self, released_by: str | None = None) -> MessageCleared:
        sent = self.submitted
        return MessageCleared(sent.id, sent.by, sent.channel, sent.intent, self.seq, released_by)


def at_the_wall(secret: Secret) -> Review:
    issue = f"It holds a credential ({secret.kind}). Send it again without."
    return Review(False, "wall", "credential", (secret.start, secret.end), issue)


def on_the_floor(findings: Sequence[Finding], fault: str | None = None) -> Review:
    """With a `fault` the floor stands in for the model, which is asked again about what the floor holds."""
    if not findings:
        return Review(True, "floor", fault=fault, degraded=bool(fault))
    first = findings[0]
    issue = f"It shows something technical ({first.rule.replace('_', ' ')}). Say in plain words what it means."
    if fault:
        issue += " The model may yet pass it, so discard it if you send another."
    return Review(False, "floor", first.rule, (first.start, first.end), issue, fault, bool(fault), retry=bool(fault))


def failed_closed(fault: str) -> Review:
    """A model that answers badly is not down, so asking until it says yes would be no review."""
    retry = not fault.startswith(UNUSABLE)
    issue = "It could not be reviewed. " + ("The gate will try again." if retry else "A person can release it.")
    return Review(False, "setting", None, None, issue, fault, failed_closed=True, retry=retry)


def in_an_outage(setting: OnOutage, findings: Sequence[Finding], fault: str) -> Review:
    if setting is OnOutage.HOLD:
        return failed_closed(fault)
    if setting is OnOutage.SEND:
        return Review(True, "setting", fault=fault)
    return on_the_floor(findings, fault)


def review_of(judged: MessageJudged, issue: str | None) -> Review:
    degraded = judged.basis == "floor" and judged.fault is not None
    closed = judged.basis == "setting" and not judged.passed
    return Review(
        judged.passed, judged.basis, judged.rule, judged.span, issue, judged.fault, degraded, closed, judged.retry
    )


def is_news(letter: Letter, review: Review) -> bool:
    """A retry that ends in the same hold adds nothing to the ledger."""
    before = letter.judged
    same = before and (before.passed, before.basis, before.rule) == (review.passed, review.basis, review.rule)
    return letter.awaits_review and not (same and review.retry)


def oversees(directory: Directory, member: str) -> bool:
    try:
        _require_overseer(directory, member, "")
    except Error:
        return False
    return True


def check_reader(letter: Letter, directory: Directory, member: str) -> None:
    if member != letter.submitted.by:
        _require_overseer(directory, member, "read another member's message")


def release(letter: Letter, directory: Directory, by: str) -> MessageCleared | None:
    _require_overseer(directory, by, "release a message")
    if letter.state is MessageState.CLEARED:
        return None
    _require_held(letter)
    if letter.judged and letter.judged.basis == "wall":
        raise Error(Code.CREDENTIAL, f"{letter.submitted.id} held a credential, and nobody can release that")
    return letter.cleared(by)


def discard(letter: Letter, directory: Directory, by: str) -> MessageDiscarded | None:
    if directory.member(by).name != letter.submitted.by:
        _require_overseer(directory, by, "discard another member's message")
    if letter.state is MessageState.DISCARDED:
        return None
    _require_held(letter)
    return MessageDiscarded(letter.submitted.id, by)


def _require_held(letter: Letter) -> None:
    if letter.state is not MessageState.HELD:
        raise Error(Code.WRONG_STATE, f"{letter.submitted.id} is not held: it is {letter.state.replace('_', ' ')}")


def _require_overseer(directory: Directory, member: str, to: str) -> None:
    directory.person_in_charge(member, *directory.rulebook.policy.councils, to=to)
