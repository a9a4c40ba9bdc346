"""The signal filter, as a row of stages; when a summary is due; and what follows a failed delivery."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.wire.words import MessageKind

REPEAT_WINDOW = timedelta(hours=1)
RATION = timedelta(hours=4)
BATCH = timedelta(hours=24)
MODE_ALERTS = ("activation", "restoration")

_LOOP_PAUSE = timedelta(minutes=1)
_LOOP_ROUNDS = 3
_LOOP_SIZES = (2, 3, 4)
LOOP_TURNS = _LOOP_ROUNDS * max(_LOOP_SIZES)

_LONGEST_ACKNOWLEDGEMENT = 80
# "Yes", "no" and "done" are left out, since each tells the reader something.
_ACKNOWLEDGEMENT = re.compile(
    r"(?:(?:ok|okay|k|ack|acknowledged|noted|roger(?: that)?|copy(?: that)?|got it|understood|will do|on it|sure"
    r"|sounds good|agreed|thanks|thank you|thx|no problem|you re welcome|(?:still )?standing by|on standby"
    r"|awaiting (?:further )?instructions|nothing to report|no updates?|\+1|👍|👌|🙏|🫡) )+"
)
_WORD = re.compile(r"\+1\b|\w+|[^\w\s.,!;:'\u2019…\u2013—\ufe0f\U0001f3fb-\U0001f3ff-]")

_NAMED_IN_A_SUMMARY = 10

_MOST_FAILURES = 20
_LONGEST_BACKOFF_S = 300.0
_LONGEST_PAUSE_S = 3600.0
_LONGEST_THROTTLING = timedelta(hours=24)


class Message(Struct, frozen=True):
    """`degraded` names those of the sender's councils that were degraded when it was cleared."""

    sender: str
    kind: MessageKind
    text: str
    from_an_agent: bool = True
    released: bool = False
    degraded: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> bytes:
        """Two members that need a person in the same words are two needs."""
        words = " ".join(unicodedata.normalize("NFC", self.text).casefold().split())
        whose = self.sender if self.kind is MessageKind.NEEDS_A_PERSON else ""
        return hashlib.sha256(f"{whose}\n{words}".encode()).digest()

    @property
    def agent(self) -> str | None:
        """None where a person takes part, which ends any loop."""
        return self.sender if self.from_an_agent and self.kind is not MessageKind.REPLY else None

    @property
    def rationed(self) -> tuple[str, ...]:
        """The councils whose one announcement it uses up, if it goes out."""
        return self.degraded if self.kind is MessageKind.ANNOUNCEMENT and not self.released else ()


class Turn(Struct, frozen=True):
    agent: str | None
    at: datetime


class Past(Struct, frozen=True):
    """Of one channel: when these words last went out, the latest turns first, and each council's last ration."""

    said_at: datetime | None = None
    turns: Sequence[Turn] = ()
    rationed_at: Mapping[str, datetime] = {}


class Reason(Struct, frozen=True):
    rule: str
    why: str


def _degraded(message: Message, _past: Past, _now: datetime) -> Reason | None:
    if message.degraded and message.kind in (MessageKind.ROUTINE, MessageKind.PROVISIONAL):
        return Reason("degraded", f"council {message.degraded[0]} is degraded, which blocks {message.kind} messages")
    return None


def _acknowledgement(message: Message, _past: Past, _now: datetime) -> Reason | None:
    if len(message.text) > _LONGEST_ACKNOWLEDGEMENT:
        return None
    words = "".join(f"{word} " for word in _WORD.findall(message.text.casefold()))
    return Reason("acknowledgement", "it only acknowledges") if _ACKNOWLEDGEMENT.fullmatch(words) else None


def _repeat(_message: Message, past: Past, now: datetime) -> Reason | None:
    if past.said_at and now - past.said_at < REPEAT_WINDOW:
        return Reason("repeat", f"the channel was told the same at {past.said_at:%H:%M:%S} UTC")
    return None


