"""The SQL of this feature. An ordinary decision runs none of it."""

from typing import TYPE_CHECKING, Any

import msgspec

from ayenay.core import limits
from ayenay.core.procedures import audit
from ayenay.core.procedures.proposal import Proposal
from ayenay.wire.degraded import Alert
from ayenay.wire.entries import ProvisionalGranted
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, columns
from ayenay_services.quorum.degraded.rules import waits_for

if TYPE_CHECKING:
    from ayenay_services.quorum.docket import Docket

_ALERTS_SHOWN = 10

UNWATCHED = "ARRAY(SELECT council FROM health.reach WHERE NOT fresh ORDER BY council)"
_BUDGETS = "ARRAY(SELECT (council, proposer, episode, spent) FROM quorum.budgets)"
_OBJECTED = """
ARRAY(
    SELECT wanted FROM (
        SELECT convert_from(record, 'UTF8')::json ->> 'fingerprint' FROM quorum.proposals
        WHERE id = ANY($1) OR key = ANY($2)
        UNION SELECT unnest($3::text[])
    ) AS fingerprints (wanted)
    WHERE EXISTS (SELECT FROM quorum.objections WHERE fingerprint = wanted COLLATE "C")
)
"""
_SAVE_EXCEPTIONS = """
INSERT INTO quorum.exceptions SELECT * FROM unnest(
    $1::text[], $2::text[], $3::boolean[], $4::integer[], $5::bigint[], $6::text[], $7::text[], $8::float8[],
    $9::timestamptz[]
)
ON CONFLICT (id) DO UPDATE SET (audit, open, emergency, claim_seq, waits_for, undo, window_s, ruled_at) = (
    excluded.audit, excluded.open, excluded.emergency, excluded.claim_seq, excluded.waits_for, excluded.undo,
    excluded.window_s, excluded.ruled_at
)
"""
_SAVE_BUDGETS = """
INSERT INTO quorum.budgets SELECT * FROM unnest($1::text[], $2::text[], $3::integer[], $4::integer[])
ON CONFLICT (council, proposer) DO UPDATE SET (episode, spent) = (excluded.episode, excluded.spent)
"""
_SAVE_OBJECTIONS = """
INSERT INTO quorum.objections (seq, fingerprint, digest, id, failed_at)
SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::timestamptz[]) AS new (seq, _, digest)
WHERE EXISTS (SELECT FROM journal.attachments WHERE seq = new.seq AND digest = new.digest COLLATE "C")
ON CONFLICT (seq) DO UPDATE SET failed_at = coalesce(objections.failed_at, excluded.failed_at)
"""
_SAVE_CONDITIONS = """
INSERT INTO quorum.conditions SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[])
ON CONFLICT (name) DO UPDATE SET (seq, record) = (excluded.seq, excluded.record)
"""
_UNSETTLED = """
SELECT record FROM quorum.unsettled JOIN quorum.proposals USING (id) WHERE waits_for <> 'silence'
ORDER BY claim_seq LIMIT $1
"""


def to_load(ids: list[str], keys: list[str], fingerprints: list[str]) -> list[Piece]:
    """The arguments of `Precedents`."""
    return [(_BUDGETS, ()), (_OBJECTED, [ids, keys, fingerprints]), (UNWATCHED, ())]


def to_save(docket: "Docket") -> list[Piece]:
    precedents, changed = docket.precedents, (case.proposal for case in docket.changed.values())
    unusual = (
        each
        for each in changed
        if each.exception
        or each.opened.silent
        or each.opened.rule.window_s
        or len(each.rounds) > 1
        or each.opened.rule.shadow
    )
    conditions = ((name, seq, msgspec.json.encode(event)) for name, (seq, event) in docket.conditions.items())
    return [
        (_SAVE_EXCEPTIONS, columns(map(_exception, unusual))),
        (_SAVE_BUDGETS, columns((*who, grant.episode, grant.spent) for who, grant in precedents.new_grants.items())),
        (_SAVE_OBJECTIONS, columns((seq, *rest) for seq, rest in precedents.new_objections.items())),
        (_SAVE_CONDITIONS, columns(conditions)),
    ]


def _exception(proposal: Proposal) -> tuple[Any, ...]:
    grant = proposal.exception
    return (
        proposal.id,
        audit.result(proposal),
        proposal.is_open,
        grant.episode if isinstance(grant, ProvisionalGranted) and not grant.spent and proposal.claim else None,
        proposal.claim_seq or proposal.seq,
        waits_for(proposal),
        proposal.undo,
        proposal.review.window_s if proposal.review else proposal.opened.rule.window_s,
        proposal.concluded_at,
    )


async def budgets(db: Connection) -> list[tuple[str, str, int, int]]:
    return list(await db.fetchval(f"SELECT {_BUDGETS}"))


async def unsettled(db: Connection) -> list[bytes]:
    return [row[0] for row in await db.fetch(_UNSETTLED, limits.PAGE_ROWS)]


async def undos_on_offer(db: Connection, proposer: str) -> list[str]:
    query = "SELECT id FROM quorum.unsettled WHERE undo = 'offered' AND proposer = $1 ORDER BY claim_seq DESC"
    return [row[0] for row in await db.fetch(query, proposer)]


async def alerts(db: Connection) -> list[Alert]:
    query = "SELECT body FROM journal.entries WHERE kind = 'alert_raised' ORDER BY seq DESC LIMIT $1"
    return [msgspec.json.decode(row[0], type=Alert) for row in await db.fetch(query, _ALERTS_SHOWN)]
