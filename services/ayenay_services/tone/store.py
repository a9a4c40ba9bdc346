"""The gate's tables, and the messages that one batch works on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from ayenay.core import limits, signing
from ayenay.core.directory import Directory
from ayenay.wire.entries import AlertRaised, MessageCleared, MessageDiscarded, MessageJudged, MessageSubmitted
from ayenay.wire.tone import Message, MessageState
from ayenay_services.platform.batch import Batch, Texts, read_texts
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, columns
from ayenay_services.tone import rules
from ayenay_services.tone.gate import Judgement
from ayenay_services.tone.reviewer import Said
from ayenay_services.tone.rules import Letter

_FIRST_RETRY = timedelta(seconds=1)
# A review that has not ended this long after its budget has lost its replica.
_LEASE_MARGIN_S = 5
_NOTICE_EVERY = timedelta(hours=1)
_RECENT_MESSAGES = 10
_PAGE_ROWS = limits.PAGE_BYTES // limits.TEXT_BYTES

_LOAD = "ARRAY(SELECT record FROM tone.messages WHERE id = ANY($1))"
_SAVE = """
INSERT INTO tone.messages (id, seq, sender, channel, state, unreviewed, due_at, record, trace)
SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::timestamptz[],
                     $7::timestamptz[], $8::bytea[], $9::text[])
ON CONFLICT (id) DO UPDATE SET (state, unreviewed, due_at, record)
    = (excluded.state, excluded.unreviewed, excluded.due_at, excluded.record)
