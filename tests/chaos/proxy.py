"""A relay before Postgres, which can pass a commit on and then cut the connection instead of giving the reply."""

import asyncio
import socket

_WRITES_ENTRIES = b"INSERT INTO journal.entries"


class Proxy:
    def __init__(self):
        self._to_lose = 0
        self.lost = 0

    async def listen(self, listener, upstream):
        return await asyncio.get_running_loop().create_server(lambda: _Front(self, upstream), sock=listener)

    def lose(self, replies):
        self._to_lose = replies

    def loses_this_one(self):
        if not self._to_lose:
            return False
        self._to_lose -= 1
        self.lost += 1
        return True


def _messages(unread):
    """Takes the whole messages out of a buffer. Each is a letter, a length and a body."""
    while len(unread) >= 5 and len(unread) >= (end := 1 + int.from_bytes(unread[1:5])):
        message = bytes(unread[:end])
        del unread[:end]
        yield message[:1], message[5:], message


class _Front(asyncio.Protocol):
    """The service's side. It notes whether the transaction in hand has written ledger entries."""

    def __init__(self, proxy, upstream):
        self.proxy, self._upstream = proxy, upstream
        # The first message has no letter, so it is lent one.
        self._unread = bytearray(b"?")
        self._writers = set()
        self.wrote = False
        self._back = None

    def connection_made(self, transport):
        self.transport = transport
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._early = bytearray()
        self._connecting = asyncio.create_task(self._connect())

    async def _connect(self):
        try:
            self._back, _ = await asyncio.get_running_loop().create_connection(lambda: _Back(self), *self._upstream)
        except OSError:
            self.transport.abort()
        else:
            self._back.write(self._early)

    def data_received(self, data):
        self._unread += data
        for letter, body, _ in _messages(self._unread):
            if letter == b"P":
                name, text, _ = body.split(b"\0", 2)
                (self._writers.add if _WRITES_ENTRIES in text else self._writers.discard)(name)
            elif letter == b"B":
                self.wrote |= body.split(b"\0", 2)[1] in self._writers
        if self._back is None:
            self._early += data
        elif not self._back.is_closing():
            self._back.write(data)

    def connection_lost(self, _):
        self._connecting.cancel()
        if self._back:
            self._back.close()


class _Back(asyncio.Protocol):
    """Postgres's side. A transaction that wrote, met no error and is over has committed."""

    def __init__(self, front):
        self._front = front
        self._unread = bytearray()

    def data_received(self, data):
        front = self._front
        self._unread += data
        whole = list(_messages(self._unread))
        for letter, body, _ in whole:
            if letter == b"E" or (letter, body) == (b"C", b"ROLLBACK\0"):
                front.wrote = False
            elif (letter, body) == (b"Z", b"I") and front.wrote:
                front.wrote = False
                if front.proxy.loses_this_one():
                    front.transport.abort()
        if not front.transport.is_closing():
            front.transport.write(b"".join(message for _, _, message in whole))

    def connection_lost(self, _):
        self._front.transport.close()