def _loop(message: Message, past: Past, now: datetime) -> Reason | None:
    """Suppressed turns count too, so that a loop stays cut for as long as it runs."""
    for size in _LOOP_SIZES:
        turns = [Turn(message.agent, now), *past.turns[: size * _LOOP_ROUNDS]]
        agents = [turn.agent for turn in turns]
        ring = set(filter(None, agents[:size]))
        in_rotation = len(ring) == size and agents == agents[:size] * _LOOP_ROUNDS + agents[:1]
        if in_rotation and all(later.at - earlier.at < _LOOP_PAUSE for later, earlier in pairwise(turns)):
            return Reason("loop", f"{', '.join(sorted(ring))} keep answering each other")
    return None


def _ration(message: Message, past: Past, now: datetime) -> Reason | None:
    for council in message.rationed:
        if (last := past.rationed_at.get(council)) and now - last < RATION:
            return Reason("rationed", f"council {council} is degraded, and had its announcement at {last:%H:%M} UTC")
    return None


Stage = Callable[[Message, Past, datetime], Reason | None]

_EVERY_STAGE = (_degraded, _acknowledgement, _repeat, _loop, _ration)
_STAGES: dict[MessageKind, tuple[Stage, ...]] = {
    MessageKind.REPLY: (),
    MessageKind.EMERGENCY: (),
    MessageKind.NEEDS_A_PERSON: (_repeat,),
    MessageKind.ANNOUNCEMENT: _EVERY_STAGE,
    MessageKind.ROUTINE: _EVERY_STAGE,
    MessageKind.PROVISIONAL: _EVERY_STAGE,
}


def suppression(message: Message, past: Past, now: datetime) -> Reason | None:
    """Why a message stays in, if it does. What a person has released goes out."""
    stages = () if message.released else _STAGES[message.kind]
    return next(filter(None, (stage(message, past, now) for stage in stages)), None)


def second_alert(alert: str, last_mode_alert: str | None) -> Reason | None:
    return Reason("once", f"the {alert} has been announced") if alert == last_mode_alert else None


def councils_of(sender: str, directory: Directory) -> tuple[str, ...]:
    member = directory.members.get(sender)
    return member.councils if member and member.councils else (directory.rulebook.policy.default_council,)


class Review(Struct, frozen=True):
    """With no result, it is still before its council."""

    id: str
    action: str
    result: str | None
    seq: int
    at: datetime


def summary(council: str, reviews: Sequence[Review], last_at: datetime | None, now: datetime) -> str | None:
    """A batch ends when its last review does, or a day after its first. Summaries are at least a day apart."""
    ended = [review for review in reviews if review.result]
    still_open = len(reviews) - len(ended)
    if not ended or (last_at and now - last_at < BATCH):
        return None
    if still_open and now - min(review.at for review in ended) < BATCH:
        return None
    lines = [f"Council {council} has reviewed what went ahead without its votes."]
    for result in sorted({str(review.result) for review in ended}):
        names = [f"{review.action} ({review.id[:8]})" for review in ended if review.result == result]
        more = f" and {len(names) - _NAMED_IN_A_SUMMARY} more" * (len(names) > _NAMED_IN_A_SUMMARY)
        lines.append(f"{result.capitalize()}: {', '.join(names[:_NAMED_IN_A_SUMMARY])}{more}.")
    return "\n".join(lines + [f"Still open: {still_open}."] * bool(still_open))


class Failure(Struct, frozen=True):
    """`why` is in our own words: a library's or a server's may quote the URL."""

    why: str
    final: bool = False
    throttled: bool = False
    retry_after_s: float = 0


def count(failure: Failure, before: int) -> int:
    """Throttling lengthens the wait, but leaves a letter half of its tries."""
    return before if failure.throttled and before >= _MOST_FAILURES // 2 else before + 1


def retry_in_s(failure: Failure, failures: int, age: timedelta) -> float | None:
    """The wait after this many failures in a row, or None for a dead letter."""
    if failure.final or (age >= _LONGEST_THROTTLING if failure.throttled else failures >= _MOST_FAILURES):
        return None
    backoff_s = min(2.0 ** (min(failures, _MOST_FAILURES) - 1), _LONGEST_BACKOFF_S)
    return max(backoff_s, min(failure.retry_after_s, _LONGEST_PAUSE_S))
