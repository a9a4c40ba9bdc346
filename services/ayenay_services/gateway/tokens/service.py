"""Wires the requests about tokens to their rules."""

from msgspec.structs import replace

from ayenay.wire.gateway import IssueToken, ListTokens, RevokeToken, TokenView
from ayenay.wire.words import Role
from ayenay_services.gateway.tokens import rules, store
from ayenay_services.gateway.tokens.store import TokenStore, Wallet
from ayenay_services.platform import ids
from ayenay_services.platform.redaction import refuse_credential
from ayenay_services.platform.runtime import Runtime


class Tokens:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._journal = runtime.journal(TokenStore())
        runtime.bus.route(IssueToken, self.issue)
        runtime.bus.route(ListTokens, self.list)
        runtime.bus.route(RevokeToken, self.revoke)

    async def issue(self, sender: str, request: IssueToken) -> TokenView:
        """The token hangs on the key that signed for it, so a rotation that overtakes this ends it too."""
        refuse_credential("the label", request.label)
        async with self._runtime.reading(sender) as (_, directory):
            key, id = rules.check_signature(directory, sender, request), rules.id_of(request)

        def step(wallet: Wallet) -> TokenView:
            if event := rules.issue(wallet.known, wallet.batch.now, sender, request):
                wallet.batch.append(event)
                token = TokenView(id, sender, request.label, wallet.batch.now, event.expires_at, "live")
                wallet.add(token, bytes.fromhex(request.hash), key)
            return wallet.known[id]

        return await self._journal.submit((id, sender), step)

    async def revoke(self, sender: str, request: RevokeToken) -> TokenView:
        async with self._runtime.reading(sender) as (db, _):
            id = await ids.find(db, "gateway.tokens", "token", request.id, "id")

        def step(wallet: Wallet) -> TokenView:
            if event := rules.revoke(wallet.batch.directory, sender, wallet.known[id]):
                wallet.batch.append(event)
                wallet.known[id] = replace(wallet.known[id], state="revoked")
                wallet.revoked.append(id)
            return wallet.known[id]

        return await self._journal.submit((id, sender), step)

    async def list(self, sender: str, request: ListTokens) -> list[TokenView]:
        async with self._runtime.reading(sender) as (db, directory):
            if (member := request.member or sender) != sender:
                directory.member_with(sender, Role.ADMIN, Role.AUDITOR, to="list another member's tokens")
            if member not in directory.members:
                directory.member(member)
            return await store.tokens_of(db, member)
