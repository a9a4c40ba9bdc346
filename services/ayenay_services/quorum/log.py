"""Reads a page of the log.

Plans are made once, whatever the values, so a statement holds only the filters in use. It starts from the index of the
one that is likely to be the rarest, and so takes no longer when little matches, or nothing.
"""

from ayenay.core import limits
from ayenay.wire.quorum import ReadLog
from ayenay.wire.words import Audit, Execution, State
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece
from ayenay_services.quorum.queries import LIVE, Page, page

_LIKE = str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": "\\\\"})

# No proposal is older than the one before it, so `since` only cuts the page short.
_PAGE = """
SELECT record FROM quorum.proposals WHERE seq = ANY(ARRAY({} ORDER BY seq DESC LIMIT $1)) AND opened_at >= {}
ORDER BY seq DESC
"""
_ANY = "SELECT seq FROM quorum.proposals WHERE seq < $2 AND {passes}"
# `approved` and `unclaimed` have no index, which every decision would have to write to. But a decision that is both is
# live, and one that is only either is in the index of the other column, under one of its words.
_BY_WORD = "(SELECT seq FROM quorum.proposals WHERE seq < $2 AND {test} AND {{passes}} ORDER BY seq DESC LIMIT $1)"
_UNSPENT = f"""
SELECT seq FROM (SELECT * FROM {LIVE}) AS proposals
WHERE seq < $2 AND state = 'approved' AND execution = 'unclaimed' AND {{passes}}
"""
# It steps through the index from each action to the next, and within those that fit from each proposer and council
# to the next. Of each that fits it takes the newest. BETWEEN keeps the planner from the index on `seq` alone.
_BY_ORIGIN = """
WITH RECURSIVE actions (name) AS (
    SELECT min(action COLLATE "C") FROM quorum.proposals
    UNION ALL
    SELECT (SELECT min(action COLLATE "C") FROM quorum.proposals WHERE action COLLATE "C" > name)
    FROM actions WHERE name IS NOT NULL
), origins (name, who, place) AS (
    SELECT name, ''::text, ''::text FROM actions WHERE name LIKE {action}
    UNION ALL
    SELECT name, proposer, council FROM origins, LATERAL (
        SELECT proposer, council FROM quorum.proposals
        WHERE action COLLATE "C" = name AND (proposer, council, seq) > (who, place, {beyond})
        ORDER BY proposer, council, seq LIMIT 1
    ) AS next
)
SELECT seq FROM origins, LATERAL (
    SELECT seq FROM quorum.proposals
    WHERE (action COLLATE "C", proposer) = (name, who) AND council BETWEEN place AND place AND seq < $2 AND {passes}
    ORDER BY council DESC, seq DESC LIMIT $1
) AS newest
WHERE who = coalesce({proposer}, who) AND place = coalesce({council}, place) AND who <> ''
"""
_BY_DISSENT = """
SELECT seq FROM quorum.dissent AS listed
WHERE seq < $2 AND {flags} AND (SELECT {passes} FROM quorum.proposals WHERE seq = listed.seq)
"""
_BY_DISSENTER = """
WITH RECURSIVE members (name) AS (
    SELECT min(member) FROM quorum.dissenters
    UNION ALL
    SELECT (SELECT min(member) FROM quorum.dissenters WHERE member > name) FROM members WHERE name IS NOT NULL
)
SELECT DISTINCT seq FROM members, LATERAL (
    SELECT seq FROM quorum.dissenters AS listed
    WHERE member = name AND seq < $2 AND (SELECT name = ANY(dissenters) FROM quorum.dissent WHERE seq = listed.seq)
    AND (SELECT {passes} FROM quorum.proposals WHERE seq = listed.seq)
    ORDER BY seq DESC LIMIT $1
) AS newest
WHERE name LIKE {dissenter}
"""
_BEYOND = 2**62
# Any other word is taken to be rarer than an action, a proposer or a council.
_COMMON = (None, State.APPROVED, State.REJECTED, Execution.UNCLAIMED, Execution.SUCCEEDED)


async def read(db: Connection, query: ReadLog) -> Page:
    sql, values = _statement(query, most := min(query.limit, limits.PAGE_ROWS))
    return page(await db.fetch(sql, *values), most)


def _statement(query: ReadLog, most: int) -> Piece:
    values: list[object] = [most, _BEYOND if query.before is None else query.before]

    def bound(value: object) -> str:
        values.append(value)
        return f"${len(values)}"

    def like(glob: str) -> str:
        return bound(glob.translate(_LIKE))

    # These two are words of ours, and a partial index is used only if the planner sees them.
    tests = [f"{name} = '{word}'" for name, word in (("state", query.state), ("execution", query.execution)) if word]
    if query.audit is Audit.PROCEEDED:
        tests.append("NOT EXISTS (SELECT FROM quorum.exceptions WHERE id = proposals.id AND audit <> 'proceeded')")
    elif query.audit:
        tests.append(f"id = ANY(ARRAY(SELECT id FROM quorum.exceptions WHERE audit = {bound(query.audit)}))")
    flags = ["to_revisit"] * query.to_revisit + ["shadow"] * query.shadow
    origin = {"proposer": query.proposer, "council": query.council}
    rare = query.state not in _COMMON or query.execution not in _COMMON
    if flags or query.dissenter or rare:
        tests += [f"{name} = {bound(value)}" for name, value in origin.items() if value]
        tests += [f"action LIKE {like(query.action)}"] if query.action else []
    if flags or query.dissenter:
        if query.dissenter == "*":
            flags.append("dissenters <> '{}'")
            flags += [f"state = '{query.state}'"] if query.state else []
        elif query.dissenter and flags:
            flags.append(f"EXISTS (SELECT FROM unnest(dissenters) AS member WHERE member LIKE {like(query.dissenter)})")
        shape, parts = (
            (_BY_DISSENT, {"flags": " AND ".join(flags)})
            if flags
            else (_BY_DISSENTER, {"dissenter": like(str(query.dissenter))})
        )
    elif not rare and (query.action or any(origin.values())):
        shape, parts = _BY_ORIGIN, {name: bound(value) for name, value in origin.items()}
        parts |= {"action": like(query.action or "*"), "beyond": str(_BEYOND)}
    else:
        shape, parts = _by_standing(query), {}
    seqs = shape.format(passes=" AND ".join(tests) or "true", **parts)
    return _PAGE.format(seqs, bound(query.since) if query.since else "'-infinity'"), values


def _by_standing(query: ReadLog) -> str:
    match query.state, query.execution:
        case State.APPROVED, None:
            tests = [f"execution = '{word}'" for word in Execution if word is not Execution.UNCLAIMED]
        case None, Execution.UNCLAIMED:
            tests = [f"state = '{word}'" for word in State if word is not State.APPROVED]
        case State.APPROVED, Execution.UNCLAIMED:
            tests = []
        case _:
            return _ANY
    return " UNION ALL ".join([*(_BY_WORD.format(test=test) for test in tests), _UNSPENT])
