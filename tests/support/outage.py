"""A council of three on short timers, two of whose members can be taken away and brought back."""

from ayenay.wire.entries import BallotDelivered
from tests.support.deployment import eventually

# An action of each class, named for it. Any other action is critical.
CLASSES = "".join(f'[[rules]]\naction = "{name}"\nclass = "{name}"\n' for name in ("routine", "consensus", "emergency"))

_ALL_THERE = """
SELECT 1 FROM health.watches WHERE council = $1 AND quorum AND silent = '{}'
AND (SELECT count(*) FROM json_each(convert_from(record, 'UTF8')::json -> 'agents')) = 3
"""


def council(name="ops", window="1h", decisions=20, threshold="2/3", undo_grace="100ms", **health):
    timers = {"probe_every": "100ms", "degrade_after": "400ms", "restore_after": "200ms"} | health
    lines = "\n".join(
        f"{key} = {str(value).lower() if isinstance(value, int) else repr(value)}" for key, value in timers.items()
    )
    return f"""
[councils.{name}]
threshold = "{threshold}"
[councils.{name}.health]
{lines}
[councils.{name}.budget]
decisions = {decisions}
[councils.{name}.ratification]
window = "{window}"
undo_grace = "{undo_grace}"
"""


def pass_on(_ballot):
    return None


class Triad:
    """The first member stays, and proposes. `undone` lists the undo tasks that it has been given."""

    def __init__(self, deployment, council="ops", names=("ash", "birch", "cedar")):
        self.deployment = deployment
        self.council = council
        self.names = names
        self.undone = []
        self._serving = {}

    async def start(self):
        self.proposer, *self.others = await self.deployment.council(self.council, self.names)
        self.deployment.serve(self.proposer, vote=pass_on, undo=self.undone.append)
        self.bring_back(pass_on)
        await self.all_there()
        return self

    async def all_there(self):
        await eventually(lambda: self.deployment.sql(_ALL_THERE, self.council))

    def take_away(self, *members):
        for member in members or self.others:
            self._serving.pop(member).cancel()

    def bring_back(self, judge, *members, **options):
        for member in members or self.others:
            self._serving[member] = self.deployment.serve(member, vote=judge, **options)

    async def health(self):
        return (await self.deployment.admin.health())[self.council]

    async def settles(self, condition):
        async def probe():
            return condition(health := await self.health()) and health

        return await eventually(probe)

    async def degrade(self):
        self.take_away()
        return await self.settles(lambda health: health.mode == "degraded")

    async def restore(self, judge=pass_on):
        self.bring_back(judge)
        return await self.settles(lambda health: health.mode == "standard")

    async def act(self, action, args, outcome="succeeded", **options):
        """Propose, and go ahead on the grant. After a stall, that comes only with the next round of probes."""
        decision = await self.proposer.propose(action, args, wait=60, **options)
        await self.proposer.claim(decision.id, args)
        await self.proposer.outcome(decision.id, outcome)
        return decision

    async def delivered(self, id):
        """Wait until both of the others have had its ballot."""

        async def probe():
            had = {each.member for each in await self.deployment.events(BallotDelivered) if each.id == id}
            return had >= set(self.names[1:])

        await eventually(probe)

    async def until(self, id, **fields):
        async def probe():
            decision = await self.deployment.admin.decision(id)
            return all(getattr(decision, name) == value for name, value in fields.items()) and decision

        return await eventually(probe)
