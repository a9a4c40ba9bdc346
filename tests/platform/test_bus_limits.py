"""The request rate, and messages around the broker's payload limit."""

import asyncio
import secrets
import socket
import threading
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import replace
from redis.asyncio import Redis

from ayenay.client import link
from ayenay.core import limits
from ayenay.wire import subjects
from ayenay.wire.quorum import CastVote, CastVotes
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform import rates
from ayenay_services.quorum.proposals import rules
from tests.support.deployment import Deployment, refused
from tests.support.raw import RawMember

RATE = 20


@pytest.fixture
def clock(monkeypatch):
    """The rate's second lasts until the test moves on. It is random, since tests share one Redis."""
    clock = SimpleNamespace(second=secrets.randbits(48))
    monkeypatch.setattr(rates, "time", SimpleNamespace(time=lambda: clock.second))
    monkeypatch.setattr(limits, "REQUESTS_PER_S", RATE)
    return clock


async def go_over_the_rate(deployment, clock):
    _, birch, _ = await deployment.council()
    ash = await RawMember.connect(deployment, "ash")
    for _ in range(RATE):
        assert await ash.ask("quorum.inbox") == {"ballots": [], "next": None}
    before = await deployment.events()

    reply = await ash.ask("quorum.propose", {"action": "db.drop"})

    assert reply == {"error": {"code": "busy", "message": f"ash is over the limit of {RATE} requests a second"}}
    assert await deployment.events() == before
    assert (await birch.propose("db.drop")).state == "pending"
    clock.second += 1
    assert (await ash.ask("quorum.propose", {"action": "db.drop"}))["state"] == "pending"


async def test_a_member_over_the_rate_is_refused_alone_and_for_that_second(deployment, clock):
    await go_over_the_rate(deployment, clock)


async def test_the_shortest_votes_in_one_request_each_count_toward_the_rate(deployment, clock):
    ash = await RawMember.connect(deployment, (await deployment.member("ash")).name)
    vote = CastVote("0000", "0" * 64, 1, "reject", bytes(32), bytes(64))
    half = msgspec.json.encode(CastVotes([vote] * (RATE // 2)))

    assert [await ash.ask("quorum.votes", half) for _ in range(2)] == [list(range(RATE // 2))] * 2
    assert (await ash.ask("quorum.inbox"))["error"]["code"] == "busy"


async def test_without_redis_requests_work_and_the_rate_still_holds(home, clock):
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        async with Deployment(home) as deployment:
            redis = f"redis://127.0.0.1:{never_listening.getsockname()[1]}"
            deployment.endpoints = replace(deployment.endpoints, redis=redis)
            await deployment.start_services(*SERVICES)
            await go_over_the_rate(deployment, clock)


async def test_replicas_share_one_rate_through_redis(servers, clock):
    async with Redis.from_url(servers.endpoints.redis) as redis:
        first, second = rates.Rates(redis), rates.Rates(redis)
        for _ in range(RATE - 1):
            first.admit("ash")
        await first.share()
        second.admit("ash")
        await second.share()

    with refused("busy", "over the limit"):
        second.admit("ash")


async def test_a_reply_over_the_brokers_payload_limit_arrives_in_parts(deployment):
    await deployment.council()
    bot = await deployment.member("bot")
    # JSON writes NUL as six bytes.
    rationales = [f"{number} é" + "\x00" * 60_000 for number in range(14)]
    for rationale in rationales:
        await bot.propose("db.drop", rationale=rationale)
    twin = await RawMember.connect(deployment, "bot")
    replies = await twin.nats.subscribe(subjects.replies("bot") + ">")
    await twin.settle()

    decisions = await bot.log()

    assert [decision.rationale for decision in reversed(decisions)] == rationales
    parts = [await replies.next_msg(timeout=10) for _ in range(2)]
    assert [part.headers for part in parts] == [{"Ayenay-Part": "1/2"}, {"Ayenay-Part": "2/2"}]
    assert sum(len(part.data) for part in parts) > twin.nats.max_payload


async def test_a_request_that_the_broker_would_not_take_is_too_large_rather_than_an_outage(deployment):
    await deployment.council()
    bot = await deployment.member("bot")
    # As a broker with a smaller `max_payload` announces.
    bot.link.nats._max_payload = 65 * limits.KIB

    with refused("too_large", "max_payload.* limit of 64 KiB"):
        await bot.propose("db.drop", {"a": "x" * 100_000})

    assert (await bot.propose("db.drop")).state == "pending"


async def test_a_large_request_is_scanned_while_others_are_served_and_its_client_holds_back_more(
    deployment, monkeypatch
):
    monkeypatch.setattr(link, "_UNANSWERED_BYTES", 100_000)
    ash, _, _ = await deployment.council()
    bot, read_content, go_on = await deployment.member("bot"), rules.read_content, threading.Event()
    scanning, loop = asyncio.Queue(), asyncio.get_running_loop()

    def slowly(request, redactor):
        if request.action.startswith("large"):
            loop.call_soon_threadsafe(scanning.put_nowait, request.action)
            assert go_on.wait(30)
        return read_content(request, redactor)

    monkeypatch.setattr(rules, "read_content", slowly)
    large = asyncio.gather(*(bot.propose(f"large.n{number}", {"a": "x" * 100_000}) for number in range(2)))
    await scanning.get()

    assert (await ash.propose("small")).state == "pending"
    assert len({call.payload for call in bot.link._waiting.values()}) <= 1
    go_on.set()
    assert [decision.state for decision in await large] == ["pending"] * 2
