import pytest

from ayenay.client.home import Home
from tests.support.stacks import stopped_afterwards


@pytest.fixture
async def fresh(tmp_path):
    """A home that does not exist yet, with a space and an accent in its path."""
    async with stopped_afterwards(Home(tmp_path / "my café" / "home")) as home:
        yield home
