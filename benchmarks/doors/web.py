"""The gateway's doors: the HTTP API and the console."""

import asyncio
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

import msgspec

from benchmarks.doors.cases import BY_HAND, POOLED, VOTED
from benchmarks.doors.clients import Args, Door, inquiry
from benchmarks.doors.floors import Needs
from benchmarks.doors.interventions import FREEZE_S, WHY
from benchmarks.doors.scene import CHANNEL, WAIT_S
from benchmarks.http import Connection
from tests.support.console import Visitor, form_of


class _Web(Door):
    """On one bare connection, so that no HTTP library's own time is counted."""

    headers = ""
    _connection: Connection | None = None

    def adds(self, feature: str, needs: Needs) -> Needs:
        return Needs(trips=0.5, passed=min(needs.passed, 1))

    async def fetch(self, route: str, body: bytes = b"", status: int = 200) -> bytes:
        address = urlsplit(str(self.scene.stack.endpoints.http))
        if self._connection is None or self._connection.transport.is_closing():
            connecting = asyncio.get_running_loop().create_connection(
                Connection, str(address.hostname), address.port or 80
            )
            transport, self._connection = await connecting
            self.scene.exits.callback(transport.close)
        head = f"{route} HTTP/1.1\r\nHost: {address.netloc}\r\n{self.headers}Content-Length: {len(body)}\r\n\r\n"
        self._connection.transport.write(head.encode() + body)
        return await self._connection.body(status)


class Http(_Web):
    async def open(self) -> Self:
        self.headers = f"Authorization: Bearer {(await self.scene.me.create_token())[0]}\r\n"
        return self

    async def _ask(self, method: str, path: str, **body: Any) -> Any:
        return msgspec.json.decode(await self.fetch(f"{method} /v1{path}", msgspec.json.encode(body) if body else b""))

    async def decide(self, args: Args) -> object:
        return await self._ask("POST", f"/proposals?wait={WAIT_S}", action=VOTED, args=args)

    async def claim(self, id: str, args: Args) -> object:
        await self._ask("POST", f"/proposals/{id}/claim", args=args)
        return await self._ask("POST", f"/proposals/{id}/outcome", outcome="succeeded")

    async def vote(self, id: str, _digest: str) -> object:
        ballot = await self._ask("GET", f"/proposals/{id}/ballot")
        seen = {"digest": ballot["digest"], "round": ballot["round"]}
        return await self._ask("POST", f"/proposals/{id}/votes", vote="approve", **seen)

    async def show(self, id: str) -> object:
        return await self._ask("GET", f"/proposals/{id}")

    async def inbox(self) -> object:
        return await self._ask("GET", "/inbox")

    async def log(self, filters: Args) -> object:
        return await self._ask("GET", f"/proposals?{urlencode(filters)}")

    async def apply(self, text: str) -> object:
        return await self._ask("PUT", "/policy", text=text)

    async def explain(self, args: Args) -> object:
        return await self._ask("POST", "/policy/explain", action=VOTED, args=args)

    async def receipt(self, id: str) -> object:
        return await self._ask("GET", f"/proposals/{id}/receipt")

    async def send(self, text: str) -> object:
        return await self._ask("POST", "/messages", channel=CHANNEL, text=text)

    async def consult(self, nodes: tuple[str, ...], context: str) -> object:
        return await self._ask("POST", f"/consultations?wait={WAIT_S}", **inquiry(nodes, context))

    async def intent(self, args: Args) -> object:
        return await self._ask("POST", f"/intents?wait={WAIT_S}", action=POOLED, args=args)

    async def trust(self) -> object:
        return await self._ask("GET", "/trust")

    async def status(self) -> object:
        return [await self._ask("GET", path) for path in ("/policy", "/health", "/workload", "/oversight")]

    async def members(self) -> object:
        return await self._ask("GET", "/members")

    async def withdraw(self, id: str) -> object:
        return await self._ask("POST", f"/proposals/{id}/withdraw")

    async def appeal(self, id: str) -> object:
        return await self._ask("POST", f"/proposals/{id}/appeals", grounds=WHY)

    async def freeze(self, pattern: str) -> object:
        return await self._ask("POST", "/freezes", pattern=pattern, for_s=FREEZE_S)

    async def lift(self, pattern: str) -> object:
        return await self._ask("POST", "/freezes", pattern=pattern, for_s=0)

    async def break_glass(self, id: str, _digest: str) -> object:
        digest = (await self._ask("GET", f"/proposals/{id}/ballot"))["digest"]
        return await self._ask("POST", f"/proposals/{id}/break-glass", digest=digest, reason=WHY)

    async def ratify(self, id: str, digest: str, _round: int) -> object:
        return await self.vote(id, digest)

    async def undo(self, id: str) -> object:
        return await self._ask("POST", f"/undos/{id}/outcome", result="done", settles=True)

    async def erase(self, id: str) -> object:
        return await self._ask("POST", "/ledger/erasures", id=id, parts=["args"])

    async def revoke_token(self, id: str) -> object:
        return await self._ask("DELETE", f"/tokens/{id}")


class Console(_Web):
    def adds(self, feature: str, needs: Needs) -> Needs:
        """A decision's page has its timeline too, and the inbox has six more lists, three of them other services'."""
        more = {"show": Needs(trips=1, reads=1), "inbox": Needs(trips=3, reads=6)}
        return super().adds(feature, needs) + more.get(feature, Needs())

    async def open(self) -> Self:
        scene = self.scene
        async with Visitor(scene.stack.endpoints.http) as visitor:
            await visitor.sign_in(scene.me)
            id = (await scene.other.propose(BY_HAND, scene.case.arguments())).id
            _, self._form = form_of(await visitor.get(f"/decisions/{id}"), do="vote")
            await scene.other.withdraw(id)
            cookies = "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())
        self.headers = f"Cookie: {cookies}\r\nContent-Type: application/x-www-form-urlencoded\r\n"
        return self

    async def _submit(self, path: str, do: str, **fields: object) -> bytes:
        return await self.fetch(f"POST {path}", urlencode(self._form | {"do": do} | fields).encode(), 303)

    async def vote(self, id: str, digest: str, round: int = 1) -> object:
        return await self._submit(f"/decisions/{id}", "vote", digest=digest, round=round, vote="approve")

    async def show(self, id: str) -> object:
        return await self.fetch(f"GET /decisions/{id}")

    async def inbox(self) -> object:
        return await self.fetch("GET /")

    async def log(self, filters: Args) -> object:
        return await self.fetch(f"GET /ledger?{urlencode(filters)}")

    async def receipt(self, id: str) -> object:
        return await self.fetch(f"GET /decisions/{id}/receipt")

    async def trust(self) -> object:
        return await self.fetch("GET /trust")

    async def status(self) -> object:
        return await self.fetch("GET /councils")

    async def freeze(self, pattern: str) -> object:
        return await self._submit("/councils", "freeze", pattern=pattern, **{"for": f"{FREEZE_S}s"})

    async def lift(self, pattern: str) -> object:
        return await self._submit("/councils", "lift", pattern=pattern)

    async def break_glass(self, id: str, digest: str) -> object:
        return await self._submit(f"/decisions/{id}", "break-glass", digest=digest, why=WHY)

    async def ratify(self, id: str, digest: str, round: int) -> object:
        return await self.vote(id, digest, round)

    async def undo(self, id: str) -> object:
        return await self._submit(f"/decisions/{id}", "undo", result="done")
