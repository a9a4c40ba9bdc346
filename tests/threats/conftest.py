import pytest

from tests.support.deployment import Deployment


@pytest.fixture
async def deployment(home):
    """Only the services that decide and prove, with the council ash, birch and cedar, and the proposer bot."""
    async with Deployment(home) as deployment:
        await deployment.start_services("roster", "quorum", "ledger")
        deployment.ash, deployment.birch, deployment.cedar = await deployment.council()
        deployment.bot = await deployment.member("bot")
        yield deployment
