"""What a feature cannot do without, each part timed bare, in the same run and on the same Postgres."""

import asyncio
import statistics
import time
import tomllib
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import asyncpg
import msgspec
from msgspec import Struct
from msgspec.structs import astuple
from nacl.signing import SigningKey

from ayenay.client.broker import Broker
from ayenay.core.signing import is_signed
from ayenay.wire.quorum import VoteView
from ayenay.wire.words import Choice
from benchmarks.doors.cases import Case
from benchmarks.processes import BASELINE

_VOTE, _VOTES = VoteView("ash", Choice.APPROVE, None, None, 1, False, datetime.now(UTC)), 1000


class Needs(Struct, frozen=True):
    """How many of each; or, as `prices` gives it, the milliseconds of one."""

    # To another process by the broker, and back.
    trips: float = 0
    signed: float = 0
    checked: float = 0
    # Of one row.
    commits: float = 0
    reads: float = 0
    # The arguments go one way by the broker, and are hashed and parsed.
    passed: float = 0
    # What the arguments add to a commit.
    stored: float = 0
    # A vote is read from Postgres, goes one way by the broker, and is parsed.
    listed: float = 0
    # The policy's text is parsed as TOML.
    policies: float = 0
    # One starts, and only imports nats, msgspec and nacl.
    processes: float = 0

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def cost_ms(self, prices: "Needs") -> float:
        return float(sum(count * price for count, price in zip(astuple(self), astuple(prices), strict=True)))


async def _median_ms(work: Callable[[], Awaitable[Any] | object], repeats: int = 25) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        if isinstance(pending := work(), Awaitable):
            await pending
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


async def _import() -> None:
    if await (await asyncio.create_subprocess_shell(BASELINE)).wait():
        raise RuntimeError("the bare process failed")


async def prices(case: Case, broker_url: str, postgres_url: str) -> Needs:
    """`broker_url` is that of `benchmarks.floor.served`."""
    broker, db, replies = Broker(), await asyncpg.connect(postgres_url), asyncio.Queue[bytes]()
    await broker.connect(broker_url)
    await broker.listen("echoed", lambda _subject, _reply, data, _headers: replies.put_nowait(data))
    await db.execute("CREATE TABLE IF NOT EXISTS bare (seq bigserial PRIMARY KEY, body bytea)")
    await db.execute("ALTER TABLE bare ALTER body SET STORAGE EXTERNAL")
    args, policy, key = msgspec.json.encode(case.arguments()), case.policy(), SigningKey.generate()
    signature = key.sign(statement := bytes(150)).signature

    async def echo(data: bytes) -> None:
        broker.send("echo", data, "echoed")
        await replies.get()

    insert, select = "INSERT INTO bare (body) VALUES ($1)", "SELECT body FROM bare WHERE seq = $1"
    trip_ms, commit_ms = await _median_ms(lambda: echo(b"{}")), await _median_ms(lambda: db.execute(insert, b"{}"))
    read_ms = await _median_ms(lambda: db.fetch(select, 1))

    async def one_way_ms(data: bytes) -> float:
        return max(0, await _median_ms(lambda: echo(data)) - trip_ms) / 2

    votes = msgspec.json.encode([_VOTE] * _VOTES)
    row = await db.fetchval(f"{insert} RETURNING seq", votes)
    votes_ms = max(0, await _median_ms(lambda: db.fetch(select, row)) - read_ms) + await one_way_ms(votes)
    votes_ms += await _median_ms(lambda: msgspec.json.decode(votes, type=list[VoteView]))
    found = Needs(
        trips=trip_ms,
        signed=await _median_ms(lambda: key.sign(statement)),
        checked=await _median_ms(lambda: is_signed(bytes(key.verify_key), statement, signature)),
        commits=commit_ms,
        reads=read_ms,
        passed=await one_way_ms(args) + await _median_ms(lambda: (sha256(args).digest(), msgspec.json.decode(args))),
        stored=max(0, await _median_ms(lambda: db.execute(insert, args), 9) - commit_ms),
        listed=votes_ms / _VOTES,
        policies=await _median_ms(lambda: tomllib.loads(policy), 5),
        processes=await _median_ms(_import, 5),
    )
    await broker.close()
    await db.close()
    return found
