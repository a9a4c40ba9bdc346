import secrets

import pytest

from ayenay.core.signing import attach
from ayenay.wire.entries import MessageCleared, MessageSubmitted
from ayenay.wire.words import MessageKind
from ayenay_services.platform.settings import Channel
from tests.support.deployment import Deployment, eventually
from tests.support.journals import open_journal
from tests.support.receivers import Receivers

_SETTLED = """
SELECT FROM notifier.position WHERE next_seq > $1 AND NOT EXISTS (SELECT FROM notifier.outbox WHERE state = 'waiting')
"""


class Post:
    """A deployment whose notifier the test starts itself, and a journal that stands where the gate would."""

    def __init__(self, deployment, receivers, journal):
        self.deployment = deployment
        self.receivers = receivers
        self._journal = journal

    def channel(self, *services, **options):
        return Channel(tuple(self.receivers.urls[service] for service in services), **options)

    async def start(self, *services, **channels):
        return await self.deployment.start_services("notifier", channels={"ops": self.channel(*services), **channels})

    async def append(self, *events):
        await self._journal.submit(None, lambda batch: [batch.append(event) for event in events])

    async def say(self, text, kind="reply", by="bot", channel="ops"):
        id, kind, ([digest], texts) = secrets.token_hex(16), MessageKind(kind), attach(text)

        def clear(batch):
            entry, _ = batch.append(MessageSubmitted(id, by, channel, kind, digest), texts)
            batch.append(MessageCleared(id, by, channel, kind, entry.seq))

        await self._journal.submit(None, clear)
        return id

    async def settled(self):
        """The outbox, once the notifier has seen all entries so far and no letter waits."""
        [(seq,)] = await self.deployment.sql("SELECT max(seq) FROM journal.entries")
        await eventually(lambda: self.deployment.sql(_SETTLED, seq))
        return await self.deployment.admin.outbox()


@pytest.fixture
async def receivers(monkeypatch):
    receivers = await Receivers().start(monkeypatch)
    yield receivers
    receivers.stop()


@pytest.fixture
async def post(home, receivers, monkeypatch):
    monkeypatch.setattr("ayenay_services.notifier.service._POLL_S", 0.1)
    async with Deployment(home) as deployment:
        await deployment.start_services("roster", "ledger")
        yield Post(deployment, receivers, await open_journal(deployment))
