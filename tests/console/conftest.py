import pytest

from tests.support.console import Visitor, chromium

POLICY = """
[councils.default]
threshold = "2/3"
approvers = ["cedar"]

[[rules]]
action = "debate.*"
rounds = 2
min_rounds = 2

[[rules]]
action = "fs.read"
read_only = true
procedure = "none"
performers = ["hand*"]
"""


class Office:
    """A council of two agents, ash and birch, and a person, cedar, who is also its approver. bot proposes."""

    def __init__(self, deployment, url):
        self.deployment, self.url = deployment, url

    async def open(self):
        self.ash, self.birch = await self.deployment.council(names=("ash", "birch"))
        self.cedar = await self.deployment.member("cedar", "default", kind="human")
        self.bot = await self.deployment.member("bot")
        await self.deployment.admin.apply_policy(POLICY)
        return self

    async def visitor(self, member=None):
        visitor = await self.deployment.exits.enter_async_context(Visitor(self.url))
        if member:
            await visitor.sign_in(member)
        return visitor


@pytest.fixture
async def office(deployment, gateway, monkeypatch):
    monkeypatch.setattr("ayenay_services.gateway.console.visits.LOOK_EVERY_S", 0.2)
    monkeypatch.setattr("ayenay_services.gateway.console.visits.SIDE_PART_S", 60)
    return await Office(deployment, gateway).open()


@pytest.fixture
async def browser():
    async with chromium() as started:
        yield started
