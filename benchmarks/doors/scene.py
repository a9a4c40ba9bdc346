"""A running stack with a case's policy and members. One person, an admin, comes in by every door."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import ayenay
from ayenay.client.connecting import Connecting
from ayenay.client.home import Home
from ayenay.client.voter import Judge
from ayenay_services.cli.hook.claims import AGENT
from ayenay_services.local.servers import HOST
from ayenay_services.local.stack import Stack
from benchmarks.doors.cases import Case
from benchmarks.measure import VOTERS
from benchmarks.ours import approve

PERSON, CHANNEL = "elm", "team"
WAIT_S = 60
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


def connect(stack: Stack, name: str) -> Connecting:
    return ayenay.connect(stack.endpoints.nats, stack.home.credentials(name), timeout=WAIT_S)


class _Sink(BaseHTTPRequestHandler):
    """Takes any message, and answers as a model would, for `doctor`."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(_COMPLETION)

    def log_message(self, *_: Any) -> None:
        """Nothing is logged."""


@contextmanager
def settings(folder: Path) -> Iterator[Path]:
    """A channel that leads to loopback. Naming a model for the summa keeps the local ones from loading."""
    with ThreadingHTTPServer((HOST, 0), _Sink) as sink:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        place, file = f"{HOST}:{sink.server_port}", folder / "bench.toml"
        channel = f'[channels.{CHANNEL}]\nurls = ["json://{place}/"]\n'
        file.write_text(f'{channel}[consult.model]\nendpoint = "http://{place}/v1"\nmodel = "unused"\n')
        try:
            yield file
        finally:
            sink.shutdown()


async def enrol(admin: ayenay.Client, home: Home, name: str, **traits: Any) -> None:
    if not home.creds_file(name).exists():
        credentials = ayenay.Credentials.generate()
        enrolment = await admin.enrol(name, credentials.keys, **traits)
        credentials.with_jwt(enrolment.jwt).write(home.creds_file(name))


@asynccontextmanager
async def staged(
    stack: Stack, case: Case, judge_of: Callable[[str], Judge] = lambda _: approve
) -> AsyncIterator[Scene]:
    """Only the first node answers a question, and the rest decline, so that a summa takes no model."""
    async with AsyncExitStack() as exits:
        admin = await exits.enter_async_context(connect(stack, stack.endpoints.admin))
        await admin.apply_policy(case.policy())
        await enrol(admin, stack.home, PERSON, kind="human", roles=["admin"], councils=["people"])
        await enrol(admin, stack.home, AGENT)
        for name in case.voters:
            await enrol(admin, stack.home, name, councils=["default"])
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
