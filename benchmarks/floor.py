"""The least that a decision can cost in Python here: its messages, three signatures and two shared commits.

It has no policy, no rules, no retries, no reads, no index but one and no tree, and it keeps its state in memory.
"""

import asyncio
import secrets
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import asyncpg
import msgspec
import uvloop
from nacl.signing import SigningKey

from ayenay.client.broker import Broker
from ayenay.client.home import Home
from ayenay.core.signing import entry_digest, is_signed, vote_statement
from ayenay.wire.quorum import VOTES_AT_ONCE
from ayenay_services.local.servers import HOST, programs_for
from benchmarks.measure import VOTERS, arguments

_ID, _KEY, _SIGNATURE, _DIGEST = slice(20), slice(20, 52), slice(52, 116), slice(116, 180)


def _statement(digest: str) -> bytes:
    return vote_statement("floor", digest, 1, "approve", None, None)


async def _connected(url: str) -> Broker:
    await (broker := Broker()).connect(url, reconnect_time_wait=0.05)
    return broker


async def _serve(nats_url: str, postgres_url: str) -> None:
    broker, db = await _connected(nats_url), await asyncpg.connect(postgres_url)
    await db.execute("CREATE TABLE IF NOT EXISTS entries (seq bigserial PRIMARY KEY, body bytea)")
    rows: list[bytes] = []
    messages: list[tuple[str, bytes]] = []
    votes: Counter[bytes] = Counter()
    waiting = asyncio.Event()

    def proposed(_subject: str, reply: str, data: bytes, _headers: object) -> None:
        rows.append(data)
        messages.extend([(reply, b"pending"), *((f"ballot.{voter}", data) for voter in VOTERS)])
        waiting.set()

    def voted(_subject: str, reply: str, data: bytes, _headers: object) -> None:
        messages.append((reply, b"counted"))
        for start in range(0, len(data), _DIGEST.stop):
            vote = data[start : start + _DIGEST.stop]
            if is_signed(vote[_KEY], _statement(vote[_DIGEST].decode()), vote[_SIGNATURE]):
                rows.append(vote)
                votes[id := vote[_ID]] += 1
                if votes[id] == len(VOTERS):
                    del votes[id]
                    rows.append(id)
                    messages.append(("verdict", id))
        waiting.set()

    await broker.listen("propose", proposed)
    await broker.listen("vote", voted)
    await broker.listen("echo", lambda _subject, reply, data, _headers: broker.send(reply, data))
    await broker.flush()
    print("ready", flush=True)
    while await waiting.wait():
        waiting.clear()
        batch, told = rows[:], messages[:]
        del rows[:], messages[:]
        await db.execute("INSERT INTO entries (body) SELECT unnest($1::bytea[])", batch)
        for subject, payload in told:
            broker.send(subject, payload)


@contextmanager
def served(home: Home, postgres_url: str) -> Iterator[str]:
    """A broker of its own, and the process that counts votes. Gives the broker's URL."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    url = f"nats://{HOST}:{port}"
    broker = [programs_for(home).nats, "--addr", HOST, "--port", str(port)]
    with (
        subprocess.Popen(broker, env={"GOMAXPROCS": "1"}, stderr=subprocess.DEVNULL) as nats,
        subprocess.Popen([sys.executable, "-m", __name__, url, postgres_url], stdout=subprocess.PIPE) as counter,
    ):
        try:
            if not (counter.stdout and counter.stdout.readline()):
                raise RuntimeError("the floor's process did not start")
            yield url
        finally:
            counter.terminate()
            nats.terminate()


@asynccontextmanager
async def proposer(url: str) -> AsyncIterator[Callable[[int], asyncio.Future[None]]]:
    """A function that proposes, and whose future is set by the verdict."""
    me, *voters = brokers = [await _connected(url) for _ in range(1 + len(VOTERS))]
    verdicts: dict[bytes, asyncio.Future[None]] = {}

    ready: dict[str, list[bytes]] = {name: [] for name in VOTERS}

    def judge(voter: Broker, name: str, key: SigningKey, _subject: str, _reply: str, data: bytes, _: object) -> None:
        digest = entry_digest(data)
        signature = key.sign(_statement(digest)).signature
        if not ready[name]:
            asyncio.get_running_loop().call_soon(cast, voter, name)
        ready[name].append(b"".join((data[_ID], bytes(key.verify_key), signature, digest.encode())))

    def cast(voter: Broker, name: str) -> None:
        votes, ready[name] = ready[name], []
        for start in range(0, len(votes), VOTES_AT_ONCE):
            voter.send("vote", b"".join(votes[start : start + VOTES_AT_ONCE]), f"reply.{name}")

    def propose(number: int) -> asyncio.Future[None]:
        verdicts[id := secrets.token_hex(10).encode()] = verdict = asyncio.Future()
        me.send("propose", id + msgspec.json.encode(arguments(number)), "reply.proposer")
        return verdict

    await me.listen("verdict", lambda _subject, _reply, id, _headers: verdicts.pop(id).set_result(None))
    for voter, name in zip(voters, VOTERS, strict=True):
        await voter.listen(f"ballot.{name}", partial(judge, voter, name, SigningKey.generate()))
    for broker, name in zip(brokers, ("proposer", *VOTERS), strict=True):
        await broker.listen(f"reply.{name}", lambda *_: None)
        await broker.flush()
    yield propose
    for broker in brokers:
        await broker.close()


if __name__ == "__main__":
    uvloop.run(_serve(*sys.argv[1:]))
