"""A running stack with a case's policy and members. One person, an admin, comes in by every door."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import ayenay
from ayenay.client.voter import Judge
from ayenay_services.cli.hook.claims import AGENT
from ayenay_services.local.stack import Stack
from benchmarks import ours, sink
from benchmarks.doors.cases import Case
from benchmarks.measure import VOTERS

PERSON, CHANNEL = "elm", "team"
WAIT_S = 60
# `doctor` asks the model.
_COMPLETION = b'{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"ok"}}]}'


@dataclass
class Scene:
    stack: Stack
    case: Case
    me: ayenay.Client
    # Proposes what the person is to vote on.
    other: ayenay.Client
    exits: AsyncExitStack

    @property
    def environment(self) -> dict[str, str]:
        return os.environ | {"AYENAY_HOME": str(self.stack.home.path)}

    def file(self, content: bytes) -> str:
        (path := self.stack.home.path / "input").write_bytes(content)
        return str(path)


connect = partial(ours.connect, timeout=WAIT_S)


@contextmanager
def settings(folder: Path) -> Iterator[Path]:
    """A channel that leads to loopback. Naming a model for the summa keeps the local ones from loading."""
    with sink.listening(_COMPLETION) as server:
        channel, file = f'[channels.{CHANNEL}]\nurls = ["json://{server.address}/"]\n', folder / "bench.toml"
        file.write_text(f'{channel}[consult.model]\nendpoint = "http://{server.address}/v1"\nmodel = "unused"\n')
        yield file


@asynccontextmanager
async def staged(
    stack: Stack, case: Case, judge_of: Callable[[str], Judge] = lambda _: ours.approve
) -> AsyncIterator[Scene]:
    """Only the first node answers a question, and the rest decline, so that a summa takes no model."""
    async with AsyncExitStack() as exits:
        admin = await exits.enter_async_context(connect(stack, stack.endpoints.admin))
        await admin.apply_policy(case.policy())
        await ours.add_member(admin, stack.home, PERSON, kind="human", roles=["admin"], councils=["people"])
        await ours.add_member(admin, stack.home, AGENT)
        for name in case.voters:
            await ours.add_member(admin, stack.home, name, councils=["default"])
            voter = await exits.enter_async_context(connect(stack, name))
            answer = _answer if name == VOTERS[0] else _decline
            serving = voter.serve(vote=judge_of(name), answer=answer, perform=_perform, verify=_confirm)
            exits.callback(asyncio.create_task(serving).cancel)
        yield Scene(stack, case, await exits.enter_async_context(connect(stack, PERSON)), admin, exits)


async def _answer(_: ayenay.Question) -> str:
    return "The replica needs a faster disk."


async def _decline(_: ayenay.Question) -> None:
    return None


async def _perform(task: ayenay.Task) -> str:
    return str(task.args["revision"])


async def _confirm(task: ayenay.Task) -> bool:
    return bool(task.result == task.args["revision"])
