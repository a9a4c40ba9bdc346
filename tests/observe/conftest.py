import pytest

from tests.support.deployment import Deployment


@pytest.fixture
async def bare(home):
    """A deployment in which no service runs yet."""
    async with Deployment(home) as deployment:
        yield deployment
