import pytest

from ayenay.client.home import Home
from tests.support.deployment import Deployment
from tests.support.stacks import stopped_afterwards, up


@pytest.fixture
async def supervised(tmp_path):
    """A deployment whose servers and services are processes of their own, under `ayenay up`."""
    async with stopped_afterwards(Home(tmp_path / "home")) as home:
        await up(home)
        async with Deployment(home) as deployment:
            yield deployment
