from contextlib import contextmanager

import pytest

from tests.support.clockwork import FIVE, Clockwork
from tests.support.deployment import Deployment
from tests.support.ledgers import recount


class Scales(Clockwork):
    """Five members of ops, under one rule for `job`."""

    def __init__(self, rule, weights=None, **options):
        self.weights = weights or {}
        super().__init__(f'[councils.ops]\n[[rules]]\naction = "job"\n{rule}', FIVE, **options)

    def job(self, by="bot", **votes):
        return self.cast(self.propose("job", by=by), **votes)

    def cast(self, proposal, **votes):
        """A vote is a word, or a word and a confidence."""
        for member, vote in votes.items():
            choice, confidence = (vote, None) if isinstance(vote, str) else vote
            self.vote(proposal, member, choice, confidence=confidence)
        return proposal

    @contextmanager
    def _docket(self, texts=None):
        with super()._docket(texts) as docket:
            docket.weights = self.weights
            yield docket


@pytest.fixture
def scales():
    return Scales


@pytest.fixture
async def deployment(home):
    """Without the trust service, so that the weights are the test's own. All must verify afterwards."""
    async with Deployment(home) as deployment:
        await deployment.start_services("roster", "quorum", "ledger")
        yield deployment
        await recount(deployment)
