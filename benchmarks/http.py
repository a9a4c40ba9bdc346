"""Decisions over HTTP beside decisions over NATS, in turns on one stack. The proposer and all three voters use HTTP."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import click
import httptools
import msgspec

from ayenay.client.home import Home
from ayenay_services.local.stack import Stack
from benchmarks import ours
from benchmarks.measure import VOTERS, print_rounds


class Connection(asyncio.Protocol):
    """HTTP/1.1 with keep-alive. The usual libraries spend more CPU on a request than the server, on the same cores."""

    def connection_made(self, transport: Any) -> None:
        self.transport, self._parser = transport, httptools.HttpResponseParser(self)
        self.parts: asyncio.Queue[bytes | None] = asyncio.Queue()

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, body: bytes) -> None:
        self.parts.put_nowait(body)

    def on_message_complete(self) -> None:
        self.parts.put_nowait(None)

    def connection_lost(self, _: Exception | None) -> None:
        self.parts.put_nowait(None)

    async def body(self, status: int = 200) -> bytes:
        parts = []
        while (part := await self.parts.get()) is not None:
            parts.append(part)
        if self._parser.get_status_code() != status:
            raise RuntimeError(f"the gateway answered {self._parser.get_status_code()}: {b''.join(parts)!r}")
        return b"".join(parts)


class Member:
    def __init__(self, url: str, token: str, exits: AsyncExitStack) -> None:
        self.token, self._address, self._exits = token, urlsplit(url), exits
        self._headers = f"Host: {self._address.netloc}\r\nAuthorization: Bearer {token}\r\n"
        self._idle: list[Connection] = []

    async def _send(self, route: str, body: bytes = b"") -> Connection:
        while self._idle and self._idle[-1].transport.is_closing():
            self._idle.pop()
        if self._idle:
            connection = self._idle.pop()
        else:
            place = str(self._address.hostname), int(self._address.port or 80)
            transport, connection = await asyncio.get_running_loop().create_connection(Connection, *place)
            self._exits.callback(transport.close)
        head = f"{route} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n"
        connection.transport.write(head.encode() + body)
        return connection

    async def post(self, path: str, body: object) -> Any:
        connection = await self._send(f"POST /v1{path}", msgspec.json.encode(body))
        reply = msgspec.json.decode(await connection.body())
        self._idle.append(connection)
        return reply

    async def propose(self, action: str, args: object, *, wait: float) -> SimpleNamespace:
        return SimpleNamespace(**await self.post(f"/proposals?wait={wait}", {"action": action, "args": args}))

    async def approve_all(self) -> None:
        stream, unread = await self._send("GET /v1/inbox/events"), b""
        async with asyncio.TaskGroup() as votes:
            while part := await stream.parts.get():
                *events, unread = (unread + part).split(b"\n\n")
                for ballot in (msgspec.json.decode(event[6:]) for event in events if event.startswith(b"data: ")):
                    vote = {"vote": "approve", "digest": ballot["digest"], "round": ballot["round"]}
                    votes.create_task(self.post(f"/proposals/{ballot['id']}/votes", vote))


@asynccontextmanager
async def proposer(stack: Stack) -> AsyncIterator[Member]:
    async with AsyncExitStack() as exits:
        members = []
        for name in ("proposer", *VOTERS):
            async with ours.connect(stack, name) as client:
                members.append(Member(str(stack.endpoints.http), (await client.create_token())[0], exits))
        for voter in members[1:]:
            exits.callback(asyncio.create_task(voter.approve_all()).cancel)
        yield members[0]


@click.command()
@click.option("--rounds", default=7, show_default=True)
@click.option("--seconds", default=6.0, show_default=True, help="Of load, for each way in each round.")
@click.option("--in-flight", default=256, show_default=True)
def main(rounds: int, seconds: float, in_flight: int) -> None:
    with tempfile.TemporaryDirectory(prefix="ayenay-bench-") as folder, Stack(Home(folder)) as stack:
        asyncio.run(ours.enrol(stack))
        ways = [ours.system("HTTP", stack, in_flight, proposer), ours.system("NATS", stack, in_flight)]
        print_rounds([{way.name: way.sample(seconds) for way in ways} for _ in range(rounds)])


if __name__ == "__main__":
    main()
