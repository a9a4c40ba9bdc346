"""The consult service's table, and the consultations that one batch works on."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.wire.consult import Advice, Stage
from ayenay.wire.entries import AnyEvent, ConsultationOpened, NodesAsked, SummaCited, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay_services.consult import rules
from ayenay_services.consult.run import Run
from ayenay_services.consult.transcript import Transcript
from ayenay_services.platform.agenda import LEASE, Agenda
from ayenay_services.platform.batch import Batch, Texts, read_texts
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, columns

CONSULTATIONS = Agenda("consult.consultations", "consultation", Run)

_SAVE = """
INSERT INTO consult.consultations
SELECT id, seq, asker, string_to_array(parties, ' '), string_to_array(waiting, ' '), turn, due_at, summa, record
FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::integer[], $7::timestamptz[], $8::text[],
            $9::bytea[]) AS row (id, seq, asker, parties, waiting, turn, due_at, summa, record)
ON CONFLICT (id) DO UPDATE SET (waiting, turn, due_at, summa, record)
    = (excluded.waiting, excluded.turn, excluded.due_at, excluded.summa, excluded.record)
"""
_WAITING = "SELECT id, turn FROM consult.consultations WHERE due_at IS NOT NULL AND $1 = ANY(waiting) ORDER BY seq"
_CITATIONS = "SELECT body FROM journal.entries WHERE topic = $1 AND kind = 'summa_cited'"
_TEXTS = "SELECT body FROM journal.attachments WHERE seq = $1 AND digest = $2"

_encode = msgspec.json.Encoder().encode


class Want(Struct, frozen=True):
    id: str
    # Set when it is to be opened, since one member may have only so many.
    asker: str | None = None


class Table:
    def __init__(self, batch: Batch, runs: list[Run], askers: list[str]) -> None:
        self.batch = batch
        self.runs = {run.id: run for run in runs}
        self.changed: dict[str, Run] = {}
        # Those whose nodes are to be sent a new question.
        self.asked: set[str] = set()
        self.open_by = Counter(askers)

    def run(self, id: str) -> Run:
        """Brought up to the present, so that no rule depends on a timer having fired."""
        if id not in self.runs:
            raise Error(Code.NOT_FOUND, f"there is no consultation {id[:40]!r}")
        return self.record(run := self.runs[id], rules.close(run, self.batch.now))

    def open(self, event: ConsultationOpened, texts: Texts, advice: Advice, trace: str | None) -> Run:
        entry, _ = self.batch.append(event, texts)
        self.open_by[event.by] += 1
        run = self.runs[event.id] = Run(entry.seq, entry.at, event, advice, trace)
        return run

    def record(self, run: Run, event: AnyEvent | None, texts: Texts | None = None) -> Run:
        """None stands for a retry, which changes nothing."""
        if event is not None:
            run.apply(self.batch.append(event, texts)[0])
            self.changed[run.id] = run
        if isinstance(event, NodesAsked):
            self.asked.add(run.id)
            if alert := rules.call_for_people(event, run.opened.by, self.batch.directory):
                self.batch.append(alert)
        return run


class ConsultStore:
    def to_load(self, wants: list[Want], directory: Directory) -> list[Piece]:
        return CONSULTATIONS.to_load((want.id for want in wants), (want.asker for want in wants))

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Table:
        records, askers = loaded
        return Table(batch, list(map(CONSULTATIONS.decode, records)), askers)

    def to_save(self, state: Table) -> list[Piece]:
        return [(_SAVE, columns(_row(run, state.batch) for run in state.changed.values()))]


def _row(run: Run, batch: Batch) -> tuple[Any, ...]:
    turn = run.turn
    due_at = {Stage.ASKING: turn.asked.due_at, Stage.SYNTHESIZING: batch.now + LEASE}.get(run.stage)
    summa = turn.summa.summa if run.ended and turn.summa else None
    names = " ".join(run.parties), " ".join(turn.waiting_on)
    return run.id, run.seq, run.opened.by, *names, turn.asked.turn, due_at, summa, _encode(run)


async def transcript(db: Connection, run: Run) -> Transcript:
    return Transcript(run, await read_texts(db, run.text_seqs()))


async def text(db: Connection, seq: int, digest: str) -> str | None:
    """One attachment, without the context that may lie beside it. None if it was erased."""
    row = await db.fetchrow(_TEXTS, seq, digest)
    return row["body"].decode() if row else None


async def waiting_for(db: Connection, node: str) -> list[tuple[str, int]]:
    return [(id, turn) for id, turn in await db.fetch(_WAITING, node)]


async def is_cited_for(db: Connection, id: str, member: str) -> bool:
    events = [decode_entry(body).event for (body,) in await db.fetch(_CITATIONS, id)]
    return any(isinstance(event, SummaCited) and member in event.readers for event in events)
