"""The table of tokens. It holds their hashes, and never a token."""

from collections.abc import Collection, Sequence
from typing import Any

from ayenay.core import limits
from ayenay.core.directory import Directory
from ayenay.wire.gateway import TokenView
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.database import Connection
from ayenay_services.platform.statements import Piece, columns

_VIEW = "id, member, label, issued_at, expires_at, state"
_KNOWN = f"ARRAY(SELECT ({_VIEW}) FROM gateway.token_states WHERE id = ANY($1) OR member = ANY($2) AND state = 'live')"
_LIST = f"SELECT {_VIEW} FROM gateway.token_states WHERE member = $1 ORDER BY state <> 'live', issued_at DESC LIMIT $2"
_HOLDERS = "SELECT hash, member FROM gateway.token_states WHERE hash = ANY($1) AND state = 'live'"
_ISSUE = """
INSERT INTO gateway.tokens SELECT *, false
FROM unnest($1::text[], $2::bytea[], $3::text[], $4::bytea[], $5::text[], $6::timestamptz[], $7::timestamptz[])
"""
_REVOKE = "UPDATE gateway.tokens SET revoked = true WHERE id = ANY($1)"

# A token's id, and the member who asks.
Want = tuple[str, str]


class Wallet:
    """The tokens as one batch changes them."""

    def __init__(self, batch: Batch, known: dict[str, TokenView]) -> None:
        self.batch = batch
        self.known = known
        self.issued: list[tuple[Any, ...]] = []
        self.revoked: list[str] = []

    def add(self, token: TokenView, digest: bytes, ballot: bytes) -> None:
        self.known[token.id] = token
        self.issued.append((token.id, digest, token.member, ballot, token.label, token.issued_at, token.expires_at))


class TokenStore:
    def to_load(self, wants: list[Want], directory: Directory) -> list[Piece]:
        return [(_KNOWN, columns(wants))]

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Wallet:
        return Wallet(batch, {row[0]: TokenView(*row) for row in loaded[0]})

    def to_save(self, state: Wallet) -> list[Piece]:
        return [(_ISSUE, columns(state.issued)), (_REVOKE, [state.revoked] if state.revoked else ())]


async def tokens_of(db: Connection, member: str) -> list[TokenView]:
    return [TokenView(*row) for row in await db.fetch(_LIST, member, limits.PAGE_ROWS)]


async def holders(db: Connection, hashes: Collection[bytes]) -> dict[bytes, str]:
    """The members of those that are live."""
    return {row["hash"]: row["member"] for row in await db.fetch(_HOLDERS, list(hashes))}
