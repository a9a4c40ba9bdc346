"""A short, bounded stream of decisions that remembers all that it was told."""

import asyncio
import itertools
from collections import Counter
from contextlib import asynccontextmanager

from ayenay.wire.entries import ProposalOpened, VerdictReached
from tests.support.deployment import eventually

IN_FLIGHT = 16
MOST_DECISIONS = 10_000


class Load:
    def __init__(self, deployment):
        self.deployment = deployment
        self.proposals, self.votes, self.verdicts = {}, set(), {}
        self._numbers = itertools.islice(itertools.count(), MOST_DECISIONS)
        self._stopping = False

    @asynccontextmanager
    async def running(self):
        """On leaving, every decision that was begun is finished."""
        self.voters, self.bot = await self.deployment.council(), await self.deployment.member("bot")
        async with asyncio.TaskGroup() as group:
            for _ in range(IN_FLIGHT):
                group.create_task(self._keep_deciding())
            yield self
            self._stopping = True

    async def decides(self, more):
        wanted = len(self.verdicts) + more

        async def enough():
            return len(self.verdicts) >= wanted

        await eventually(enough)

    async def check_nothing_was_lost(self):
        kept = {each.id: each for each in await self.bot.log(limit=MOST_DECISIONS)}
        assert {id: each.args["number"] for id, each in kept.items()} == self.proposals
        assert {(id, vote.member, vote.vote) for id, each in kept.items() for vote in each.votes} == self.votes
        assert {id: each.state for id, each in kept.items()} == self.verdicts
        assert self.verdicts == {id: "approved" if n % 2 else "rejected" for id, n in self.proposals.items()}
        for kind in (ProposalOpened, VerdictReached):
            assert Counter(event.id for event in await self.deployment.events(kind)) == Counter(list(kept))
        numbers = [seq for (seq,) in await self.deployment.sql("SELECT seq FROM journal.entries ORDER BY seq")]
        assert numbers == list(range(len(numbers)))

    async def _keep_deciding(self):
        for number in self._numbers:
            if self._stopping:
                return
            id = (await self.bot.propose("job.run", {"number": number}, key=f"job-{number}")).id
            self.proposals[id] = number
            choices = ("approve", "reject", "approve" if number % 2 else "reject")
            await asyncio.gather(*map(self._vote, self.voters, [id] * 3, choices))
            self.verdicts[id] = (await self.bot.decision(id)).state

    async def _vote(self, voter, id, choice):
        await voter.vote(id, choice)
        self.votes.add((id, voter.name, choice))
