"""What a slow or greedy browser can make the console do."""

from urllib.parse import urlencode

from ayenay import Credentials
from ayenay_services.gateway.bodies import Bodies
from tests.support.console import form_of
from tests.support.deployment import eventually


async def test_a_form_that_is_held_back_until_its_session_has_ended_changes_nothing(office, monkeypatch):
    id = (await office.bot.propose("db.drop")).id
    visitor, reading, admitted = await office.visitor(office.cedar), Bodies.reading, []
    action, fields = form_of(await visitor.get(f"/decisions/{id}"), do="break-glass")
    monkeypatch.setattr(Bodies, "reading", lambda *given: admitted.append(True) or reading(*given))

    async def is_admitted():
        return admitted

    async def held_back():
        yield urlencode(fields).encode()
        await eventually(is_admitted)
        await office.deployment.admin.rotate("cedar", Credentials.generate().keys)
        yield b"&why=now"

    assert (await visitor.post(action, content=held_back())).url.path == "/login"
    assert (await office.bot.decision(id)).state == "pending"


async def test_a_person_has_a_bounded_number_of_live_pages(office, monkeypatch):
    monkeypatch.setattr("ayenay_services.gateway.console.visits.STREAMS_A_PERSON", 1)
    person, other = await office.visitor(office.cedar), await office.visitor(office.deployment.admin)

    async def first_event(visitor=person):
        async with visitor.watching("/held") as events:
            return await anext(events, None)

    async with person.watching("/held") as events:
        await anext(events)
        assert await first_event() is None
        assert await first_event(other)
    await eventually(first_event)


async def test_a_strangers_form_is_small(office):
    stranger = await office.visitor()
    stranger.cookies = dict.fromkeys((await office.visitor(office.cedar)).cookies, "made-up")
    for path in "/login", "/logout":
        assert (await stranger.post(path, content=b"x" * 2000)).status_code == 413


async def test_a_link_that_has_gained_a_tracking_parameter_still_takes_a_vote(office):
    id, visitor = (await office.bot.propose("db.drop")).id, await office.visitor(office.cedar)
    await visitor.submit(await visitor.get(f"/decisions/{id}?ref={'~' * 600}"), {"do": "vote"}, vote="reject")
    assert [each.vote for each in (await office.cedar.decision(id)).votes] == ["reject"]
