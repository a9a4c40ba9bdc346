import asyncio

import pytest

from ayenay import Vote
from ayenay.wire.entries import ResultsJudged
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.settings import Model
from tests.support import pools
from tests.support.models import scripted_server

POLICY = """
[councils.default]

[[rules]]
action = "fs.read"
read_only = true
procedure = "none"
performers = ["hand*"]
verifiers = ["red*"]
submitters = ["bot"]

[[rules]]
action = "fs.write"
performers = ["hand*"]
verifiers = ["red*"]

[[rules]]
action = "fs.touch"
procedure = "none"
performers = ["hand*"]
verifiers = ["red*"]
"""


class Crew:
    """A bot that submits, and members that serve as they are told. `done` lists every task that one began."""

    def __init__(self, deployment, bot):
        self.deployment, self.bot = deployment, bot
        self.members, self.serving, self.done = {}, {}, []

    async def hire(self, **handlers):
        """Those named red... check, and the others perform."""
        for name, handler in handlers.items():
            member = self.members[name] = await self.deployment.member(name, department=name)
            duty = "verify" if name.startswith("red") else "perform"
            self.serving[name] = self.deployment.serve(member, **{duty: self._noting(name, handler)})
            await pools.listening(member)

    def _noting(self, name, handler):
        def handle(task):
            self.done.append((name, task))
            return handler(task)

        return handle

    def performed_by(self):
        return [name for name, task in self.done if task.duty == "perform"]

    async def hire_mute(self, name):
        """It offers to perform, and then does nothing."""
        mute, offers = await self.deployment.member(name), []

        def offer(_subject, reply, *_):
            offers.append(asyncio.create_task(mute.link.nats.publish(reply, b'{"performs": true}')))

        await mute.link.nats.listen(f"ayenay.v1.to.{name}.call", offer)
        await mute.link.nats.flush()
        return mute

    async def voters(self, vote="approve"):
        for voter in await self.deployment.council():
            self.deployment.serve(voter, vote=lambda _: Vote(vote))

    async def judged(self):
        events = await self.deployment.events(ResultsJudged)
        return [each for event in events for each in (event.performers | event.checkers).items()]

    async def use_arbiter(self, *responses):
        server = self.deployment.exits.enter_context(scripted_server())
        server.script("judge", *responses)
        await self.deployment.services.aclose()
        await self.deployment.start_services(*SERVICES, arbiter=Model(endpoint=server.url, model="judge", retries=0))
        return server


@pytest.fixture
async def crew(deployment):
    await deployment.admin.apply_policy(POLICY)
    return Crew(deployment, await deployment.member("bot"))
