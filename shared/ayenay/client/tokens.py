"""The client's calls for bearer tokens, with which a member uses the HTTP API."""

import secrets

from ayenay.client.link import Link
from ayenay.core import signing
from ayenay.wire.gateway import TOKEN_PREFIX, IssueToken, ListTokens, RevokeToken, TokenView


class TokenKeeping:
    link: Link

    async def create_token(self, *, label: str | None = None, seconds: float | None = None) -> tuple[str, TokenView]:
        """A new token for this member, and its record. Only its hash is sent, so nobody can show it again."""
        token = TOKEN_PREFIX + secrets.token_hex(32)
        digest = signing.token_hash(token.encode()).hex()
        signature = self.link.credentials.ballot_key.sign(signing.token_statement(digest)).signature
        return token, await self.link.call(IssueToken(digest, signature, label, seconds))

    async def tokens(self, member: str | None = None) -> list[TokenView]:
        """This member's tokens, or for an admin or auditor another's."""
        return await self.link.call(ListTokens(member))

    async def revoke_token(self, id: str) -> TokenView:
        """End a token of this member's, or as an admin anyone's."""
        return await self.link.call(RevokeToken(id))
