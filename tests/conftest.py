import secrets
import shutil

import asyncpg
import hypothesis
import msgspec
import pytest
from msgspec.structs import replace

from ayenay.client.home import Home
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.settings import Channel
from tests.support.deployment import Deployment
from tests.support.servers import start_servers

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with start_servers(tmp_path_factory.mktemp("servers")) as started:
        yield started


@pytest.fixture
async def home(servers, tmp_path):
    """A home of its own, on a clone of the empty database. No service runs yet."""
    home, name = Home(tmp_path / "home"), f"test_{secrets.token_hex(6)}"
    shutil.copytree(servers.home.secrets, home.secrets)
    shutil.copytree(servers.home.members, home.members)
    postgres = f"{servers.endpoints.postgres.rpartition('/')[0]}/{name}"
    home.endpoints_file.write_bytes(msgspec.json.encode(replace(servers.endpoints, postgres=postgres)))
    db = await asyncpg.connect(servers.endpoints.postgres, database="postgres")
    await db.execute(f"CREATE DATABASE {name} TEMPLATE ayenay")
    yield home
    await db.execute(f"DROP DATABASE {name} WITH (FORCE)")
    await db.close()


@pytest.fixture
async def deployment(home):
    """A new deployment with every service, which run in the test's own event loop."""
    async with Deployment(home) as deployment:
        deployment.services = await deployment.start_services(*SERVICES, channels={"team": Channel()})
        yield deployment


@pytest.fixture
async def gateway(deployment):
    """The URL of a gateway on the deployment. It may be asked at once."""
    return await deployment.start_gateway()
