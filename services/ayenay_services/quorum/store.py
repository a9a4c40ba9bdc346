"""Quorum's tables, as a batch reads and writes them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ayenay_services.platform.batch import Batch, columns
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.docket import Arrival, Docket, Want

decode_case = msgspec.json.Decoder(Case).decode
_encode_case = msgspec.json.Encoder().encode


class QuorumStore:
    LOAD = """
    ARRAY(
        SELECT record FROM quorum.proposals WHERE id = ANY($1)
        UNION ALL
        SELECT record FROM quorum.proposals WHERE key = ANY($2)
        UNION ALL
        SELECT record FROM unnest($3::bytea[]) AS wanted,
            LATERAL (SELECT record FROM quorum.proposals WHERE identity = wanted LIMIT 1) AS live
    ),
    ARRAY(SELECT (proposer, count) FROM quorum.undecided WHERE proposer = ANY($4))
    """
    SAVE = """
    counted AS (
        INSERT INTO quorum.undecided SELECT * FROM unnest($1::text[], $2::integer[])
        ON CONFLICT (proposer) DO UPDATE SET count = undecided.count + excluded.count
    ), saved AS (
        INSERT INTO quorum.proposals
        SELECT id, seq, opened_at, proposer, action, council, key, state, execution, due_at, round_seq,
               string_to_array(awaited, ' '), identity, record
        FROM unnest(
            $3::text[], $4::bigint[], $5::timestamptz[], $6::text[], $7::text[], $8::text[], $9::text[],
            $10::text[], $11::text[], $12::timestamptz[], $13::bigint[], $14::text[], $15::bytea[], $16::bytea[]
        ) AS row (id, seq, opened_at, proposer, action, council, key, state, execution, due_at, round_seq, awaited,
                  identity, record)
        ON CONFLICT (id) DO UPDATE SET (state, execution, due_at, round_seq, awaited, identity, record) = (
            excluded.state, excluded.execution, excluded.due_at, excluded.round_seq, excluded.awaited,
            excluded.identity, excluded.record
        )
    )
    """

    def to_load(self, wants: list[Want]) -> Sequence[Any]:
        arrivals = [want for want in wants if isinstance(want, Arrival)]
        return (
            list({want for want in wants if isinstance(want, str)}),
            [arrival.key for arrival in arrivals if arrival.key],
            [arrival.identity for arrival in arrivals if not arrival.key],
            list({arrival.proposer for arrival in arrivals}),
        )

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Docket:
        records, undecided = loaded
        return Docket(batch, map(decode_case, records), dict(undecided))

    def to_save(self, state: Docket) -> Sequence[Any]:
        counts = (change for change in state.undecided_change.items() if change[1])
        return (*columns(counts, 2), *columns(map(_row, state.changed.values()), 14))


def _row(case: Case) -> tuple[Any, ...]:
    proposal, opened, round = case.proposal, case.proposal.opened, case.proposal.open_round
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
        round.seq if round else None,
        " ".join(case.asked()),
        case.identity,
        _encode_case(case),
    )
