import asyncio
import json
from contextlib import aclosing

import ayenay
from ayenay.client import auditing
from ayenay.wire import subjects
from tests.support.deployment import eventually, start_cli


async def take(events, count):
    return [await asyncio.wait_for(anext(events), 20) for _ in range(count)]


async def test_a_sealed_vote_is_an_anonymous_placeholder_until_its_round_closes(deployment):
    ash, birch, _ = await deployment.council()
    bot = await deployment.member("bot")
    heard = await bot.link.nats.subscribe(subjects.EVENTS)
    asked = await bot.propose("db.drop", {"secret": "argument"})
    await ash.vote(asked.id, "reject", reason="secret reason")

    while json.loads((message := await heard.next_msg(20)).data)["seq"] <= asked.seq:
        assert b"secret" not in message.data
    assert (message.subject, json.loads(message.data)) == ("ayenay.v1.events.sealed", {"seq": asked.seq + 1})
    assert [event.kind async for event in bot.events(asked.seq, follow=False)] == ["proposal_opened", "sealed"]

    await birch.vote(asked.id, "reject")
    later = [event async for event in bot.events(asked.seq + 1, follow=False)]
    assert [event.kind for event in later] == ["vote_cast", "vote_cast", "verdict_reached"]
    assert "secret" not in repr(later)


async def test_the_iterator_has_no_gap_or_repeat_through_lost_pushes_and_an_outage(deployment, monkeypatch):
    monkeypatch.setattr(auditing, "_PUSHES_IN_HAND", 7)
    monkeypatch.setattr(auditing, "REREAD_S", 0.5)
    await deployment.admin.apply_policy('[[rules]]\naction = "*"\nprocedure = "none"')

    async def propose(numbers):
        await asyncio.gather(*(deployment.admin.propose("job", {"n": n}) for n in numbers))

    async with aclosing(deployment.admin.events(0)) as events:
        seen = await take(events, 3)
        await propose(range(50))
        seen += await take(events, 100)
        await deployment.services.aclose()
        await deployment.start_services("quorum")
        await propose(range(50, 60))
        waiting = asyncio.create_task(take(events, 20))
        await deployment.start_services("ledger")
        await deployment.start_services("ledger")
        seen += await waiting
        await propose([60])
        seen += await take(events, 2)

    assert [event.seq for event in seen] == list(range(125))


async def test_tail_prints_from_a_number_and_then_follows(deployment):
    tail = await start_cli(deployment.home, "ledger", "tail", "--from", "1", "--json")
    try:
        first = json.loads(await tail.stdout.readline())
        await deployment.member("bot")
        second = json.loads(await eventually(tail.stdout.readline))
    finally:
        tail.terminate()
        await tail.wait()

    assert (first["seq"], second["seq"], second["event"]["member"]["name"]) == (1, 2, "bot")
    assert "member_enrolled  by=" in (await deployment.cli("ledger", "tail", "--from", "2", "--no-follow")).out


async def test_the_sync_twin_iterates_too(deployment):
    def kinds():
        with ayenay.connect(deployment.url, deployment.admin.link.credentials) as me:
            return [event.kind for event in me.events(0, follow=False)]

    assert await asyncio.to_thread(kinds) == ["deployment_founded", "member_enrolled"]
