"""Quorum's tables, as a batch reads and writes them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ayenay.core.directory import Directory
from ayenay.wire.words import Choice
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.statements import Piece, columns, whole_rows
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.degraded import store as degraded
from ayenay_services.quorum.degraded.precedents import Precedents
from ayenay_services.quorum.docket import Arrival, Docket, Want

decode_case = msgspec.json.Decoder(Case).decode
_encode_case = msgspec.json.Encoder().encode

BY_ID = "ARRAY(SELECT record FROM quorum.proposals WHERE id = ANY($1))"
EARLIER = """
ARRAY(
    SELECT record FROM quorum.proposals WHERE key = ANY($1)
    UNION ALL
    SELECT record FROM unnest($2::bytea[]) AS wanted,
        LATERAL (SELECT record FROM quorum.proposals WHERE identity = wanted LIMIT 1) AS live
)
"""
UNDECIDED = "ARRAY(SELECT (proposer, count) FROM quorum.undecided WHERE proposer = ANY($1))"
SILENT = "ARRAY(SELECT (council, silent) FROM health.reach WHERE silent <> '{}')"
_WEIGHTS = "ARRAY(SELECT (member, weight) FROM trust.weights WHERE weight > 0)"
FAILED = """
ARRAY(
    SELECT (wanted, id, failed_at) FROM unnest($1::text[]) AS wanted, LATERAL (
        SELECT id, failed_at FROM quorum.objections WHERE fingerprint = wanted COLLATE "C" AND failed_at IS NOT NULL
        ORDER BY failed_at DESC LIMIT 16
    ) AS latest
)
"""
NOTHING: Piece = ("NULL", ())

_COUNT = """
INSERT INTO quorum.undecided SELECT * FROM unnest($1::text[], $2::integer[])
ON CONFLICT (proposer) DO UPDATE SET count = undecided.count + excluded.count
"""
_INSERT = "INSERT INTO quorum.proposals SELECT * FROM unnest($1::quorum.proposals[])"
_UPDATE = """
UPDATE quorum.proposals SET (state, execution, due_at, round_seq, awaited, identity, record) = (
    row.state, row.execution, row.due_at, row.round_seq, row.awaited, row.identity, row.record
)
FROM unnest($1::quorum.proposals[]) AS row WHERE proposals.id = row.id AND proposals.id = ANY($2)
"""
_DISSENT = """
INSERT INTO quorum.dissent
SELECT seq, string_to_array(dissenters, ' '), to_revisit, shadow, state
FROM unnest($1::bigint[], $2::text[], $3::boolean[], $4::boolean[], $5::text[])
    AS row (seq, dissenters, to_revisit, shadow, state)
ON CONFLICT (seq) DO UPDATE
SET (dissenters, to_revisit, state) = (excluded.dissenters, excluded.to_revisit, excluded.state)
"""
_DISSENTERS = """
INSERT INTO quorum.dissenters
SELECT unnest(string_to_array(dissenters, ' ')), seq FROM unnest($1::bigint[], $2::text[]) AS row (seq, dissenters)
ON CONFLICT DO NOTHING
"""
_WORK = """
INSERT INTO quorum.work SELECT unnest($1::text[]), $2 ON CONFLICT (member) DO UPDATE SET at = excluded.at
"""


class QuorumStore:
    def to_load(self, wants: list[Want], directory: Directory) -> list[Piece]:
        ids = list({want for want in wants if isinstance(want, str)})
        arrivals = [want for want in wants if isinstance(want, Arrival)]
        ids += [arrival.amends for arrival in arrivals if arrival.amends]
        keys = [arrival.key for arrival in arrivals]
        pieces = [(BY_ID, [ids]) if ids else NOTHING, NOTHING, NOTHING, NOTHING, NOTHING]
        if arrivals:
            identities = [arrival.identity for arrival in arrivals if arrival.joins]
            proposers = list({arrival.proposer for arrival in arrivals})
            failed = FAILED, [list({arrival.fingerprint for arrival in arrivals})]
            pieces[1:] = (EARLIER, [keys, identities]), (UNDECIDED, [proposers]), (SILENT, ()), failed
        pieces.insert(0, (_WEIGHTS, ()) if arrivals and directory.rulebook.needs_earned_weights else NOTHING)
        if any(map(directory.degraded, directory.modes)):
            pieces += degraded.to_load(ids, keys, [arrival.fingerprint for arrival in arrivals])
        return pieces

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Docket:
        weights, by_id, earlier, undecided, silent, *precedents = (each or () for each in loaded)
        cases = map(decode_case, (*by_id, *earlier))
        return Docket(batch, cases, dict(undecided), dict(silent), Precedents(*precedents), weights)

    def to_save(self, state: Docket) -> list[Piece]:
        state.records = {id: _encode_case(case) for id, case in state.changed.items()}
        rows = {id: _row(case, state.records[id]) for id, case in state.changed.items()}
        opened = whole_rows(map(rows.pop, state.opened))
        dissent = columns(filter(None, map(_dissent, state.changed.values())))
        return [
            (_INSERT, opened),
            (_UPDATE, [list(rows.values()), list(rows)] if rows else ()),
            (_COUNT, columns(change for change in state.undecided_change.items() if change[1])),
            (_WORK, [list(state.voters), state.batch.now] if state.voters else ()),
            (_DISSENT, dissent),
            (_DISSENTERS, dissent[:2]),
            *degraded.to_save(state),
        ]


def _row(case: Case, record: bytes) -> tuple[Any, ...]:
    proposal, opened = case.proposal, case.proposal.opened
    return (
        opened.id,
        proposal.seq,
        proposal.at,
        opened.proposer,
        opened.action,
        opened.rule.council,
        case.key,
        proposal.state,
        proposal.execution,
        proposal.wake_at,
        proposal.sealed_since,
        list(case.asked()),
        case.identity,
        record,
    )


def _dissent(case: Case) -> tuple[int, str, bool, bool, str] | None:
    proposal, hidden = case.proposal, case.proposal.nameless()
    casts = [each for round in proposal.rounds if round.closed and round not in hidden for each in round.votes.items()]
    dissenters = {name for name, cast in casts if cast.vote is not Choice.APPROVE and not cast.shadow}
    dated = [name for name, cast in casts if cast.review_at is not None]
    shadow = proposal.opened.rule.shadow or bool(proposal.opened.shadows)
    if not (dissenters or dated or shadow):
        return None
    to_revisit = any(name in proposal.review_dates for name in dated)
    return proposal.seq, " ".join(dissenters), to_revisit, shadow, proposal.state
