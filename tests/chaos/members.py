"""What each member does, through the public client. All that it is told goes into `seen`."""

import asyncio
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx2

import ayenay
from tests.promises.checker import Seen
from tests.promises.checker.seen import Acknowledged, Claimed, Proposed, Ran, Reported, Told, Voted

PATIENCE_S = 90
_CHOICES = {"a": "approve", "r": "reject", "c": "request_changes", "0": "abstain"}
# A grant can end, or go back to the vote, between the news of it and the claim.
_TOO_LATE = ("expired", "undecided", "rejected")


class Members:
    """A proposal's `votes` argument has a letter for each seat, which says how that seat votes. A dash is silence."""

    def __init__(self):
        self.seen = Seen()
        self.counts = Counter()
        self.surprises = []

    @property
    def decided(self):
        return self.counts["approved"] + self.counts["rejected"]

    @contextmanager
    def expecting(self, what, *codes):
        """Any other error is a failure of the run: no fault lasts as long as a client's patience."""
        try:
            yield
        except ayenay.Error as error:
            if error.code not in codes:
                self.surprises.append(f"{what} ended in {error.code}: {error}")

    def judge(self, voter, seat):
        async def vote(ballot):
            self.seen.ballot(voter.name, ballot)
            # The trigger service's questions come with no letters.
            if choice := _CHOICES.get(ballot.args.get("votes", "aaa")[seat]):
                reason = f"{voter.name} on {ballot.id[:8]}"
                with self.expecting(f"a vote on {ballot.id}", "wrong_state"):
                    self.seen.standing(voter.name, await voter.cast(ballot, ayenay.Vote(choice, reason)))
                    self.seen.add(Voted(voter.name, ballot.id, choice, ballot.round, reason))

        return vote

    def undoer(self, member):
        async def undo(task):
            self.counts["undone"] += 1
            self.seen.add(Claimed(member.name, task.id, undo=True), Ran(member.name, task.id, task.args, undo=True))

        return undo

    async def propose(self, proposer, action, args, **options):
        key = f"job-{args['number']}"
        decision = await proposer.propose(action, args, key=key, **options)
        self.seen.add(Proposed(proposer.name, decision.id, action, args, key))
        self.seen.decision(proposer.name, decision)
        return decision

    async def decide(self, proposer, action, args, wait=PATIENCE_S, **options):
        decision = await self.propose(proposer, action, args, wait=wait, **options)
        self._count(decision.id, decision.state)
        return decision

    async def decide_over_http(self, name, web, args):
        body, key = {"action": "job.run", "args": args}, f"job-{args['number']}"
        async with asyncio.timeout(PATIENCE_S):
            while True:
                try:
                    reply = await web.post("/v1/proposals?wait=60", json=body, headers={"Idempotency-Key": key})
                    if reply.status_code not in (429, 503):
                        break
                except httpx2.TransportError:
                    pass
                await asyncio.sleep(0.1)
        told = reply.raise_for_status().json()
        self.seen.add(Proposed(name, told["id"], "job.run", args, key))
        self.seen.add(Told(name, told["id"], told["state"], told["execution"], datetime.now(UTC)))
        self._count(told["id"], told["state"])

    async def run(self, claimers, decision, outcome):
        """All of one member's processes race for the grant. With no outcome, the winner goes silent."""
        refusals = []

        async def attempt(claimer):
            try:
                standing = await claimer.claim(decision.id, decision.args, lease=30 if outcome else 1)
            except ayenay.Error as error:
                refusals.append(error.code)
                if error.code not in (*_TOO_LATE, "already_claimed"):
                    raise
                return
            self.seen.standing(claimer.name, standing)
            self.seen.add(Claimed(claimer.name, decision.id), Ran(claimer.name, decision.id, decision.args))
            self.counts["run"] += 1
            if outcome:
                self.seen.standing(claimer.name, await claimer.outcome(decision.id, outcome, timeout=PATIENCE_S))
                self.seen.add(Reported(claimer.name, decision.id, outcome))
            else:
                await claimer.abandon(decision.id)

        await asyncio.gather(*map(attempt, claimers))
        self.counts["claims that lost a race"] += refusals.count("already_claimed")
        # A silent winner's short lease can lapse before it hears that it won, and then it rightly never does.
        if outcome and refusals.count("already_claimed") == len(claimers):
            self.surprises.append(f"{decision.id} was claimed, and no claimer was told that it had won")

    async def withdraw(self, proposer, id):
        with self.expecting(f"withdrawing {id}", "wrong_state"):
            self.seen.standing(proposer.name, await proposer.withdraw(id))
            self.seen.add(Acknowledged(proposer.name, id, "proposal_withdrawn", {}))
            self.counts["withdrawn"] += 1

    async def pry(self, readers, id):
        """Each looks at a round that may still be open."""
        for reader in readers:
            decision = await reader.decision(id)
            self.seen.decision(reader.name, decision)
            self.counts["looks at an open round"] += decision.state == "pending"

    async def follow_the_feed(self, reader):
        expected = 0
        async for event in reader.events(expected):
            if event.seq != expected:
                self.surprises.append(f"the feed gave entry {event.seq} in place of {expected}")
            expected = event.seq + 1
            self.seen.event(reader.name, event)

    def _count(self, id, state):
        self.counts[str(state)] += 1
        if state == "pending":
            self.surprises.append(f"{id} was still pending when its proposer's patience ended")
