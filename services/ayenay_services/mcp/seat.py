"""The member as which a model acts."""

import asyncio
from collections.abc import Callable

from ayenay.client.client import Client
from ayenay.client.connecting import Connecting
from ayenay.integrations.naming import require_agent


class Seat:
    """Connects on first use, so that a host can start us before ayenay is up, and the model is told what is wrong."""

    def __init__(self, connect: Callable[[], Connecting], allow_human: bool) -> None:
        self._connect = connect
        self._allow_human = allow_human
        self._client: Client | None = None
        self._opening = asyncio.Lock()

    async def client(self) -> Client:
        async with self._opening:
            if self._client is None or self._client.link.nats.is_closed:
                client = await self._connect()
                try:
                    if not self._allow_human:
                        await require_agent(client.link, "start ayenay mcp as an agent member, or with --allow-human")
                except BaseException:
                    await client.close()
                    raise
                self._client = client
            return self._client

    async def close(self) -> None:
        if self._client:
            await self._client.close()
