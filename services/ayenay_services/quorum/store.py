"""Quorum's tables, as a batch reads and writes them: one statement for each direction."""

from typing import Any

import msgspec

from ayenay_services.platform.database import Connection
from ayenay_services.platform.journal import Batch, columns
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.docket import Arrival, Docket, Want

decode_case = msgspec.json.Decoder(Case).decode
_encode_case = msgspec.json.Encoder().encode

_LOAD = """
SELECT record, NULL AS proposer, NULL::integer AS count FROM quorum.proposals WHERE id = ANY($1)
UNION ALL
SELECT record, NULL, NULL FROM quorum.proposals WHERE key = ANY($2)
UNION ALL
SELECT record, NULL, NULL FROM unnest($3::bytea[]) AS wanted,
    LATERAL (SELECT record FROM quorum.proposals WHERE identity = wanted LIMIT 1) AS live
UNION ALL
SELECT NULL, proposer, count FROM quorum.undecided WHERE proposer = ANY($4)
"""
_SAVE = """
WITH counted AS (
    INSERT INTO quorum.undecided SELECT * FROM unnest($1::text[], $2::integer[])
    ON CONFLICT (proposer) DO UPDATE SET count = undecided.count + excluded.count
)
INSERT INTO quorum.proposals
SELECT id, seq, opened_at, proposer, action, council, key, state, execution, due_at, voting,
       string_to_array(awaited, ' '), identity, record
FROM unnest(
    $3::text[], $4::bigint[], $5::timestamptz[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[],
    $11::text[], $12::timestamptz[], $13::boolean[], $14::text[], $15::bytea[], $16::bytea[]
) AS row (id, seq, opened_at, proposer, action, council, key, state, execution, due_at, voting, awaited,
          identity, record)
ON CONFLICT (id) DO UPDATE SET (state, execution, due_at, voting, awaited, identity, record) = (
    excluded.state, excluded.execution, excluded.due_at, excluded.voting, excluded.awaited, excluded.identity,
    excluded.record
)
"""


class QuorumStore:
    async def load(self, db: Connection, batch: Batch, wants: list[Want]) -> Docket:
        arrivals = [want for want in wants if isinstance(want, Arrival)]
        rows = await db.fetch(
            _LOAD,
            list({want for want in wants if isinstance(want, str)}),
            [arrival.key for arrival in arrivals if arrival.key],
            [arrival.identity for arrival in arrivals if not arrival.key],
            list({arrival.proposer for arrival in arrivals}),
        )
        undecided = {proposer: count for record, proposer, count in rows if record is None}
        return Docket(batch, [decode_case(row[0]) for row in rows if row[0] is not None], undecided)

    async def save(self, db: Connection, state: Docket) -> None:
        if state.changed:
            counts = (change for change in state.undecided_change.items() if change[1])
            await db.execute(_SAVE, *columns(counts, 2), *columns(map(_row, state.changed.values()), 14))


def _row(case: Case) -> tuple[Any, ...]:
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
        proposal.due_at,
        proposal.open_round is not None,
        " ".join(case.asked()),
        case.identity,
        _encode_case(case),
    )
