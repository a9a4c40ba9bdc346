"""Quorum's metrics. Each query walks a partial index that holds only what is open."""

from collections import defaultdict
from typing import get_args

from ayenay.core.directory import Directory
from ayenay.core.procedures.states import UNDECIDED
from ayenay.wire.entries import GlassBroken, ProvisionalGranted, VerdictReached
from ayenay.wire.words import Basis, State
from ayenay_services.platform.database import Connection
from ayenay_services.platform.metrics import Gauge, Metrics, Reading
from ayenay_services.quorum.degraded.rules import WaitsFor
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.queries import LIVE

_LIVE = f"""
SELECT council, CASE WHEN execution = 'unknown' THEN execution ELSE state END, count(*),
       greatest(extract(epoch FROM now() - min(opened_at)), 0)::float8
FROM {LIVE} GROUP BY 1, 2
"""
# As a plain join, a plan that was made while the tables were empty could walk every proposal.
_UNSETTLED = """
SELECT council, waits_for, count(*),
       count(*) FILTER (WHERE convert_from(record, 'UTF8')::json #>> '{proposal,ratification}' = 'overdue')
FROM quorum.exceptions, LATERAL (SELECT council, record FROM quorum.proposals WHERE id = exceptions.id LIMIT 1) AS own
WHERE open AND waits_for <> 'silence' GROUP BY 1, 2
"""
# A counter that first appears at 1 shows no increase, so those that are watched start at 0.
_WATCHED = (
    (State.APPROVED, Basis.VOTES),
    (State.REJECTED, Basis.VOTES),
    (State.EXPIRED, Basis.DEADLINE),
    (State.PROVISIONAL, Basis.PROVISIONAL),
    (State.PROVISIONAL, Basis.BREAK_GLASS),
)


async def read(metrics: Metrics, db: Connection, directory: Directory) -> list[Reading]:
    live = {(council, state): (count, age_s) for council, state, count, age_s in await db.fetch(_LIVE)}
    unsettled, overdue = {}, defaultdict[str, int](int)
    for council, waits_for, count, late in await db.fetch(_UNSETTLED):
        unsettled[council, waits_for] = count
        overdue[council] += late
    readings: list[Reading] = []
    # Work may outlive its council's place in the policy.
    for council in {*directory.rulebook.policy.councils, *overdue, *(council for council, _ in live)}:
        of = {"council": council}
        readings += [(Gauge.UNKNOWN, live.get((council, "unknown"), (0, 0))[0], of)]
        readings += [(Gauge.OVERDUE, overdue[council], of)]
        for state in UNDECIDED:
            (count, age_s), labels = live.get((council, state), (0, 0)), of | {"state": state.value}
            readings += [(Gauge.UNDECIDED, count, labels), (Gauge.OLDEST, age_s, labels)]
        for what in set(get_args(WaitsFor)) - {"silence"}:
            readings += [(Gauge.UNSETTLED, unsettled.get((council, what), 0), of | {"waits_for": what})]
        for state, basis in _WATCHED:
            metrics.verdicts.add(0, _labels(council, state, basis))
    return readings


def count_verdicts(metrics: Metrics, docket: Docket) -> None:
    """Only what the event feed tells every member anyway."""
    for entry, _ in docket.batch.entries:
        match event := entry.event:
            case VerdictReached():
                state, basis = event.state, event.basis
            case ProvisionalGranted():
                state, basis = State.PROVISIONAL, Basis.PROVISIONAL
            case GlassBroken():
                state, basis = State.PROVISIONAL, Basis.BREAK_GLASS
            case _:
                continue
        proposal = docket.changed[event.id].proposal
        council = proposal.opened.rule.council
        metrics.verdicts.add(1, _labels(council, state, basis))
        metrics.decisions.record((entry.at - proposal.at).total_seconds(), {"council": council, "basis": basis.value})


def _labels(council: str, state: State, basis: Basis) -> dict[str, str]:
    return {"council": council, "state": state.value, "basis": basis.value}
