"""What the demo's scenes share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

import ayenay
from ayenay import Client, Code, Credentials, Decision, Error, Summa
from ayenay.wire.health import CouncilHealth
from ayenay_services.cli import matrix
from ayenay_services.cli.demo.voters import VOTERS
from ayenay_services.cli.describe import print_decision
from ayenay_services.cli.terminal import say

COUNCIL = "files"
PATIENCE_S = 30

Seen = TypeVar("Seen")


async def until(look: Callable[[], Awaitable[Seen]], ready: Callable[[Seen], object]) -> Seen:
    give_up_at = asyncio.get_running_loop().time() + PATIENCE_S
    while not ready(seen := await look()):
        if asyncio.get_running_loop().time() > give_up_at:
            raise Error(Code.INTERNAL, f"the demo waited {PATIENCE_S} s in vain, and last saw {seen}")
        await asyncio.sleep(0.02)
    return seen


class Stage:
    """The members and files of the demo, and the record of its scenes."""

    def __init__(self, url: str, admin: Client, exits: AsyncExitStack, folder: Path, aloud: bool) -> None:
        self.admin = admin
        self.folder = folder
        self.scenes: list[dict[str, Any]] = []
        self._url = url
        self._exits = exits
        self._aloud = aloud
        self._voters: dict[str, Client] = {}
        self._serving: list[asyncio.Task[None]] = []

    async def enrol(self, name: str, *councils: str) -> Client:
        credentials = Credentials.generate()
        enrolment = await self.admin.enrol(name, credentials.keys, councils=councils)
        return await self._exits.enter_async_context(ayenay.connect(self._url, credentials.with_jwt(enrolment.jwt)))

    def serve(self, member: Client, **handlers: Any) -> asyncio.Task[None]:
        task = asyncio.create_task(member.serve(**handlers))
        self._exits.callback(task.cancel)
        return task

    async def start_voters(self) -> None:
        for judge in VOTERS:
            name = judge.__name__
            self._voters[name] = self._voters.get(name) or await self.enrol(name, COUNCIL)
            self._serving.append(self.serve(self._voters[name], vote=judge))

    async def lose_voters(self) -> None:
        """Only a council that has had quorum can lose it. The first round may have begun before all had joined."""
        for _ in range(2):
            await self._next_round_with_all_there()
        while self._serving:
            self._serving.pop().cancel()
        await until(self._health, lambda health: not health.reachable)

    async def _next_round_with_all_there(self) -> None:
        last = (await self._health()).next_check
        await until(self._health, lambda health: health.next_check != last and not health.unreachable)

    async def _health(self) -> CouncilHealth:
        return (await self.admin.health())[COUNCIL]

    def tell(self, title: str, ending: str, happened: bool, shown: Decision | Summa | None = None) -> None:
        if not happened:
            raise Error(Code.INTERNAL, f"the demo went wrong in {title!r}")
        self.scenes.append(
            {"title": title, "summa" if isinstance(shown, Summa) else "decision": shown, "ending": ending}
        )
        if self._aloud:
            say(f"{len(self.scenes)}. {title}", bold=True, fg="cyan")
            if isinstance(shown, Summa):
                matrix.show(shown)
            elif shown:
                print_decision(shown)
            say(ending, bold=True)
            say()
