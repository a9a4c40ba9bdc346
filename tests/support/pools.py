"""Members that perform and check intents."""

import asyncio

from tests.support.deployment import eventually


async def listening(*members):
    """Wait until the broker would pass a call on to each of these, which have begun to serve."""
    for member in members:
        broker = member.link.nats
        await eventually(
            lambda subs=broker._subs: asyncio.sleep(0, any(s.subject.endswith(".task") for s in subs.values()))
        )
        await broker.flush()
