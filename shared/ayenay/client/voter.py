"""Answers a member's ballots with its judge. The inbox is the truth; a push only saves the wait.

Each proposer's ballots wait in a line of their own, so that one who has thousands open holds up nobody else.
"""

import asyncio
import math
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from ayenay.client import serving, tracing
from ayenay.client.ballots import Ballot, BallotRef, CannotJudge, Vote
from ayenay.client.broker import Headers, log
from ayenay.client.casting import Casting
from ayenay.client.link import Link
from ayenay.client.serving import DELIVERY_S, as_async, keep_reading
from ayenay.core import limits
from ayenay.wire.degraded import ReportFailure
from ayenay.wire.errors import Code, Error
from ayenay.wire.quorum import BALLOT_TOPIC, BallotPaper, ReadInbox

Judge = Callable[[Ballot], Awaitable[Vote | None] | Vote | None]

# How many of one proposer's ballots may wait for the judge in memory. The rest stay in the inbox.
_BACKLOG = 1024
_LONGEST_RETRY_S = 300.0
# A sweep ends after this many ballots, also if new ones come as fast as it reads.
_LONGEST_SWEEP = 2 * limits.OPEN_PROPOSALS

# A proposal's id, and a round.
_Name = tuple[str, int]


class _Opened(msgspec.Struct):
    proposer: str


class _Opening(msgspec.Struct):
    """As much of a ballot's entry as it takes to put it in line."""

    event: _Opened


_decode = msgspec.json.Decoder(BallotPaper).decode
_decode_opening = msgspec.json.Decoder(_Opening).decode


async def read_inbox(link: Link) -> AsyncIterator[BallotPaper]:
    after: int | None = 0
    while after is not None:
        page = await link.call(ReadInbox(after))
        for paper in page.ballots:
            yield paper
        after = page.next


def _proposer(paper: BallotPaper) -> str:
    """An entry that cannot be read gets a line too, and fails when it is judged."""
    try:
        return _decode_opening(paper.proposal).event.proposer
    except msgspec.DecodeError:
        return "_"


class _Progress(msgspec.Struct):
    failures: int = 0
    retry_at: float = 0.0


class _Line:
    """One proposer's ballots."""

    def __init__(self) -> None:
        self.progress: dict[_Name, _Progress] = {}
        self.waiting: OrderedDict[_Name, BallotPaper] = OrderedDict()
        self.started = 0
        self.sweep: asyncio.Task[None] | None = None


