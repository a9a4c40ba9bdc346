"""nats-py's connection, with messages handed straight to plain functions."""

import logging
from collections.abc import Callable

import nats.aio.client
from nats.aio.subscription import Subscription

log = logging.getLogger("ayenay")

Headers = dict[str, str] | None
# Takes a message's subject, reply subject, body and headers. It runs in the read loop, and must not block.
Receiver = Callable[[str, str, bytes, Headers], None]


class Broker(nats.aio.client.Client):
    """This overrides one private method of nats-py, for two reasons.

    The broker passes on subjects and headers that nats-py cannot decode, and it then stops reading for
    good: any member could deafen a service with one message. And its queue and task for each subscription
    cost more than handling the message does.
    """

    def __init__(self) -> None:
        super().__init__()
        self._receivers: dict[int, Receiver] = {}

    async def listen(self, subject: str, receiver: Receiver, queue: str = "") -> Subscription:
        subscription = await self.subscribe(subject, queue)
        self._receivers[subscription._id] = receiver
        return subscription

    async def _process_msg(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes) -> None:
        try:
            if (receiver := self._receivers.get(sid)) and sid in self._subs:
                parsed = await self._process_headers(headers) if headers else None
                receiver(subject.decode(), reply.decode(), data, parsed)
            else:
                await super()._process_msg(sid, subject, reply, data, headers)
        except Exception as error:
            log.warning("dropped a message that could not be read (%s)", type(error).__name__)
