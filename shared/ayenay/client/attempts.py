"""One attempt to run an action: its claim, and the report of how it ended."""

import asyncio
import os
from typing import Literal

from ayenay.client.broker import log
from ayenay.client.client import Client
from ayenay.client.granting import require_grant
from ayenay.client.home import Creds, locate
from ayenay.client.link import Link
from ayenay.client.proposing import Args
from ayenay.wire.errors import Error
from ayenay.wire.quorum import Decision

Outcome = Literal["succeeded", "failed", "unknown"]

# Guards share one connection for each member. Only the background thread touches this.
_clients: dict[tuple[int, str, str], asyncio.Task[Client]] = {}


class Attempt:
    """It keeps its claim. That is no return value, which a caller cancelled just then would never get."""

    def __init__(self) -> None:
        self._held: tuple[Client, str] | None = None

    async def claim(self, client: Client, decision: Decision, args: Args) -> None:
        require_grant(decision)
        await client.claim(decision.id, args)
        self._held = client, decision.id

    async def report(self, outcome: Outcome, detail: str | None = None) -> None:
        """Never raises: the caller must get the action's own result, or it might run it again."""
        if self._held is None:
            return
        (client, id), self._held = self._held, None
        try:
            await (client.abandon(id) if outcome == "unknown" else client.outcome(id, outcome, detail=detail))
        except Error as error:
            log.error("could not report the outcome of %s, which will show as unknown: %s", id, error)


def ending(failure: BaseException | None) -> tuple[Outcome, str | None]:
    """An exception's message is left out, since it might quote a secret."""
    return ("succeeded", None) if failure is None else ("failed", f"raised {type(failure).__name__}")


async def shared_client(url: str | None, creds: Creds | None, member: str | None) -> Client:
    """For work that runs on the background thread."""
    url, credentials = locate(url, creds, member)
    identity = (os.getpid(), url, credentials.keys.broker)
    opening = _clients.get(identity)
    if opening is None or (opening.done() and (opening.exception() or opening.result().link.nats.is_closed)):
        opening = _clients[identity] = asyncio.create_task(Client(Link(url, credentials)).open())
    return await asyncio.shield(opening)