class Voter:
    def __init__(self, link: Link, judge: Judge, concurrency: int) -> None:
        self._link = link
        self._casting = Casting(link)
        self._threads = ThreadPoolExecutor(concurrency)
        self._judge = as_async(judge, self._threads)
        self._slots = asyncio.Semaphore(concurrency)
        self._concurrency = concurrency
        self._lines: defaultdict[str, _Line] = defaultdict(_Line)
        self._tasks: dict[_Name, asyncio.Task[None]] = {}
        self._stale = asyncio.Event()

    async def run(self) -> None:
        try:
            await keep_reading(self._link, BALLOT_TOPIC, self._pushed, self._stale, self._reread, self._is_light)
        finally:
            self._casting.stop()
            for line in self._lines.values():
                line.waiting.clear()
            for task in filter(None, (*self._tasks.values(), *(line.sweep for line in self._lines.values()))):
                task.cancel()
            self._threads.shutdown(wait=False, cancel_futures=True)

    def _is_light(self) -> bool:
        """A lost ballot holds up its proposer until the next reread, which is cheap unless the inbox is long."""
        return not any(line.sweep for line in self._lines.values())

    def _pushed(self, _subject: str, _reply: str, data: bytes, _headers: Headers) -> None:
        if not data:
            self._stale.set()
        elif len((line := self._lines[_proposer(paper := _decode(data))]).waiting) < _BACKLOG:
            self._take(line, paper)
        elif not line.sweep:
            self._stale.set()

    async def _reread(self) -> None:
        """Whoever fills most of a page is left to a sweep, so that this soon reaches the others' ballots."""
        gone = {proposer: self._idle(line) for proposer, line in self._lines.items() if not line.sweep}
        after: int | None = 0
        while after is not None:
            swept = tuple(proposer for proposer, line in self._lines.items() if line.sweep)
            page = await self._link.call(ReadInbox(after, without=swept))
            proposers, after = list(map(_proposer, page.ballots)), page.next
            for proposer, paper in zip(proposers, page.ballots, strict=True):
                gone.get(proposer, set()).discard((paper.id, paper.round))
                if len(self._lines[proposer].waiting) < _BACKLOG + limits.PAGE_ROWS:
                    self._take(self._lines[proposer], paper)
            if after is not None and proposers:
                [(most, _)] = Counter(proposers).most_common(1)
                self._lines[most].sweep = asyncio.create_task(self._sweep(most, after, gone.pop(most, set())))
        for proposer, names in gone.items():
            self._forget(self._lines[proposer], names)

    async def _sweep(self, proposer: str, after: int | None, gone: set[_Name]) -> None:
        """Reads as fast as the judge makes room, and slowly through what the judge has left alone."""
        line, count = self._lines[proposer], 0
        try:
            while after is not None and count < _LONGEST_SWEEP:
                page = await self._link.call(ReadInbox(after, proposer))
                after, count, in_hand = page.next, count + len(page.ballots), False
                for paper in page.ballots:
                    gone.discard(name := (paper.id, paper.round))
                    while len(line.waiting) >= _BACKLOG:
                        await asyncio.sleep(0.05)
                    self._take(line, paper)
                    in_hand = in_hand or name in line.waiting or name in self._tasks
                if after is not None and not in_hand:
                    await asyncio.sleep(serving.REREAD_S)
            self._forget(line, gone)
        except Error as error:
            log.debug("%s will read the ballots of %s again: %s", self._link.name, proposer, error)
        finally:
            line.sweep = None

    def _idle(self, line: _Line) -> set[_Name]:
        return line.progress.keys() - self._tasks.keys() - line.waiting.keys()

    def _forget(self, line: _Line, gone: set[_Name]) -> None:
        for name in gone & self._idle(line):
            del line.progress[name]

    def _take(self, line: _Line, paper: BallotPaper) -> None:
        name = paper.id, paper.round
        progress = line.progress.setdefault(name, _Progress())
        if name not in self._tasks and progress.retry_at <= time.monotonic():
            line.waiting[name] = paper
            self._start_next(line)

    def _start_next(self, line: _Line) -> None:
        """A line starts no more than the judge can take at once, so the next free slot goes to another line."""
        if line.waiting and line.started < self._concurrency:
            name, paper = line.waiting.popitem(last=False)
            line.started += 1
            self._tasks[name] = asyncio.create_task(self._answer(line, paper, line.progress[name]))

    async def _answer(self, line: _Line, paper: BallotPaper, progress: _Progress) -> None:
        """A judge that fails casts no vote, and is asked again later."""
        progress.retry_at, id, round = math.inf, paper.id, paper.round
        try:
            with tracing.span_within(paper.trace, "judge", "CONSUMER"):
                ballot, vote = await self._judged(paper)
                # With thousands of votes on their way, the collector would spend its time walking their papers.
                del paper
                if vote and not (self._has_company() and await self._casting.add(ballot, vote)):
                    await ballot.cast(self._link, vote, DELIVERY_S)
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
            line.started -= 1
            self._start_next(line)

    async def _judged(self, paper: BallotPaper) -> tuple[BallotRef, Vote | None]:
        async with self._slots:
            ballot = Ballot.read(paper)
            vote = await self._judge(ballot)
        if vote is not None and not isinstance(vote, Vote):
            raise TypeError(f"a judge returns ayenay.Vote or None, not {type(vote).__name__}")
        return ballot.bare(), vote

    def _has_company(self) -> bool:
        """Whether other votes may be cast along with this one. One that is being traced keeps a request of its own."""
        return len(self._tasks) > 1 and not tracing.sampled_parent()
