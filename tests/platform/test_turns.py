"""Whose request a service starts next. The broker and the bus are real, and the test decides when a handler ends."""

import asyncio
from types import SimpleNamespace

import pytest
from redis.asyncio import Redis

from ayenay.client.credentials import Credentials
from ayenay.client.link import Link
from ayenay.wire import subjects
from ayenay.wire.request import Request
from ayenay_services.platform import bus, turns
from ayenay_services.platform.identity import Identity
from ayenay_services.platform.rates import Rates
from tests.support.deployment import Deployment, eventually
from tests.support.raw import RawMember

AT_ONCE = turns.LITTLE // turns.REQUEST_WEIGHT


class Numbered(Request[int], frozen=True):
    number: int
    padding: str = ""


class Service:
    """It holds each request until it is opened."""

    def __init__(self, deployment, clock):
        self.deployment, self.clock = deployment, clock
        self.started = []
        self.most_at_once = self._at_once = 0
        self.open = asyncio.Event()
        self.replies = []

    async def handle(self, sender, request):
        self.started.append((sender, request.number))
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        await self.open.wait()
        await asyncio.sleep(0)
        self._at_once -= 1
        return request.number

    async def send(self, member, count, verb="quorum.propose", padding=b""):
        """Returns once the service has read them all."""
        subject, inbox = subjects.request(member.name, verb), f"{subjects.replies(member.name)}all"
        for number in range(count):
            await member.nats.publish(subject, b'{"number":%d,"padding":"%s"}' % (number, padding), inbox)
        await member.settle()
        await self.bus.link.nats.flush()
        await self.bus.link.nats.flush()

    async def finish(self, count):
        async def all_answered():
            return len(self.replies) == count

        self.open.set()
        await eventually(all_answered)

    def numbers(self, member):
        return [number for sender, number in self.started if sender == member.name]


@pytest.fixture
async def service(home, monkeypatch):
    clock = SimpleNamespace(now=0.0, cpu_step_s=0.0, cpu_s=0.0)

    def process_time():
        clock.cpu_s += clock.cpu_step_s
        return clock.cpu_s

    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now, process_time=process_time))
    monkeypatch.setattr(turns, "_LONGEST_TURN_S", 600)
    async with Deployment(home) as deployment, Redis.from_url(deployment.endpoints.redis) as redis:
        await deployment.start_services("roster")
        link = await Link(deployment.url, Credentials.parse(Identity.read(home.secrets, "quorum").creds)).open()
        deployment.exits.push_async_callback(link.close)
        service = Service(deployment, clock)
        service.bus = bus.Bus(link, "quorum", Rates(redis), turns.Company())
        for verb in ("quorum.propose", "quorum.vote", "quorum.inbox"):
            service.bus.route(Numbered, service.handle, verb)
        await service.bus.listen()
        yield service
        service.open.set()
        await service.bus.drain()


@pytest.fixture
async def members(service):
    async def replied(message):
        service.replies.append(message.data)

    connected = []
    for name in ("ash", "bot"):
        await service.deployment.member(name)
        connected.append(member := await RawMember.connect(service.deployment, name))
        await member.nats.subscribe(f"{subjects.replies(name)}all", cb=replied)
    return connected


async def test_a_quiet_members_request_overtakes_a_backlog_which_keeps_its_own_order(service, members):
    ash, bot = members
    await service.send(ash, 1)
    await service.send(bot, 100)
    await service.send(ash, 1)

    assert service.started == [("ash", 0), *(("bot", number) for number in range(AT_ONCE)), ("ash", 0)]
    await service.finish(102)
    assert service.numbers(bot) == list(range(100))
    assert service.most_at_once <= AT_ONCE + 2


@pytest.mark.parametrize("other", ["none", "long ago", "routine", "a vote"])
async def test_a_backlog_starts_whole_while_nobody_else_waits(service, members, other):
    ash, bot = members
    verb = {"routine": "quorum.inbox", "a vote": "quorum.vote"}.get(other, "quorum.propose")
    await service.send(ash, int(other != "none"), verb)
    service.clock.now += turns.HEED_S * (other == "long ago")

    await service.send(bot, 256)

    assert service.numbers(bot) == list(range(256))


