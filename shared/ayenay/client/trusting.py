"""The client's calls for whom to believe."""

import asyncio
from typing import Literal

from ayenay.client.link import Link
from ayenay.wire.entries import HindsightGiven
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import ShowDecision
from ayenay.wire.trust import GiveHindsight, RebuildTrust, ShowTrust, ShowTrustHistory, Trust, TrustHistory

_LOOK_EVERY_S = 0.2


class Trusting:
    link: Link

    async def trust(self) -> Trust:
        """Each member's score with its interval, its earned weight, and its recent success at each action."""
        return await self.link.call(ShowTrust())

    async def trust_history(self, member: str, *, before: int | None = None) -> TrustHistory:
        """One member's trust, and the latest page of its changes, each with its cause and the score that it left."""
        return await self.link.call(ShowTrustHistory(member, before))

    async def judge(self, id: str, verdict: Literal["good", "bad"], *, note: str | None = None) -> HindsightGiven:
        """As a person in charge, say with hindsight whether a proposal deserved approval, whatever its verdict was."""
        if verdict not in ("good", "bad"):
            raise Error(Code.MALFORMED, f"a proposal is judged good or bad, not {verdict!r}")
        decision = await self.link.call(ShowDecision(id))
        return await self.link.call(GiveHindsight(decision.id, verdict == "good", note))

    async def rebuild_trust(self) -> Trust:
        """As an admin, work all trust out again from the ledger, and wait for that. The old stands until then."""
        trust = await self.link.call(RebuildTrust())
        while trust.rebuilding:
            await asyncio.sleep(_LOOK_EVERY_S)
            trust = await self.trust()
        return trust
