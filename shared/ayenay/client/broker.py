"""nats-py's connection, with messages framed as the broker frames them and handed straight to plain functions."""

import asyncio
import logging
import re
from collections.abc import Callable
from contextlib import suppress

import nats.aio.client
from nats.aio.subscription import Subscription
from nats.errors import ProtocolError
from nats.protocol.command import hpub_cmd, pub_cmd
from nats.protocol.parser import Parser

from ayenay.client.sockets import drop_when_silent
from ayenay.core import limits

log = logging.getLogger("ayenay")

# None for a message with no headers, and `UNREADABLE` itself for one whose headers cannot be read.
Headers = dict[str, str] | None
UNREADABLE: Headers = {}
# Takes a message's subject, reply subject, body and headers. It runs in the read loop, and must not block.
Receiver = Callable[[str, str, bytes, Headers], None]

# The broker counts headers toward its payload limit, and closes a connection that goes over it.
_HEADER_ROOM = limits.KIB
_UNSENT_BYTES = 8192 * limits.KIB
# Subject, subscription, reply subject, size of the headers (after HMSG only) and size in all.
_MESSAGE = re.compile(rb"(H)?MSG +([^ \n]+) +(\d+) +(?:([^ \n]+) +)?(?(1)(\d+) +)(\d+)\r\n")


class Broker(nats.aio.client.Client):
    """This replaces private parts of nats-py, which one member's message could otherwise derail.

    The broker passes on subjects and headers unchecked. nats-py stops reading for good at one that it cannot
    decode, and its parser can lose its place in the stream. Its queue and task for each subscription also
    cost more than handling the message does, and so does its way of sending one.
    """

    def __init__(self) -> None:
        super().__init__()
        self._ps = _Framer(self)
        self._receivers: dict[int, Receiver] = {}
        self._writing = False

    @property
    def room(self) -> int:
        """The largest body that fits in one message beside our own headers."""
        return self._max_payload - _HEADER_ROOM

    @property
    def backed_up(self) -> bool:
        """Whether so much is yet to be sent that a sender should wait."""
        writer = getattr(self._transport, "_io_writer", None)
        return self._pending_data_size + (writer.transport.get_write_buffer_size() if writer else 0) > _UNSENT_BYTES

    def send(self, subject: str, payload: bytes, reply: str = "", header: str | None = None) -> None:
        """All that is sent in one turn of the loop goes in one write. `header` is one line, of our own making."""
        if header is None:
            command = pub_cmd(subject, reply, payload)
        else:
            command = hpub_cmd(subject, reply, f"NATS/1.0\r\n{header}\r\n\r\n".encode(), payload)
        # It shares nats-py's buffer, so that it cannot overtake a subscription.
        self._pending.append(command)
        self._pending_data_size += len(command)
        if not self._writing:
            self._writing = True
            asyncio.get_running_loop().call_soon(self.write)

    def write(self) -> None:
        """Write what has been sent so far, without waiting for the end of the turn."""
        self._writing = False
        if self._pending and self.is_connected and self._transport:
            commands, self._pending, self._pending_data_size = self._pending, [], 0
            # The read loop learns of a closed connection too, and reconnects.
            with suppress(OSError, RuntimeError):
                self._transport.write(b"".join(commands))

    async def listen(self, subject: str, receiver: Receiver, queue: str = "") -> Subscription:
        subscription = await self.subscribe(subject, queue)
        self._receivers[subscription._id] = receiver
        return subscription

    def _remove_sub(self, sid: int, max_msgs: int = 0) -> None:
        super()._remove_sub(sid, max_msgs)
        self._receivers.pop(sid, None)

    async def _process_connect_init(self) -> None:
        if bare := getattr(self._transport, "_bare_io_writer", None):
            drop_when_silent(bare.get_extra_info("socket"))
        await super()._process_connect_init()
        if self._transport_encrypted and (writer := getattr(self._transport, "_io_writer", None)):
            # nats-py starts TLS without telling its stream, and asyncio would log a warning at each close.
            writer._protocol._over_ssl = True

    def receive(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes) -> bool:
        """False if the message is for one of nats-py's own subscriptions."""
        if not ((receiver := self._receivers.get(sid)) and sid in self._subs):
            return False
        try:
            parsed = _read_headers(headers) if headers else None
            # No name, verb or reply subject may hold the replacement character, so it leads to a refusal.
            receiver(subject.decode("utf-8", "replace"), reply.decode("utf-8", "replace"), data, parsed)
        except Exception as error:
            _dropped(error)
        return True

    async def _process_msg(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes) -> None:
        try:
            await super()._process_msg(sid, subject, reply, data, headers)
        except Exception as error:
            _dropped(error)


class _Framer(Parser):
    """Cuts messages out of the stream, and leaves every other line to nats-py.

    nats-py's own patterns split at any white space and reach past the line's end, so a sender could have part
    of its message read as the broker's words, which say who sent the next one.
    """

    def reset(self) -> None:
        super().reset()
        self._unread = bytearray()

    async def parse(self, data: bytes = b"") -> None:
        self._unread += data
        while unread := self._unread:
            if message := _MESSAGE.match(unread):
                _, subject, sid, reply, header_size, size = message.groups(b"")
                start = message.end()
                body, end = start + int(header_size or 0), start + int(size)
                if len(unread) < end + 2:
                    return
                headers, payload = bytes(unread[start:body]) if header_size else b"", bytes(unread[body:end])
                del unread[: end + 2]
                if not self.nc.receive(int(sid), subject, reply, payload, headers):
                    await self.nc._process_msg(int(sid), subject, reply, payload, headers)
            elif end := unread.find(b"\n") + 1:
                line = bytes(unread[:end])
                del unread[:end]
                if line.startswith((b"MSG", b"HMSG")):
                    raise ProtocolError("nats: malformed MSG")
                await super().parse(line)
            else:
                return


def _dropped(error: Exception) -> None:
    log.warning("dropped a message that could not be read (%s)", type(error).__name__)


def _read_headers(block: bytes) -> Headers:
    if len(block) > limits.HEADER_BYTES or not block.startswith(b"NATS/1.0") or not block.endswith(b"\r\n\r\n"):
        return UNREADABLE
    try:
        lines = block.decode().split("\r\n")[1:-2]
    except UnicodeDecodeError:
        return UNREADABLE
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
