import pytest

from ayenay.core.durations import Duration
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.settings import Audience, Channel, Reviewer
from tests.support.deployment import Deployment
from tests.support.models import scripted_server

CHANNELS = {"team": Channel(), "oncall": Channel(audience=Audience.ENGINEERS)}


@pytest.fixture
async def gate(home, monkeypatch):
    """A deployment whose gate asks the scripted model `judge`, four reviews at a time. `bot` sends."""
    # A read that is merely slow would count as a setting that cannot be read.
    monkeypatch.setattr("ayenay_services.tone.reviews._READ_S", 60)
    monkeypatch.setattr("ayenay_services.tone.reviews._PILE_UP_EVERY_S", 0.2)
    with scripted_server() as server:
        async with Deployment(home) as deployment:
            model = Reviewer(endpoint=server.url, model="judge", retries=0, concurrency=4, timeout=Duration(60))
            await deployment.start_services(*SERVICES.keys() - {"tone"}, channels=CHANNELS)
            deployment.start_tone = lambda: deployment.start_services("tone", channels=CHANNELS, tone=model)
            deployment.tone, deployment.model = await deployment.start_tone(), server
            deployment.bot = await deployment.member("bot")
            yield deployment
