"""A client for each member, all on the gateway's one connection."""

import asyncio

from ayenay.client.client import Client
from ayenay.client.link import Link
from ayenay.wire import subjects
from ayenay.wire.quorum import Decision, Propose
from ayenay.wire.request import Reply, Request


class _OnBehalf(Link):
    """Its requests are handled as the member's and recorded as by way of the gateway. Its votes are attested."""

    def __init__(self, own: Link, member: str) -> None:
        self._own = own
        self.name, self.credentials = member, own.credentials.attesting(member)
        self.nats, self.on_reconnect = own.nats, own.on_reconnect

    async def open(self) -> "_OnBehalf":
        return self

    async def call(self, request: Request[Reply], timeout_s: float | None = None, verb: str = "") -> Reply:
        return await self._own.call_at(subjects.via_gateway(self.name, verb or request.verb), request, timeout_s)


class Delegate(Client):
    """A member's client in the gateway, whose own revision is none of the member's."""

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self.revision = None

    async def submit(self, request: Propose, wait: float) -> Decision:
        """`propose`, for a request that the member has written itself."""
        return await self._propose(request, wait)


class Members:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._clients: dict[str, tuple[Delegate, asyncio.Task[Client]]] = {}

    async def client(self, member: str) -> Delegate:
        """The caller must have made sure that it speaks for `member`."""
        if member not in self._clients:
            client = Delegate(_OnBehalf(self._link, member))
            self._clients[member] = client, asyncio.create_task(client.open())
        client, opening = self._clients[member]
        await asyncio.shield(opening)
        return client
