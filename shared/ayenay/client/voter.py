"""Answers a member's ballots with its judge. The inbox is the truth; a push only saves the wait."""

import asyncio
import contextvars
import inspect
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
from nats.aio.msg import Msg

from ayenay.client import tracing
from ayenay.client.ballots import Ballot, Vote
from ayenay.client.link import Link, log
from ayenay.wire import subjects
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import BALLOT_TOPIC, BallotPaper, ReadInbox

Judge = Callable[[Ballot], Awaitable[Vote | None] | Vote | None]

_REREAD_S = 4.0
_LONGEST_RETRY_S = 300.0
# A vote is kept and sent again for this long, rather than judged again.
_DELIVERY_S = 300.0

_decode = msgspec.json.Decoder(BallotPaper).decode


async def read_inbox(link: Link) -> AsyncIterator[BallotPaper]:
    after: int | None = 0
    while after is not None:
        page = await link.call(ReadInbox(after))
        for paper in page.ballots:
            yield paper
        after = page.next


class _Progress(msgspec.Struct):
    busy: bool = False
    failures: int = 0
    retry_at: float = 0.0


class Voter:
    def __init__(self, link: Link, judge: Judge, concurrency: int) -> None:
        self._link = link
        self._judge = judge
        self._slots = asyncio.Semaphore(concurrency)
        self._threads = None if inspect.iscoroutinefunction(judge) else ThreadPoolExecutor(concurrency)
        self._progress: dict[tuple[str, int], _Progress] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._stale = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled, or until the member is revoked."""
        subject = subjects.to(self._link.name, BALLOT_TOPIC)
        subscription = await self._link.nats.subscribe(subject, queue="voters", cb=self._pushed)
        self._link.on_reconnect.add(self._stale.set)
        try:
            while True:
                self._stale.clear()
                await self._reread()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_REREAD_S):
                        await self._stale.wait()
        finally:
            self._link.on_reconnect.discard(self._stale.set)
            if not self._link.nats.is_closed:
                await subscription.unsubscribe()
            for task in self._tasks:
                task.cancel()
            if self._threads:
                self._threads.shutdown(wait=False, cancel_futures=True)

    async def _pushed(self, message: Msg) -> None:
        if message.data:
            await self._take(_decode(message.data))
        else:
            self._stale.set()

    async def _reread(self) -> None:
        gone = {ballot for ballot, progress in self._progress.items() if not progress.busy}
        try:
            async for paper in read_inbox(self._link):
                gone.discard((paper.id, paper.round))
                await self._take(paper)
        except Error as error:
            if error.code in (Code.REVOKED, Code.UNKNOWN_MEMBER):
                raise
            log.warning("cannot read the inbox of %s, and will try again: %s", self._link.name, error)
            return
        for ballot in gone:
            del self._progress[ballot]

    async def _take(self, paper: BallotPaper) -> None:
        progress = self._progress.setdefault((paper.id, paper.round), _Progress())
        if progress.busy or progress.retry_at > asyncio.get_running_loop().time():
            return
        progress.busy = True
        await self._slots.acquire()
        task = asyncio.create_task(self._answer(paper, progress))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, paper: BallotPaper, progress: _Progress) -> None:
        """A judge that fails casts no vote, and is asked again later."""
        progress.retry_at = math.inf
        try:
            with tracing.span_within(paper.trace, "judge", "CONSUMER"):
                await self._judge_and_cast(paper)
        except Exception:
            log.exception("%s cast no vote on %s, and will try again", self._link.name, paper.id)
            pause_s = min(2 ** min(progress.failures, 16), _LONGEST_RETRY_S)
            progress.retry_at = asyncio.get_running_loop().time() + pause_s
            progress.failures += 1
        finally:
            progress.busy = False

    async def _judge_and_cast(self, paper: BallotPaper) -> None:
        try:
            ballot = Ballot.read(paper)
            vote = await self._ask(ballot)
        finally:
            self._slots.release()
        if vote is None:
            return
        try:
            await self._link.call(ballot.sign(vote, self._link.credentials), _DELIVERY_S)
        except Error as error:
            # Another process of the same member got there first.
            if error.code != Code.ALREADY_VOTED:
                raise

    async def _ask(self, ballot: Ballot) -> Vote | None:
        if self._threads is None:
            answer = self._judge(ballot)
        else:
            in_context = contextvars.copy_context().run
            answer = await asyncio.get_running_loop().run_in_executor(self._threads, in_context, self._judge, ballot)
        vote = await answer if inspect.isawaitable(answer) else answer
        if vote is not None and not isinstance(vote, Vote):
            raise TypeError(f"a judge returns ayenay.Vote or None, not {type(vote).__name__}")
        return vote
