import pytest

from tests.faults.conftest import supervised
from tests.support import outage

__all__ = ["supervised"]


@pytest.fixture
async def triad(deployment):
    await deployment.admin.apply_policy(outage.council() + outage.CLASSES)
    return await outage.Triad(deployment).start()
