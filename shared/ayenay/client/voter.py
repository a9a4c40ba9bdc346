"""Answers a member's ballots with its judge. The inbox is the truth; a push only saves the wait."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from ayenay.client import tracing
from ayenay.client.ballots import Ballot, CannotJudge, Vote
from ayenay.client.broker import Headers, log
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S, as_async, keep_reading
from ayenay.wire.degraded import ReportFailure
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import BALLOT_TOPIC, BallotPaper, ReadInbox

Judge = Callable[[Ballot], Awaitable[Vote | None] | Vote | None]

# How many ballots may wait for the judge in memory. The rest stay in the inbox.
_BACKLOG = 1024
_LONGEST_RETRY_S = 300.0

_decode = msgspec.json.Decoder(BallotPaper).decode


async def read_inbox(link: Link) -> AsyncIterator[BallotPaper]:
    after: int | None = 0
    while after is not None:
        page = await link.call(ReadInbox(after))
        for paper in page.ballots:
            yield paper
        after = page.next


class _Progress(msgspec.Struct):
    failures: int = 0
    retry_at: float = 0.0


class Voter:
    def __init__(self, link: Link, judge: Judge, concurrency: int) -> None:
        self._link = link
        self._threads = ThreadPoolExecutor(concurrency)
        self._judge = as_async(judge, self._threads)
        self._slots = asyncio.Semaphore(concurrency)
        self._most_in_hand = concurrency + _BACKLOG
        self._progress: dict[tuple[str, int], _Progress] = {}
        self._tasks: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._stale = asyncio.Event()

    async def run(self) -> None:
        try:
            await keep_reading(self._link, BALLOT_TOPIC, self._pushed, self._stale, self._reread)
        finally:
            for task in self._tasks.values():
                task.cancel()
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _pushed(self, _subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        if data and len(self._tasks) < self._most_in_hand:
            self._take(_decode(data))
        else:
            self._stale.set()

    async def _reread(self) -> None:
        gone = self._progress.keys() - self._tasks.keys()
        async for paper in read_inbox(self._link):
            gone.discard((paper.id, paper.round))
            while len(self._tasks) >= self._most_in_hand:
                await asyncio.sleep(0.05)
            self._take(paper)
        for ballot in gone:
            del self._progress[ballot]

    def _take(self, paper: BallotPaper) -> None:
        ballot = paper.id, paper.round
        progress = self._progress.setdefault(ballot, _Progress())
        if ballot not in self._tasks and progress.retry_at <= time.monotonic():
            self._tasks[ballot] = asyncio.create_task(self._answer(paper, progress))

    async def _answer(self, paper: BallotPaper, progress: _Progress) -> None:
        """A judge that fails casts no vote, and is asked again later."""
        progress.retry_at, id, round = math.inf, paper.id, paper.round
        try:
            with tracing.span_within(paper.trace, "judge", "CONSUMER"):
                casting = await self._judged(paper)
                # With thousands of votes on their way, the collector would spend its time walking their papers.
                del paper
                if casting:
                    await casting
        except Exception as error:
            # Another process of the same member got there first.
            if isinstance(error, Error) and error.code == Code.ALREADY_VOTED:
                return
            # Any other exception's message might quote free text, or a secret.
            stated = isinstance(error, CannotJudge) and error.cause
            cause = stated or (error.code if isinstance(error, Error) else type(error).__name__[:64])
            log.error("%s cast no vote on %s (%s), and will try again", self._link.name, id, cause, exc_info=not stated)
            # So that nobody takes this silence for consent.
            with suppress(Error):
                await self._link.call(ReportFailure(id, round, cause), DELIVERY_S)
            pause_s = min(2 ** min(progress.failures, 16), _LONGEST_RETRY_S)
            progress.retry_at = time.monotonic() + pause_s
            progress.failures += 1
        finally:
            del self._tasks[id, round]

    async def _judged(self, paper: BallotPaper) -> Awaitable[object] | None:
        """The casting of the judge's vote, if it gives one."""
        async with self._slots:
            ballot = Ballot.read(paper)
            vote = await self._judge(ballot)
        if vote is not None and not isinstance(vote, Vote):
            raise TypeError(f"a judge returns ayenay.Vote or None, not {type(vote).__name__}")
        return ballot.cast(self._link, vote, DELIVERY_S) if vote else None
