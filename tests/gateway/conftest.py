from contextlib import AsyncExitStack

import pytest

from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.settings import Settings


@pytest.fixture
async def link(deployment):
    """A connection to the broker with the gateway's own credentials."""
    local = deployment.endpoints
    settings = Settings(local.nats, local.postgres, local.redis, deployment.home.secrets)
    link = await Runtime("gateway", settings, AsyncExitStack()).bus.link.open()
    deployment.exits.push_async_callback(link.close)
    return link
