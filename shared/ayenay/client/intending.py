"""The client's calls for having an action performed by another member."""

import math
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from ayenay.client import tracing
from ayenay.client.ballots import Ballot, Vote
from ayenay.client.link import Link
from ayenay.client.paging import read_pages
from ayenay.client.serving import watch
from ayenay.core import limits, values
from ayenay.wire import intent
from ayenay.wire.errors import Error
from ayenay.wire.intent import Intent, Phase, Ruling
from ayenay.wire.quorum import ShowBallot

_PROPOSING_S = 30.0


class Intending:
    link: Link

    async def intent(
        self,
        action: str,
        args: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        rationale: str | None = None,
        timeout: float = intent.TIMEOUT_S,
        wait: float = math.inf,
        progress: Callable[[Intent], object] | None = None,
    ) -> Intent:
        """Have the pool perform an action, and wait until that has ended or needs a person.

        The same `key` finds the same intent again. Each member has `timeout` seconds for its task.
        `progress` is given the intent as it stands, whenever there is news and every few seconds.
        """
        limits.check_text("the rationale", rationale)
        key = secrets.token_hex(16) if key is None else key
        request = intent.Submit(key, action, values.dump("args", {} if args is None else args), rationale, timeout)
        approved: set[str] = set()
        with tracing.span("intent", "CLIENT", attributes={"ayenay.action": action}):
            seen = await self.link.call(request)

            async def look() -> Intent:
                now = await self.link.call(intent.ShowIntent(seen.id))
                if now.state is Phase.VOTING and not now.modified and not approved.issuperset(now.proposals[-1:]):
                    approved.add(now.proposals[-1])
                    await self._approve_own(now.proposals[-1])
                if progress:
                    progress(now)
                return now

            def proposed(now: Intent) -> bool:
                return now.at_rest or bool(now.proposals)

            seen = await watch(self.link, intent.NEWS_TOPIC, seen.id, look, lambda now: now.at_rest, wait)
            # However short the wait, the submitter's own vote must be cast, and it must learn what to vote on.
            return (
                seen
                if proposed(seen)
                else await watch(self.link, intent.NEWS_TOPIC, seen.id, look, proposed, _PROPOSING_S)
            )

    async def _approve_own(self, proposal: str) -> None:
        """A submitter that sits on the council approves by submitting. Any other has no ballot."""
        try:
            await Ballot.read(await self.link.call(ShowBallot(proposal))).cast(self.link, Vote("approve"))
        except Error as error:
            if error.passing:
                raise

    async def show_intent(self, id: str, *, wait: float = 0) -> Intent:
        request = intent.ShowIntent(id)
        return await watch(
            self.link, intent.NEWS_TOPIC, id, lambda: self.link.call(request), lambda now: now.at_rest, wait
        )

    async def intents(self, *, limit: int = 20, waiting: bool = False, timeout: float | None = None) -> list[Intent]:
        """The newest that this member may see, or with `waiting`, those that wait for it to settle them."""
        return await read_pages(
            self.link, lambda before: intent.ListIntents(before, waiting), lambda page: page.intents, limit, timeout
        )

    async def settle_intent(self, id: str, ruling: Ruling, *, result: int | None = None) -> Intent:
        """As a human admin or an approver: `approve` one result, `reject` them all, or `retry` as a new proposal."""
        proposals = (await self.show_intent(id)).proposals
        return await self.link.call(intent.Settle(id, ruling, result, proposals[-1] if proposals else None))
