"""The checker on a real deployment's export, with bugs planted in the services that the simulation leaves out."""

from ayenay_services.ledger import store
from tests.promises.checker import Promise, Seen, check
from tests.promises.checker.seen import Claimed, Proposed, Ran, Reported, Voted
from tests.support.ledgers import export


async def decide_and_act(deployment):
    seen, args = Seen(), {"revision": "a1"}
    ash, birch, cedar = await deployment.council()
    bot = await deployment.member("bot")
    id = (await bot.propose("db.migrate", args, key="first")).id
    seen.add(Proposed("bot", id, "db.migrate", args, "first"))
    for voter, choice in ((ash, "approve"), (birch, "reject"), (cedar, "approve")):
        seen.standing(voter.name, await voter.vote(id, choice, reason=f"{voter.name} has looked"))
        seen.add(Voted(voter.name, id, choice, 1, f"{voter.name} has looked"))
        seen.decision("cedar", await cedar.decision(id))
        async for event in cedar.events(0, follow=False):
            seen.event("cedar", event)
    seen.standing("bot", await bot.claim(id, args))
    seen.add(Claimed("bot", id), Ran("bot", id, args))
    seen.standing("bot", await bot.outcome(id, "succeeded"))
    seen.add(Reported("bot", id, "succeeded"))
    return check(seen, await export(deployment.admin))


async def test_a_sound_deployment_breaks_no_promise(deployment):
    assert await decide_and_act(deployment) == []


async def test_a_feed_that_seals_nothing_is_caught(deployment, monkeypatch):
    async def none_sealed(_db, _entries):
        return set()

    monkeypatch.setattr(store, "still_sealed", none_sealed)

    assert {each.promise for each in await decide_and_act(deployment)} == {Promise.SEALED}
