"""The intent service's table, and the intents that one batch works on."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.entries import AlertRaised, IntentEscalated, IntentProposed, IntentSubmitted
from ayenay.wire.errors import Code, Error
from ayenay.wire.intent import Phase
from ayenay.wire.words import Attachment
from ayenay_services.intent.work import Work
from ayenay_services.platform.agenda import LEASE, Agenda
from ayenay_services.platform.batch import Batch, Texts, read_texts
from ayenay_services.platform.database import Connection
from ayenay_services.platform.journal import NOW
from ayenay_services.platform.statements import Piece, columns
from ayenay_services.platform.threads import fold, read_thread

INTENTS = Agenda("intent.intents", "intent", Work)

_SAVE = """
INSERT INTO intent.intents
SELECT id, seq, asker, string_to_array(parties, ' '), string_to_array(waiting, ' '), due_at, record
FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::timestamptz[], $7::bytea[])
    AS row (id, seq, asker, parties, waiting, due_at, record)
ON CONFLICT (id) DO UPDATE SET (parties, waiting, due_at, record)
    = (excluded.parties, excluded.waiting, excluded.due_at, excluded.record)
"""
_ONE = f"SELECT {NOW}, record FROM intent.intents WHERE id = $1"
_TEXTS = "SELECT digest, salt, body FROM journal.attachments WHERE seq = ANY($1) AND digest = ANY($2)"
_WAITING = f"SELECT {NOW}, record FROM intent.intents WHERE due_at IS NOT NULL AND $1 = ANY(waiting) ORDER BY seq"
_MERITS = f"""
SELECT {NOW}, ARRAY(
    SELECT (name, coalesce(score, 0.5) * coalesce(weight, 0.5)) FROM unnest($2::text[]) AS name
    LEFT JOIN trust.scores ON scores.member = name
    LEFT JOIN trust.affinities ON affinities.member = name AND action = $1
)
"""

_encode = msgspec.json.Encoder().encode


class Want(Struct, frozen=True):
    id: str
    # Set when it is to be submitted, since one member may have only so many.
    asker: str | None = None


class Board:
    def __init__(self, batch: Batch, works: list[Work], askers: list[str]) -> None:
        self.batch = batch
        self.works = {work.id: work for work in works}
        self.changed: dict[str, Work] = {}
        # Those whose submitter has something new to see.
        self.news: set[str] = set()
        self.open_by = Counter(askers)

    def work(self, id: str) -> Work:
        if id not in self.works:
            raise Error(Code.NOT_FOUND, f"there is no intent {id[:40]!r}")
        return self.works[id]

    def submit(self, event: IntentSubmitted, texts: Texts, trace: str | None) -> Work:
        entry, _ = self.batch.append(event, texts)
        self.open_by[event.by] += 1
        work = self.works[event.id] = self.changed[event.id] = Work(entry.seq, entry.at, event, trace)
        return work

    def record(self, work: Work, event: Any, texts: Texts | None = None) -> None:
        """None stands for a retry, which changes nothing."""
        if event is not None:
            before = work.phase
            work.apply(self.batch.append(event, texts)[0])
            self.changed[work.id] = work
            if work.phase is not before or isinstance(event, IntentProposed | IntentEscalated):
                self.news.add(work.id)
        if isinstance(event, IntentEscalated):
            what = f"{work.submitted.by}'s {work.submitted.action} needs a person"
            text = f"{what}: {event.why}. See `ayenay intents {work.id[:8]}`."
            self.batch.append(AlertRaised("needs_a_person", work.submitted.council, text))


class IntentStore:
    def to_load(self, wants: list[Want], directory: Directory) -> list[Piece]:
        return INTENTS.to_load((want.id for want in wants), (want.asker for want in wants))

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Board:
        return Board(batch, list(map(INTENTS.decode, loaded[0])), loaded[1])

    def to_save(self, state: Board) -> list[Piece]:
        return [(_SAVE, columns(_row(work, state.batch.now) for work in state.changed.values()))]


def approvers(council: str = "", waiting: bool = False) -> str:
    """The party that stands for a council's approvers, or with no `council` for human admins. It is no one's name."""
    return f"{'awaited' if waiting else 'approvers'}:{council}"


def _row(work: Work, at: datetime) -> tuple[Any, ...]:
    waiting = " ".join(job.member for job in work.in_hand(at))
    by, council = work.submitted.by, work.submitted.council
    parties = [by, approvers(council)]
    if work.phase is Phase.ESCALATED:
        parties += [approvers(council, waiting=True), approvers(waiting=True)]
    due_at = None if work.ended else min(at + LEASE, work.reports_due(at) or at + LEASE)
    return work.id, work.seq, by, " ".join(parties), waiting, due_at, _encode(work)


async def now(db: Connection) -> datetime:
    moment: datetime = await db.fetchval(f"SELECT {NOW}")
    return moment


async def work_now(db: Connection, id: str) -> tuple[Work, datetime]:
    [(moment, record)] = await db.fetch(_ONE, id)
    return INTENTS.decode(record), moment


async def texts_of(db: Connection, work: Work) -> Texts:
    return await read_texts(db, [work.seq, *work.seqs])


async def some_texts(db: Connection, work: Work, *digests: str | None) -> Texts:
    """Results may be large, so a step reads only what it needs."""
    rows = await db.fetch(_TEXTS, [work.seq, *work.seqs], digests)
    return {digest: Attachment(salt, body.decode()) for digest, salt, body in rows}


async def proposal_of(db: Connection, work: Work) -> Proposal:
    return fold(await read_thread(db, work.attempt.proposal), work.attempt.proposal)


async def tasks_for(db: Connection, member: str) -> list[tuple[str, int]]:
    works = [(now, INTENTS.decode(record)) for now, record in await db.fetch(_WAITING, member)]
    return [(work.id, job.number) for now, work in works for job in work.in_hand(now) if job.member == member]


async def merits_now(db: Connection, action: str, names: Collection[str]) -> tuple[dict[str, float], datetime]:
    """Trust, times the recent success at this action."""
    [(moment, merits)] = await db.fetch(_MERITS, action, list(names))
    return dict(merits), moment
