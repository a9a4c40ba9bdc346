"""The faults. Each does its harm, yields at the moment that it ends, and then waits until all is whole again.

What it yields says whether the harm was seen to take effect.
"""

import asyncio
import itertools
import signal
from contextlib import asynccontextmanager, suppress

import psutil

from tests.chaos import brokers, databases
from tests.chaos.network import LAN, ROUTES
from tests.support.deployment import eventually

_TERMINATE = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename LIKE 'ayenay\\_%'"
_LOST_REPLIES = 3


class Faults:
    def __init__(self, cluster, load):
        self._cluster, self._load = cluster, load

    @asynccontextmanager
    async def kill_service(self, random, service):
        victims = _one_or_all(random, self._cluster.replicas(service))
        yield await self._restart(random, victims)
        await self._cluster.serving(service)

    @asynccontextmanager
    async def freeze_service(self, random, service):
        """Some freezes outlast the 4 s for which Postgres lets a transaction idle."""
        victims = [
            psutil.Process(self._cluster.pid(name)) for name in _one_or_all(random, self._cluster.replicas(service))
        ]
        for victim in victims:
            victim.send_signal(signal.SIGSTOP)
        await asyncio.sleep(random.uniform(4.5, 8) if random.random() < 0.15 else random.uniform(0.3, 1.5))
        frozen = all(victim.status() == psutil.STATUS_STOPPED for victim in victims)
        for victim in victims:
            victim.send_signal(signal.SIGCONT)
        yield frozen

    @asynccontextmanager
    async def restart_broker(self, random):
        yield await self._restart(random, _one_or_all(random, self._cluster.brokers.names))
        await self._cluster.brokers.whole()

    @asynccontextmanager
    async def flush_redis(self, _random):
        async with self._cluster.redis() as redis:
            key = await eventually(redis.randomkey)
            await redis.set(key := key + b":chaos", 1)
            await redis.flushall()
            yield not await redis.exists(key)

    @asynccontextmanager
    async def kill_redis(self, random):
        yield await self._restart(random, ["redis"])
        await self._cluster.says("redis", b"Ready to accept connections")

    @asynccontextmanager
    async def crash_postgres(self, random):
        servers = self._cluster.databases
        killed = await servers.crash()
        await asyncio.sleep(random.uniform(0, 1))
        servers.launch(servers.primary)
        await servers.answers()
        yield killed
        await self._cluster.says(servers.primary, b"automatic recovery in progress")
        await servers.in_step()

    @asynccontextmanager
    async def drop_connections(self, _random):
        """Every service's to Postgres and Redis, and every member's to the broker."""
        ended = await self._cluster.databases.sql(_TERMINATE)
        async with self._cluster.redis() as redis:
            await redis.client_kill_filter(_type="normal")
        yield self._load.drop_connections() > 0 and any(done for (done,) in ended)

    @asynccontextmanager
    async def lose_commit_reply(self, _random):
        proxy = self._cluster.databases.proxy
        wanted = proxy.lost + _LOST_REPLIES
        proxy.lose(_LOST_REPLIES)
        for attempt in range(1, 600):
            await asyncio.sleep(0.05)
            if proxy.lost == wanted:
                break
            if attempt % 40 == 0:
                # A broker prefers a replica of its own, so the one behind the proxy may be getting no requests.
                self._load.drop_connections()
        proxy.lose(0)
        yield proxy.lost == wanted

    def split_brokers(self, random):
        """One broker loses the other two. Its members and services keep it, and keep Postgres, so both sides act."""
        return self._cut_broker(random, ROUTES)

    def isolate_broker(self, random):
        """One broker loses everything, and its members and services must find another."""
        return self._cut_broker(random, ROUTES, LAN)

    @asynccontextmanager
    async def fail_over(self, random):
        """The primary's host goes silent, and stays so until decisions have resumed on the standby."""
        servers = self._cluster.databases
        with self._cluster.network.cut(servers.primary, LAN):
            silent = await _is_silent(servers.addresses[servers.primary], databases.PORT)
            await asyncio.sleep(random.uniform(0, 2))
            killed = await servers.crash()
            yield await servers.promote() and silent and killed
        await servers.make_standby()

    @asynccontextmanager
    async def _cut_broker(self, random, *bridges):
        cluster, hold_s = self._cluster, random.uniform(1, 14)
        order = random.sample(cluster.brokers.names, len(cluster.brokers.names))

        async def one_with_members_and_services():
            for name in order:
                if {each.startswith("_") for each in await cluster.brokers.attached(name)} == {True, False}:
                    return name
            self._load.drop_connections()
            return None

        victim = await eventually(one_with_members_and_services)
        with cluster.network.cut(victim, *bridges):
            silent = await _is_silent(cluster.brokers.addresses[victim][ROUTES], brokers.ROUTE_PORT)
            await asyncio.sleep(hold_s)
        yield silent
        await cluster.brokers.whole()

    async def _restart(self, random, names):
        killed = await self._cluster.kill(*names)
        await asyncio.sleep(random.uniform(0, 1))
        for name in names:
            self._cluster.start_again(name)
        return killed


# How many of each kind are dealt in a round, beside one kill and one freeze of each service.
_ANYWHERE = {
    "restart_broker": 4,
    "flush_redis": 3,
    "kill_redis": 2,
    "crash_postgres": 3,
    "drop_connections": 3,
    "lose_commit_reply": 4,
}
IN_NAMESPACES = {"split_brokers": 2, "isolate_broker": 2, "fail_over": 1}
_OF_SERVICES = ("kill_service", "freeze_service")
KINDS = (*_OF_SERVICES, *_ANYWHERE, *IN_NAMESPACES)


def one_round(cluster, kinds):
    """Each fault is a kind, and the service that it hits if it hits one. Quorum decides, so it is hit twice."""
    counts = _ANYWHERE | (IN_NAMESPACES if cluster.network.can_cut else {})
    services = [*cluster.services, *{"quorum"} & cluster.services.keys()]
    faults = [*itertools.product(_OF_SERVICES, services), *((kind,) for kind in counts for _ in range(counts[kind]))]
    return [fault for fault in faults if fault[0] in kinds]


def deal(random, faults):
    """Round after round, shuffled. Each starts with one fault of every kind, so that a short run meets them all."""
    while True:
        shuffled = random.sample(faults, len(faults))
        kinds = [kind for kind, *_ in shuffled]
        order = sorted(range(len(kinds)), key=lambda place: kinds.index(kinds[place]) != place)
        yield from (shuffled[place] for place in order)


def _one_or_all(random, names):
    return names if random.random() < 0.5 else [random.choice(names)]


async def _is_silent(address, port):
    with suppress(OSError):
        (await asyncio.wait_for(asyncio.open_connection(address, port), 0.3))[1].close()
        return False
    return True
