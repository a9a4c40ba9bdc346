"""A deployment with a live record of every kind, and what must still hold after bad input."""

import asyncio
import secrets
from base64 import b64encode

from ayenay import Credentials
from ayenay.wire.errors import Code
from tests.support import pools
from tests.support.deployment import eventually
from tests.support.ledgers import recount

FAULTS = {Code.INTERNAL, Code.UNAVAILABLE, Code.BUSY}
POLICY = """
[councils.default]

[[rules]]
action = "free"
procedure = "none"

[[rules]]
action = "job"
procedure = "none"
performers = ["ash"]

[[rules]]
action = "tested"
when = [{ arg = "a", lt = 5 }]
"""


class Scene:
    """ash is an agent that proposes, votes and is consulted. birch never answers, so no summa needs a model."""

    def __init__(self, deployment):
        self.deployment, self.admin = deployment, deployment.admin
        # What went wrong, with the input that led to it. A run reports all of it at once.
        self.faults = []

    async def open(self):
        await self.admin.apply_policy(POLICY)
        self.ash, self.birch, self.cedar = await self.deployment.council()
        await self.deployment.member("spare")
        self._begun = set()
        self.deployment.serve(self.ash, perform=self._perform, concurrency=1000)
        await pools.listening(self.ash)
        return self

    async def sound_values(self, service, fields=("id",)):
        """By the name of a field. `id` names new records of that service, in several states."""
        keys, fresh = Credentials.generate().keys, secrets.token_hex(4)
        return {
            "id": await self._records(service, fresh) if "id" in fields else [fresh],
            "action": ["db.drop", "free", "job", "tested"],
            "args": [{"a": 1}],
            "key": [f"{fresh}-{number}" for number in range(50)],
            "name": ["spare", f"new-{fresh}"],
            **{name: ["ash", "cedar"] for name in ("member", "proposer", "performer")},
            "nodes": [["ash", "birch"]],
            "council": ["default"],
            "councils": [[]],
            "channel": ["team"],
            "pattern": ["nothing.*"],
            "parts": [["args"], ["rationale", "reason:birch"]],
            "text": [POLICY if service == "roster" else "The backup has finished."],
            "question": ["Is the index needed?"],
            "salt": ["0" * 32],
            "proposal": ["0" * 64],
            "hash": ["0" * 64],
            "nonce": ["0" * 24],
            "confidence": ["0.5"],
            "broker": [keys.broker],
            "ballot": [b64encode(keys.ballot).decode()],
            **{name: [1] for name in ("round", "turn", "max_rounds", "episode", "seq", "start")},
            "number": [0],
        }

    async def question(self, node):
        asked = await self.ash.consult("Is it so?", [node.name, "birch"], wait=0)
        return await node.question(asked.id)

    async def _records(self, service, fresh):
        ash = self.ash
        if service == "consult":
            return [(await self.question(ash)).id]
        if service == "intent":
            id = (await self.admin.intent("job", {"a": fresh}, wait=0)).id
            await eventually(lambda: self._has_begun(id))
            return [id]
        if service == "tone":
            return [(await ash.send("team", f"Run `rm /tmp/{fresh}` now.")).id]
        if service == "gateway":
            return [(await self.birch.create_token())[1].id]
        asks = (self.cedar, "db.drop"), (ash, "free"), (ash, "free"), (ash, f"db.{fresh}")
        pending, granted, claimed, rejected = [
            (await member.propose(action, {"a": 1}, key=f"{fresh} {number}", rationale="why")).id
            for number, (member, action) in enumerate(asks)
        ]
        await ash.claim(claimed, {"a": 1}, lease=3600)
        for voter in (self.birch, self.cedar):
            await voter.vote(rejected, "reject", reason="no")
        return [pending, pending, granted, claimed, rejected]

    async def _has_begun(self, intent):
        return intent in self._begun

    async def _perform(self, task):
        """It never ends, so that the task stays open to ash's own reports."""
        self._begun.add(task.intent)
        await asyncio.Event().wait()

    def judge(self, code, message, given):
        """A refusal has one of our codes, and is no fault of the service's."""
        if code in FAULTS or code not in {*Code, "usage", "system"} or not message:
            self.faults.append(f"{code}: {message[:200]} <- {given!a:.600}")

    async def check(self, logged=()):
        """Whatever was accepted can be listed, shown to voters and verified."""
        failures = [each for each in logged if each["log_level"] == "error" or each.get("exc_info")]
        assert not self.faults, "\n".join(self.faults)
        assert not failures
        for member in (self.admin, self.ash):
            await member.log(limit=1000)
            await member.inbox()
            await member.questions()
            await member.oversight()
        assert (await recount(self.deployment)).kind == "export"