"""
_TAKE_DUE = """
UPDATE tone.messages SET due_at = now() + make_interval(secs => $1) WHERE id IN (
    SELECT id FROM tone.messages WHERE due_at <= now() ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED
) RETURNING record
"""
_PUT_OFF = """
UPDATE tone.messages SET due_at = now() + least(greatest((now() - unreviewed) / 4, '1 s'), '1 min')
WHERE id = $1 AND due_at IS NOT NULL
"""
_PILED_UP = """
SELECT count(*) >= $1 OR min(unreviewed) < now() - make_interval(secs => $2)
FROM (SELECT unreviewed FROM tone.messages WHERE unreviewed IS NOT NULL ORDER BY unreviewed LIMIT $1) AS oldest
"""
_HELD = """
SELECT record FROM tone.messages WHERE state = 'held' AND seq > $1 AND sender = coalesce($2, sender)
ORDER BY seq LIMIT $3
"""
_RECENT = """
SELECT sender, at, attachments.body FROM (
    SELECT id, seq, sender FROM tone.messages WHERE state = 'cleared' AND channel = $1 ORDER BY seq DESC LIMIT $2
) AS latest JOIN journal.attachments USING (seq) JOIN journal.entries USING (seq)
WHERE NOT EXISTS (SELECT FROM notifier.unheard WHERE unheard.id = latest.id) ORDER BY seq
"""

_encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Letter).decode


class Tray:
    def __init__(self, batch: Batch, letters: list[Letter], noticed_at: datetime | None) -> None:
        self.batch = batch
        self.letters = {letter.submitted.id: letter for letter in letters}
        self.changed: dict[str, Letter] = {}
        self.noticed = False
        self._noticed_at = noticed_at

    def submit(self, event: MessageSubmitted, texts: Texts, trace: str | None) -> Letter:
        entry, _ = self.batch.append(event, texts)
        letter = self.letters[event.id] = self.changed[event.id] = Letter(entry.seq, entry.at, event, trace=trace)
        return letter

    def judge(self, letter: Letter, judgement: Judgement) -> None:
        id, review = letter.submitted.id, judgement.review
        [issue], texts = signing.attach(review.issue)
        verdict = review.passed, review.basis, review.rule, review.span, issue, review.fault, review.retry
        letter.judged = MessageJudged(id, *verdict, judgement.model, judgement.tokens)
        letter.judged_seq, letter.state = self.batch.append(letter.judged, texts)[0].seq, MessageState.HELD
        self.changed[id] = letter
        if review.passed:
            self.settle(letter, letter.cleared())

    def settle(self, letter: Letter, event: MessageCleared | MessageDiscarded | None) -> Letter:
        """None stands for a retry, which changes nothing."""
        if event:
            self.batch.append(event)
            self.changed[event.id] = letter
            if isinstance(event, MessageCleared):
                letter.state, letter.settled_by = MessageState.CLEARED, event.released_by
            else:
                letter.state, letter.settled_by = MessageState.DISCARDED, event.by
        return letter

    def give_notice(self) -> None:
        if not self.noticed and (self._noticed_at is None or self.batch.now - self._noticed_at > _NOTICE_EVERY):
            self.batch.append(AlertRaised("needs_a_person", "", rules.PILE_UP))
            self.noticed = True


class ToneStore:
    """A command wants one message, by its id, or none."""

    def to_load(self, wants: list[str | None], directory: Directory) -> list[Piece]:
        return [(_LOAD, [list(filter(None, wants))]), ("(SELECT nullif(at, '-infinity') FROM tone.notice)", ())]

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Tray:
        records, noticed_at = loaded
        return Tray(batch, list(map(decode, records)), noticed_at)

    def to_save(self, state: Tray) -> list[Piece]:
        rows = (_row(letter, state.batch) for letter in state.changed.values())
        return [(_SAVE, columns(rows)), ("UPDATE tone.notice SET at = $1", [state.batch.now] if state.noticed else [])]


def _row(letter: Letter, batch: Batch) -> tuple[Any, ...]:
    sent, held = letter.submitted, letter.state is MessageState.HELD
    wait = _FIRST_RETRY if held else timedelta(seconds=_lease_s(batch.directory))
    unreviewed = letter.at if held and letter.judged and letter.judged.fault else None
    due_at = batch.now + wait if letter.awaits_review else None
    return sent.id, letter.seq, sent.by, sent.channel, letter.state, unreviewed, due_at, _encode(letter), letter.trace


def _lease_s(directory: Directory) -> float:
    return directory.rulebook.policy.tone.budget + _LEASE_MARGIN_S


async def take_due(db: Connection, directory: Directory, most: int) -> list[Letter]:
    """Messages to review again, which no other replica will take for a while."""
    letters = [decode(record) for (record,) in await db.fetch(_TAKE_DUE, _lease_s(directory), most)]
    return sorted(letters, key=lambda letter: letter.seq)


async def put_off(db: Connection, id: str) -> None:
    await db.execute(_PUT_OFF, id)


async def piled_up(db: Connection, count: int, age_s: float) -> bool:
    return bool(await db.fetchval(_PILED_UP, count, age_s))


async def held(db: Connection, after: int, sender: str | None) -> tuple[list[Letter], int | None]:
    letters = [decode(record) for (record,) in await db.fetch(_HELD, after, sender, _PAGE_ROWS)]
    return letters, letters[-1].seq if len(letters) == _PAGE_ROWS else None


async def recent(db: Connection, channel: str) -> list[Said]:
    return [Said(by, at, body.decode()) for by, at, body in await db.fetch(_RECENT, channel, _RECENT_MESSAGES)]


async def views(db: Connection, letters: Sequence[Letter]) -> list[Message]:
    texts = await read_texts(db, filter(None, (seq for each in letters for seq in (each.seq, each.judged_seq))))
    words = {digest: attachment.text for digest, attachment in texts.items()}
    return [view(each, words.get(each.submitted.text), words.get(_issue(each))) for each in letters]


def view(letter: Letter, text: str | None, issue: str | None) -> Message:
    sent, review = letter.submitted, rules.review_of(letter.judged, issue) if letter.judged else None
    if review and not letter.awaits_review:
        review = msgspec.structs.replace(review, retry=False)
    return Message(
        sent.id, letter.at, sent.by, sent.channel, sent.intent, letter.state, text, review, letter.settled_by
    )


def _issue(letter: Letter) -> str:
    return (letter.judged and letter.judged.issue) or ""
