"""Requests to the gateway about bearer tokens for HTTP. None of them, and no reply, holds a token itself."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ayenay.wire.request import Request
from ayenay.wire.words import Digest, Label, Signature

# A token is this, and 64 random hex digits.
TOKEN_PREFIX = "ayenay_pat_"


class TokenView(Struct, frozen=True):
    """A token is `retired` once its member has been revoked or has new keys."""

    id: str
    member: str
    label: str | None
    issued_at: datetime
    expires_at: datetime | None
    state: Literal["live", "revoked", "retired", "expired"]


class IssueToken(Request[TokenView], frozen=True):
    """The member makes the token, and signs its SHA-256 `hash` with its ballot key."""

    verb = "gateway.issue_token"
    hash: Digest
    signature: Signature
    label: Label | None = None
    for_s: Annotated[float, Meta(gt=0, le=10 * 366 * 86_400)] | None = None


class ListTokens(Request[list[TokenView]], frozen=True):
    """The sender's own, or for an admin or auditor another's: a page of them, the live ones first."""

    verb = "gateway.tokens"
    member: Label | None = None


class RevokeToken(Request[TokenView], frozen=True):
    verb = "gateway.revoke_token"
    id: Label
