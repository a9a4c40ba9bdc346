"""Who may issue and revoke a token. A rule gives no event for a change that has already been made."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from ayenay.core import limits, signing
from ayenay.core.directory import Directory
from ayenay.wire.entries import TokenIssued, TokenRevoked
from ayenay.wire.errors import Code, Error
from ayenay.wire.gateway import IssueToken, TokenView
from ayenay.wire.words import Role

_ID_DIGITS = 20


def id_of(request: IssueToken) -> str:
    return request.hash[:_ID_DIGITS]


def check_signature(directory: Directory, member: str, request: IssueToken) -> bytes:
    """Gives the key that signed. So no token can make another, and no admin can get one to vote as someone else."""
    key = directory.member(member).keys.ballot
    if not signing.is_signed(key, signing.token_statement(request.hash), request.signature):
        raise Error(Code.BAD_SIGNATURE, f"a token of {member}'s must be signed with its own current ballot key")
    return key


def issue(known: Mapping[str, TokenView], now: datetime, member: str, request: IssueToken) -> TokenIssued | None:
    """`known` holds the member's live tokens, and any that has this id."""
    if earlier := known.get(id := id_of(request)):
        if (earlier.member, earlier.label, earlier.state) != (member, request.label, "live"):
            raise Error(Code.CONFLICT, "this token has been issued before; make a new one")
        return None
    if sum(each.member == member and each.state == "live" for each in known.values()) >= limits.LIVE_TOKENS:
        raise Error(Code.TOO_MANY_OPEN, f"{member} is at the limit of {limits.LIVE_TOKENS} live tokens; revoke one")
    return TokenIssued(id, member, now + timedelta(seconds=request.for_s) if request.for_s else None)


def revoke(directory: Directory, by: str, token: TokenView) -> TokenRevoked | None:
    if directory.member(by).name != token.member:
        directory.member_with(by, Role.ADMIN, to="revoke another member's token")
    return None if token.state == "revoked" else TokenRevoked(token.id, token.member, by)
