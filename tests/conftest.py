import gc
import os
import secrets
import shutil
import sys
from pathlib import Path

import asyncpg
import hypothesis
import msgspec
import pytest
from msgspec.structs import replace

from ayenay.client.home import Home
from ayenay_services.platform.settings import Channel
from tests.support.deployment import Deployment
from tests.support.needs import services_for
from tests.support.servers import scratch_folder, start_servers
from tests.support.synthesizer import shared_synthesizer

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure():
    # Container images often set this, and each process that a test starts would then compile the product again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # The collector would otherwise walk every imported module, again and again.
    gc.set_threshold(10_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def servers():
    with scratch_folder() as folder, start_servers(Path(folder)) as started:
        yield started


@pytest.fixture(scope="session")
def synthesizer():
    with shared_synthesizer() as shared:
        yield shared


@pytest.fixture
async def home(servers, synthesizer, tmp_path, monkeypatch):
    """A home of its own, on a clone of the empty database. No service runs yet."""
    # Otherwise each connection prepares for TLS, and is told that there is none.
    monkeypatch.setenv("PGSSLMODE", "disable")
    monkeypatch.setattr("ayenay_services.consult.summa.synthesis.LocalSynthesizer", synthesizer.unless_given)
    home, name = Home(tmp_path / "home"), f"test_{secrets.token_hex(6)}"
    shutil.copytree(servers.home.secrets, home.secrets)
    shutil.copytree(servers.home.members, home.members)
    postgres = f"{servers.endpoints.postgres.rpartition('/')[0]}/{name}"
    home.endpoints_file.write_bytes(msgspec.json.encode(replace(servers.endpoints, postgres=postgres)))
    db = await asyncpg.connect(servers.endpoints.postgres, database="postgres")
    await servers.clone(db, name)
    yield home
    await db.execute(f"DROP DATABASE {name} WITH (FORCE)")
    await db.close()


@pytest.fixture
async def deployment(home, request):
    """A new deployment, whose services run in the test's own event loop."""
    async with Deployment(home) as deployment:
        deployment.services = await deployment.start_services(*services_for(request.node), channels={"team": Channel()})
        yield deployment


@pytest.fixture
async def gateway(deployment):
    """The URL of a gateway on the deployment. It may be asked at once."""
    return await deployment.start_gateway()
