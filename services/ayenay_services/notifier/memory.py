"""What the signal filter remembers, and what it reads from the ledger."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import astuple

from ayenay.wire.entries import Entry, ModeChanged, ProposalOpened, decode_entry, mode_topic
from ayenay.wire.notifier import Suppression
from ayenay.wire.words import Mode
from ayenay_services.notifier import rules
from ayenay_services.notifier.rules import Message, Past, Review, Turn
from ayenay_services.notifier.store import Content
from ayenay_services.platform.database import Connection

_MODES = """
SELECT DISTINCT ON (topic) body FROM journal.entries WHERE topic = ANY($1) AND seq < $2 ORDER BY topic, seq DESC
"""
# Words that never arrived may be said again.
_SAID_AT = """
SELECT at FROM notifier.fingerprints WHERE channel = $1 AND fingerprint = $2
AND NOT EXISTS (SELECT FROM notifier.outbox WHERE state = 'dead' AND text_seq = seq)
"""
_TURNS = "SELECT agent, at FROM notifier.turns WHERE channel = $1 ORDER BY seq DESC LIMIT $2"
_RATIONS = """
SELECT council, max(at) FROM notifier.turns, unnest(rationed) AS council
WHERE channel = $1 AND rationed <> '{}' GROUP BY 1
"""
_NOTE_WORDS = """
INSERT INTO notifier.fingerprints VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (channel, fingerprint) DO UPDATE SET (at, seq, digest) = ($3, $4, $5)
"""
_SWAP_MODE_ALERT = """
WITH before AS (SELECT mode_alert FROM notifier.councils WHERE council = $1)
INSERT INTO notifier.councils VALUES ($1, $2) ON CONFLICT (council) DO UPDATE SET mode_alert = $2
RETURNING (SELECT mode_alert FROM before)
"""
_NOTE_REVIEW = """
INSERT INTO notifier.reviews VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (id) DO UPDATE SET (result, seq, at) = ($4, $5, $6)
"""
_REVIEWS = """
SELECT council, summarised_at, id, action, result, seq, at
FROM notifier.reviews LEFT JOIN notifier.councils USING (council) ORDER BY seq
"""
_NOTE_SUMMARY = """
WITH told AS (DELETE FROM notifier.reviews WHERE council = $1 AND result IS NOT NULL)
INSERT INTO notifier.councils VALUES ($1, NULL, $2) ON CONFLICT (council) DO UPDATE SET summarised_at = $2
"""
_FORGET = """
WITH words AS (DELETE FROM notifier.fingerprints WHERE at <= now() - $1::interval),
     turns AS (DELETE FROM notifier.turns WHERE at <= now() - $2::interval)
DELETE FROM notifier.suppressions WHERE at <= now() - interval '30 days'
"""


async def take_turn(db: Connection) -> datetime:
    """One transaction at a time writes these tables. Gives the database's time."""
    await db.execute("LOCK notifier.councils IN EXCLUSIVE MODE")
    now: datetime = await db.fetchval("SELECT clock_timestamp()")
    return now


async def degraded_before(db: Connection, councils: Iterable[str], seq: int) -> tuple[str, ...]:
    """As it was at that entry, however far behind the notifier is."""
    modes = [decode_entry(body).event for (body,) in await db.fetch(_MODES, list(map(mode_topic, councils)), seq)]
    return tuple(each.council for each in modes if isinstance(each, ModeChanged) and each.mode is Mode.DEGRADED)


async def past(db: Connection, channel: str, message: Message) -> Past:
    return Past(
        await db.fetchval(_SAID_AT, channel, message.fingerprint),
        [Turn(*row) for row in await db.fetch(_TURNS, channel, rules.LOOP_TURNS)],
        {row[0]: row[1] for row in await db.fetch(_RATIONS, channel)} if message.rationed else {},
    )


async def note_message(db: Connection, channel: str, entry: Entry, message: Message, sent: Content | None) -> None:
    turn = channel, entry.seq, entry.at, message.agent, message.rationed if sent else ()
    await db.execute("INSERT INTO notifier.turns VALUES ($1, $2, $3, $4, $5)", *turn)
    if sent:
        await db.execute(_NOTE_WORDS, channel, message.fingerprint, entry.at, sent.text_seq, sent.text_digest)


async def note_suppression(db: Connection, suppression: Suppression) -> None:
    await db.execute("INSERT INTO notifier.suppressions VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", *astuple(suppression))


async def swap_mode_alert(db: Connection, council: str, alert: str) -> str | None:
    before: str | None = await db.fetchval(_SWAP_MODE_ALERT, council, alert)
    return before


async def note_review(db: Connection, entry: Entry, id: str, result: str | None) -> None:
    query = "SELECT body FROM journal.entries WHERE topic = $1 AND kind = $2"
    for (body,) in await db.fetch(query, id, ProposalOpened.kind_name()):
        if isinstance(opened := decode_entry(body).event, ProposalOpened):
            await db.execute(_NOTE_REVIEW, id, opened.rule.council, opened.action, result, entry.seq, entry.at)


async def reviews(db: Connection) -> dict[tuple[str, datetime | None], list[Review]]:
    """By council and the time of its last summary."""
    batches: dict[tuple[str, datetime | None], list[Review]] = {}
    for council, summarised_at, *review in await db.fetch(_REVIEWS):
        batches.setdefault((council, summarised_at), []).append(Review(*review))
    return batches


async def note_summary(db: Connection, council: str, now: datetime) -> None:
    await db.execute(_NOTE_SUMMARY, council, now)


async def sweep(db: Connection) -> None:
    await db.execute(_FORGET, rules.REPEAT_WINDOW, rules.RATION)
