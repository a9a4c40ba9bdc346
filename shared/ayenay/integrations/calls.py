"""The steps of a framework's tool call: propose by key, wait, claim, run, report."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TypedDict

from ayenay.client import tracing
from ayenay.client.attempts import Attempt, Outcome, ending, shared_client
from ayenay.client.blocking import block_on, in_background
from ayenay.client.client import Client
from ayenay.client.granting import NotGranted
from ayenay.client.home import Creds
from ayenay.client.proposing import Args
from ayenay.core.names import check_action
from ayenay.integrations import telling
from ayenay.integrations.naming import action_of, key_of, require_agent, require_member
from ayenay.wire.errors import Code, Error


class Options(TypedDict, total=False):
    """A tool's action is `prefix.name`. `wait` is in seconds, and the rest are as for `ayenay.connect`."""

    prefix: str
    wait: float
    url: str | None
    creds: Creds | None
    member: str | None


class NotRun(Exception):
    """The tool did not start. The message is for the model."""

    def __init__(self, error: Error) -> None:
        super().__init__(telling.refusal(error))
        self.decision = error.decision if isinstance(error, NotGranted) else None


class Run:
    """A tool that has its grant. A framework that turns a fault into a result says so with `ended`."""

    def __init__(self) -> None:
        self._attempt = Attempt()
        self._ending: tuple[Outcome, str | None] | None = None

    def ended(self, outcome: Outcome, detail: str | None = None) -> None:
        self._ending = self._ending or (outcome, detail)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.ended(*ending(error))
            raise
        except BaseException:
            # A cancelled tool may be half done, or still at work in its thread.
            self.ended("unknown")
            raise

    async def _report(self) -> None:
        await self._attempt.report(*self._ending or ending(None))


class Gate:
    """With `keep_open`, an undecided call will be made again under its key. Otherwise it is withdrawn."""

    def __init__(self, options: Options, keep_open: bool = False) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"there is no option {min(unknown)!r}")
        self._prefix = options.get("prefix", "tool")
        self._wait_s = options.get("wait", 600)
        self._url, self._creds, self._member = options.get("url"), options.get("creds"), options.get("member")
        self._keep_open = keep_open
        self._checked: Client | None = None
        check_action(self._prefix)
        require_member(self._creds, self._member, 'pass member="bot"')

    @contextmanager
    def granted(self, tool: str, args: Args, place: tuple[object, ...]) -> Iterator[Run]:
        """The block runs at most once for each `place`, in whichever process. Else this raises `NotRun`."""
        run = Run()
        with tracing.span("guard tool"):
            try:
                with run._watched():
                    block_on(self._acquire(run, tool, args, place))
                    yield run
            finally:
                block_on(run._report())

    @asynccontextmanager
    async def granted_async(self, tool: str, args: Args, place: tuple[object, ...]) -> AsyncIterator[Run]:
        run = Run()
        with tracing.span("guard tool"):
            try:
                with run._watched():
                    await asyncio.wrap_future(in_background(self._acquire(run, tool, args, place)))
                    yield run
            finally:
                await asyncio.shield(asyncio.wrap_future(in_background(run._report())))

    async def _acquire(self, run: Run, tool: str, args: Args, place: tuple[object, ...]) -> None:
        try:
            action = action_of(self._prefix, tool)
            client = await shared_client(self._url, self._creds, self._member)
            if client is not self._checked:
                await require_agent(client.link, 'name an agent member, as in member="bot"')
                self._checked = client
            decision = await client.propose(action, args, key=key_of(action, *place), wait=self._wait_s)
            if decision.undecided and not self._keep_open:
                # The model's next call has another id, so nobody would ever claim what the voters approve.
                with suppress(Error):
                    await client.withdraw(decision.id)
                late = f"{decision.id} had no verdict within {self._wait_s:g} s, and a new call starts a new vote"
                raise Error(Code.UNDECIDED, late)
            await run._attempt.claim(client, decision, args)
        except Error as error:
            raise NotRun(error) from error
