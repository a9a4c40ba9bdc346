from contextlib import AsyncExitStack

import pytest

from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.settings import Settings
from tests.support.http import Http


@pytest.fixture
async def link(deployment):
    """A connection to the broker with the gateway's own credentials."""
    local = deployment.endpoints
    settings = Settings(local.nats, local.postgres, local.redis, deployment.home.secrets)
    link = await Runtime("gateway", settings, AsyncExitStack()).bus.link.open()
    deployment.exits.push_async_callback(link.close)
    return link


@pytest.fixture
def over_http(deployment, gateway):
    """Gives an HTTP client with a new token of a member's."""

    async def connect(member, url=gateway):
        return await deployment.exits.enter_async_context(Http(url, *await member.create_token()))

    return connect
