import json

import msgspec
import pytest

from ayenay import Vote
from tests.support import journals
from tests.support.deployment import eventually
from tests.support.ledgers import recount, verify

NAMES = ("ash", "birch", "cedar", "elm", "fir")


class Chamber:
    """Five members, and a proposer that is not one of them."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.admin = deployment.admin

    async def convene(self, rule="", council="", threshold="action"):
        await self.admin.apply_policy(
            f'[councils.default]\nthreshold = "{threshold}"\n{council}\n[[rules]]\naction = "*"\n{rule}'
        )
        self.members = await self.deployment.council(names=NAMES)
        self.bot = await self.deployment.member("bot")
        return self.members

    async def round(self, id, votes, reply=False):
        """`votes` has a letter for each member: approve, reject, x to abstain, changes, or - for no vote."""
        words = {"a": "approve", "r": "reject", "x": "abstain", "c": "request_changes"}
        # Ballots are taken first, since the round may close before the last vote.
        voting = [
            (each, await each.ballot(id), words[vote])
            for each, vote in zip(self.members, votes, strict=True)
            if vote != "-"
        ]
        for member, ballot, word in voting:
            replies = dict.fromkeys(ballot.points, "I have weighed that.") if reply else None
            await member.cast(ballot, Vote(word, f"{member.name} in round {ballot.round}", replies=replies))
        return await self.bot.decision(id)

    async def decide(self, votes, args=None, **options):
        return await self.round((await self.bot.propose("job", args, **options)).id, votes)

    async def skip(self, **span):
        await journals.skip(self.deployment, **span)

    async def until(self, id, **fields):
        async def probe():
            decision = await self.bot.decision(id)
            return all(getattr(decision, name) == value for name, value in fields.items()) and decision

        return await eventually(probe)


@pytest.fixture
async def chamber(deployment):
    """Whatever a test does with it, the export and every receipt must verify afterwards."""
    yield Chamber(deployment)
    await recount(deployment)
    [key] = await deployment.admin.ledger_keys()
    for decision in await deployment.admin.log():
        verify(json.loads(msgspec.json.encode(await deployment.admin.receipt(decision.id))), key)
