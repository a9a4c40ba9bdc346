"""A paced mix of work, picked from a seed."""

import asyncio
import itertools
import socket
import time
from contextlib import asynccontextmanager, suppress

import httpx2

from ayenay.client.serving import set_within
from tests.chaos.cluster import CHANNEL
from tests.chaos.members import PATIENCE_S
from tests.support.deployment import eventually
from tests.support.outage import council

_BUDGET = 5
POLICY = f"""
default_council = "ops"
[councils.ops]
{council("edge", decisions=_BUDGET, probe_every="500ms", failures=2, degrade_after="1s", restore_after="500ms")}
[[rules]]
action = "job.hurry"
deadline = "1s"
grant = "2s"
[[rules]]
action = "edge.critical"
council = "edge"
[[rules]]
action = "edge.*"
council = "edge"
class = "routine"
"""
_IN_FLIGHT = 256
_PROPOSERS = 4
# Each ends in a verdict once all three have voted.
_VOTES = ("aaa", "aaa", "aar", "raa", "a0a", "aa-", "-aa", "arr", "rrr", "rca", "0ra")


class Load:
    def __init__(self, deployment, members, random, rate):
        self._deployment, self._members, self._random, self._rate = deployment, members, random, rate
        self._numbers = itertools.count()
        self._clients, self._messages = [], []
        self._stopping = asyncio.Event()

    @asynccontextmanager
    async def running(self):
        """On leaving, all that was begun is finished, or has had its time to."""
        await self._enrol()
        members = self._members
        async with asyncio.TaskGroup() as background:
            judges = [each.serve(vote=members.judge(each, seat)) for seat, each in enumerate(self._voters)]
            lone = self._lone.serve(vote=lambda _: None, undo=members.undoer(self._lone))
            serving = [*map(background.create_task, [*judges, lone, members.follow_the_feed(self._voters[0])])]
            async with asyncio.TaskGroup() as self._work:
                self._work.create_task(self._keep_pace())
                serving.append(background.create_task(self._come_and_go()))
                yield self
                self._stopping.set()
            await self._settle()
            for task in serving:
                task.cancel()

    async def time_decisions(self):
        """Each proposer proposes now. Gives the seconds that each waited for its verdict."""
        started_at = time.monotonic()

        async def timed(deciding):
            await self._watched(deciding)
            return time.monotonic() - started_at

        asked = [self._members.decide(each, "job.run", self._args("aaa")) for each, _ in self._proposers]
        return await asyncio.gather(*map(timed, [*asked, self._over_http("aaa")]))

    def drop_connections(self):
        """Break every member's connection to the broker, and tell how many there were."""
        connected = [client.link.nats for client in self._clients if client.link.nats.is_connected]
        for broker in connected:
            with suppress(OSError), socket.socket(fileno=socket.dup(_descriptor(broker))) as connection:
                connection.shutdown(socket.SHUT_RDWR)
        return len(connected)

    async def _enrol(self):
        deployment = self._deployment

        async def enrolled(name, *councils, processes=1):
            await (await deployment.member(name, *councils)).close()
            clients = [await deployment.connect(name, timeout=PATIENCE_S) for _ in range(processes)]
            self._clients += clients
            return clients

        await deployment.admin.apply_policy(POLICY)
        self._voters = [(await enrolled(name, "ops"))[0] for name in ("ash", "birch", "cedar")]
        self._lone, *self._far = [(await enrolled(name, "edge"))[0] for name in ("elm", "fir", "hazel")]
        self._proposers = [await enrolled(f"bot-{number}", processes=2) for number in range(_PROPOSERS)]
        token, _ = await (await enrolled("web"))[0].create_token()
        headers = {"Authorization": f"Bearer {token}"}
        web = httpx2.AsyncClient(
            base_url=deployment.endpoints.http, headers=headers, trust_env=False, timeout=PATIENCE_S
        )
        self._web = await deployment.exits.enter_async_context(web)

    async def _keep_pace(self):
        jobs = {self._ordinary: 90, self._hurried: 3, self._withdrawn: 3, self._from_the_web: 2, self._message: 2}
        slots, due_at = asyncio.Semaphore(_IN_FLIGHT), time.monotonic()
        while not self._stopping.is_set():
            await slots.acquire()
            [job] = self._random.choices(list(jobs), list(jobs.values()))
            task = self._work.create_task(self._watched(job(self._random.choice(self._proposers))))
            task.add_done_callback(lambda _: slots.release())
            # Time that was lost to a fault is not made up.
            due_at = max(due_at + 1 / self._rate, time.monotonic() - 0.1)
            await asyncio.sleep(due_at - time.monotonic())

    async def _watched(self, job):
        with self._members.expecting(job.__qualname__):
            await job

    def _args(self, votes):
        return {"number": next(self._numbers), "votes": votes}

    async def _ordinary(self, processes, action="job.run", votes=_VOTES, **options):
        random = self._random
        args, claimers = self._args(random.choice(votes)), processes[: random.choice((1, 1, 1, 2))]
        [outcome] = random.choices(("succeeded", "failed", None), (90, 8, 2))
        decision = await self._members.decide(processes[0], action, args, **options)
        if decision.claimable:
            await self._members.run(claimers, decision, outcome)

    async def _hurried(self, processes):
        """It lacks the votes or races its deadline, while others try to see how it stands."""
        args = self._args(self._random.choice(("a--", "-r-", "ar-", "aa-")))
        decision = await self._members.propose(processes[0], "job.hurry", args)
        await asyncio.sleep(0.1)
        await self._members.pry([*self._voters, processes[1], self._deployment.admin], decision.id)
        await self._members.decide(processes[1], "job.hurry", args)

    async def _withdrawn(self, processes):
        args = self._args(self._random.choice(("a--", "aaa", "rr-")))
        await self._members.withdraw(processes[1], (await self._members.propose(processes[0], "job.run", args)).id)

    def _from_the_web(self, _processes):
        return self._over_http(self._random.choice(_VOTES))

    def _over_http(self, votes):
        return self._members.decide_over_http("web", self._web, self._args(votes))

    async def _message(self, processes):
        sent = await processes[0].send(CHANNEL, f"Job {next(self._numbers)} has run.")
        self._messages.append((processes[0], sent.id))

    async def _come_and_go(self):
        """Two of a council of three leave, the third goes past its budget, and they return to ratify or undo."""
        while True:
            async with asyncio.TaskGroup() as present:
                judges = [each.serve(vote=self._members.judge(each, seat)) for seat, each in enumerate(self._far)]
                serving = [*map(present.create_task, judges)]
                await self._until_edge(lambda health: health.mode == "standard" and health.quorum)
                if await set_within(self._stopping, 3):
                    await asyncio.Future()
                for task in serving:
                    task.cancel()
            await self._until_edge(lambda health: health.mode == "degraded")
            for action in [] if self._stopping.is_set() else ["edge.critical", *["edge.fix"] * (_BUDGET + 2)]:
                # A deferred one waits for the others to return, whatever faults come first.
                job = self._ordinary([self._lone], action, ("aa", "rr"), undo=("edge.unfix", {}), wait=600)
                self._work.create_task(self._watched(job))
            await set_within(self._stopping, 2)

    async def _until_edge(self, condition):
        while not self._stopping.is_set():
            health = await self._lone.health()
            if "edge" in health and condition(health["edge"]):
                return
            await asyncio.sleep(0.25)

    async def _settle(self):
        """If the time runs out, the checker says what is left hanging."""
        admin = self._deployment.admin

        async def settled():
            work = await admin.workload()
            return not (work.pending or work.deferred or work.claimed or (await admin.oversight()).unsettled)

        with suppress(AssertionError):
            await eventually(settled)
        for sender, id in self._messages:
            await self._watched(sender.message(id))


def _descriptor(broker):
    return broker._transport._io_writer.get_extra_info("socket").fileno()
