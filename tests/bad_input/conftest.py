import asyncio

import pytest
from structlog.testing import capture_logs

from tests.bad_input.capped import Capped
from tests.bad_input.scene import Scene
from tests.support.deployment import Deployment


@pytest.fixture
def logged():
    with capture_logs() as lines:
        yield lines


@pytest.fixture
async def scene(deployment, monkeypatch):
    # The summa's models would take most of the time, and no question here gets two answers.
    monkeypatch.setattr("ayenay_services.consult.summa.synthesis.Synthesis.warm", lambda _: asyncio.sleep(0))
    return await Scene(deployment).open()


@pytest.fixture
async def capped(home):
    async with Deployment(home) as deployment:
        yield (scene := await Capped(deployment).open())
        assert scene.served.process.returncode is None
