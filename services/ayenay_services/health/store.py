"""The health service's tables."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec

from ayenay.core.directory import Directory
from ayenay.wire.entries import AlertRaised, ModeChanged, UnityAudited
from ayenay_services.health.rules import LastAudit, Situation
from ayenay_services.health.watch import Watch
from ayenay_services.platform import statements
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, columns

_encode = msgspec.json.Encoder().encode
_decode_watch = msgspec.json.Decoder(Watch).decode

_WATCHES = "ARRAY(SELECT (council, record) FROM health.watches WHERE council = ANY($1))"
_AUDITS = "ARRAY(SELECT (council, record) FROM health.audits WHERE council = ANY($1))"
_WORK = "ARRAY(SELECT (member, at) FROM quorum.last_work WHERE member = ANY($1))"
_EMERGENCIES = "ARRAY(SELECT (council, episode, id, action) FROM quorum.emergencies WHERE council = ANY($1))"
_AWAITING = "ARRAY(SELECT council FROM quorum.unsettled WHERE waits_for IN ('restoration', 'council'))"

_LOCK_WATCH = """
INSERT INTO health.watches VALUES ($1) ON CONFLICT (council) DO UPDATE SET council = excluded.council
RETURNING record, clock_timestamp()
"""
_SAVE_WATCH = "UPDATE health.watches SET (fresh_until, quorum, silent, record) = ($2, $3, $4, $5) WHERE council = $1"
_SAVE_MODES = """
INSERT INTO health.modes SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[])
ON CONFLICT (council) DO UPDATE SET (seq, record) = (excluded.seq, excluded.record)
"""
_SAVE_AUDITS = """
INSERT INTO health.audits SELECT * FROM unnest($1::text[], $2::bytea[])
ON CONFLICT (council) DO UPDATE SET record = excluded.record
"""


class Board:
    """Some councils' health, at one moment."""

    def __init__(self, directory: Directory, now: datetime, loaded: Sequence[Any]) -> None:
        watches, audits, work = loaded
        self.directory = directory
        self._now = now
        self._watches = {council: _decode_watch(record) for council, record in watches}
        self._work = dict(work)
        self.audits = {council: msgspec.json.decode(record, type=LastAudit) for council, record in audits}

    def situation(self, council: str) -> Situation:
        watch, last_audit = self._watches.get(council) or Watch(), self.audits.get(council) or LastAudit()
        return Situation(council, self.directory, watch, self._work, last_audit, self._now)


class Session(Board):
    """A board that one batch changes."""

    def __init__(self, batch: Batch, loaded: Sequence[Any]) -> None:
        *common, self._emergencies, self._awaiting = loaded
        super().__init__(batch.directory, batch.now, common)
        self._batch = batch
        self.modes: dict[str, tuple[int, ModeChanged]] = {}
        self.audited: set[str] = set()

    def emergencies(self, mode: ModeChanged) -> list[tuple[str, str]]:
        return [(id, action) for *which, id, action in self._emergencies if which == [mode.council, mode.episode]]

    def awaiting(self, council: str) -> int:
        return int(self._awaiting.count(council))

    def change_mode(self, event: ModeChanged, alert: AlertRaised | None) -> None:
        self.modes[event.council] = self._batch.append(event)[0].seq, event
        self.directory = self.directory.after(event)
        if alert:
            self._batch.append(alert)

    def record_audit(self, event: UnityAudited) -> None:
        self._batch.append(event)
        agents = self.situation(event.council).watch.agents
        self.audits[event.council] = LastAudit(self._now, {name: streak.config for name, streak in agents.items()})
        self.audited.add(event.council)


class HealthStore:
    """A command wants a council."""

    def to_load(self, wants: list[str], directory: Directory) -> list[Piece]:
        return [*_board(wants, directory), (_EMERGENCIES, [wants]), (_AWAITING, ())]

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Session:
        return Session(batch, loaded)

    def to_save(self, state: Session) -> list[Piece]:
        return [
            (_SAVE_MODES, columns((council, seq, _encode(event)) for council, (seq, event) in state.modes.items())),
            (_SAVE_AUDITS, columns((council, _encode(state.audits[council])) for council in state.audited)),
        ]


async def read_board(db: Connection, directory: Directory, councils: list[str]) -> Board:
    sql, values = statements.select([("clock_timestamp()", ()), *_board(councils, directory)])
    [(now, *loaded)] = await db.fetch(sql, *values)
    return Board(directory, now, loaded)


async def lock_watch(db: Connection, council: str) -> tuple[Watch, datetime]:
    """Inside a transaction, so that probers add their rounds one after the other."""
    [(record, now)] = await db.fetch(_LOCK_WATCH, council)
    return _decode_watch(record), now


async def save_watch(db: Connection, council: str, watch: Watch) -> None:
    quorum = watch.quorum_since is not None
    await db.execute(_SAVE_WATCH, council, watch.fresh_until, quorum, sorted(watch.faults()), _encode(watch))


def _board(councils: list[str], directory: Directory) -> list[Piece]:
    members = [name for council in councils for name in directory.council(council).members]
    return [(_WATCHES, [councils]), (_AUDITS, [councils]), (_WORK, [members])]
