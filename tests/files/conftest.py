import os

import pytest

from tests.support.deployment import Deployment


@pytest.fixture(autouse=True)
def no_other_deployment(monkeypatch, tmp_path):
    for name in [each for each in os.environ if each.startswith(("AYENAY_", "OTEL_")) and each != "AYENAY_CACHE"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AYENAY_HOME", str(tmp_path / "home"))


@pytest.fixture
async def deployment(home):
    async with Deployment(home) as deployment:
        await deployment.start_services("roster", "quorum", "ledger")
        yield deployment