async def test_even_alone_a_member_has_only_so_much_started(service, members):
    _, bot = members
    most = turns.MUCH // turns.REQUEST_WEIGHT

    await service.send(bot, most + 100)

    assert most - 2 <= len(service.started) <= most
    await service.finish(most + 100)
    assert service.numbers(bot) == list(range(most + 100))


async def test_a_backlog_keeps_its_share_however_busy_the_process_is(service, members):
    ash, bot = members
    service.clock.cpu_step_s = 0.01
    await service.send(ash, 1)
    await service.send(bot, 5 * AT_ONCE)
    service.most_at_once = 0

    await service.finish(5 * AT_ONCE + 1)

    assert service.most_at_once == turns.TURN


@pytest.mark.parametrize(("count", "turn"), [(100, turns.LONG_TURN), (600, turns.TURN)])
async def test_votes_get_long_turns_unless_they_have_been_a_flood(service, members, count, turn):
    ash, bot = members
    await service.send(ash, 1)
    await service.send(bot, count, "quorum.vote")
    service.most_at_once = 0

    await service.finish(count + 1)

    assert service.most_at_once == turn


async def test_large_replies_are_served_one_to_a_turn(service, members, monkeypatch):
    ash, bot = members
    monkeypatch.setattr(turns, "_FREE_BYTES", 0)
    await service.send(ash, 1)
    await service.send(bot, 2 * AT_ONCE)
    await service.finish(2 * AT_ONCE + 1)
    service.open.clear()
    await service.send(bot, AT_ONCE + 10)
    service.most_at_once = 0

    await service.finish(3 * AT_ONCE + 11)

    assert service.most_at_once == 1


async def test_a_large_request_counts_for_many(service, members):
    ash, bot = members
    await service.send(ash, 1)

    await service.send(bot, 3, padding=b"x" * turns.LITTLE)

    assert service.numbers(bot) == [0]


async def test_a_turn_that_carried_many_bytes_is_followed_by_a_longer_rest(service, members, monkeypatch):
    ash, bot = members
    rests = []

    async def rest(seconds):
        rests.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(turns, "asyncio", SimpleNamespace(sleep=rest, Event=asyncio.Event))
    await service.send(ash, 1)
    await service.send(bot, AT_ONCE + 1)
    await service.send(bot, 1, padding=b"x" * (turns._FREE_BYTES + turns._BYTES_PER_S // 4))
    await service.send(bot, 5)

    await service.finish(AT_ONCE + 8)

    assert [round(seconds, 2) for seconds in rests if seconds > 0] == [0.25]


async def test_a_request_that_has_waited_too_long_is_refused_and_never_run(service, members):
    ash, bot = members
    await service.send(ash, 1)
    await service.send(bot, AT_ONCE + 5)
    service.clock.now += turns.LONGEST_WAIT_S + 0.1

    await service.finish(AT_ONCE + 6)

    assert service.numbers(bot) == list(range(AT_ONCE))
    assert sum(b'"busy"' in reply and b"bot has sent more" in reply for reply in service.replies) == 5
    await service.send(bot, 1)
    await service.finish(AT_ONCE + 7)
    assert service.replies[-1] == b"0"


async def test_a_members_votes_do_not_wait_behind_its_own_backlog(service, members):
    ash, bot = members
    await service.send(ash, 1)
    await service.send(bot, 50)

    await service.send(bot, 1, "quorum.vote")

    assert service.numbers(bot) == [*range(AT_ONCE), 0]


async def test_a_full_service_refuses_the_backlog_unread_and_still_takes_a_quiet_member(service, members, monkeypatch):
    ash, bot = members
    monkeypatch.setattr(bus, "_TOTAL_WEIGHT", 2 * turns.LITTLE)
    await service.send(bot, 50)

    assert (await bot.ask("quorum.propose", b"not JSON"))["error"]["code"] == "busy"
    await service.send(ash, 1)
    assert service.numbers(ash) == [0]


async def test_a_drain_serves_what_is_still_queued(service, members):
    ash, bot = members
    await service.send(ash, 1)
    await service.send(bot, 40)
    service.open.set()

    await service.bus.drain()

    assert service.numbers(bot) == list(range(40))
    service.bus._subscriptions.clear()
