import pytest

PATIENCE_S = 150


class Panel:
    """A bot that asks, and three nodes of different families."""

    def __init__(self, deployment, bot, nodes):
        self.deployment, self.bot, self.nodes = deployment, bot, nodes
        self.asked = []

    def serve(self, **scripts):
        """Each node gives a fixed answer, the next of a list, or what a function returns."""
        for name, script in scripts.items():
            self.deployment.serve(self.nodes[name], answer=self._handler(name, script))

    def _handler(self, name, script):
        async def answer(question):
            self.asked.append((name, question))
            if callable(script):
                return script(question)
            return script[question.turn - 1] if isinstance(script, list) else script

        return answer

    async def open(self, nodes=("ash", "birch", "cedar"), question="Should we migrate the database today?", **terms):
        return await self.bot.consult(question, nodes, wait=0, **terms)

    async def end(self, id):
        ended = await self.bot.consultation(id, wait=PATIENCE_S)
        assert (ended.stage, ended.problem) == ("done", None)
        return ended

    async def summa(self, *args, **terms):
        return (await self.end((await self.open(*args, **terms)).id)).summa


@pytest.fixture
async def panel(deployment):
    families = {"ash": "oak", "birch": "pine", "cedar": "yew"}
    nodes = {name: await deployment.member(name, family=family) for name, family in families.items()}
    return Panel(deployment, await deployment.member("bot"), nodes)
