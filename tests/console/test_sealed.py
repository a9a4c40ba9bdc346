import re
from contextlib import AsyncExitStack

from ayenay_services.gateway.console.router import PAGES
from tests.support.deployment import eventually


async def test_no_page_or_stream_changes_for_a_sealed_vote_or_shows_a_sealed_answer(office):
    id = (await office.bot.propose("db.drop")).id
    consultation = (await office.bot.consult("Drain the queue?", ["birch", "cedar"], wait=0)).id
    await eventually(office.birch.questions)
    await office.birch.answer(consultation, "Sealed answer.")
    names = {"decisions": id, "consultations": consultation, "trust": "ash"}
    paths = [
        page.path.replace("{id:str}", names.get(page.path.split("/")[1], ""))
        for page in PAGES
        if page.path != "/intents/{id:str}"
    ]
    # A voter, and an admin with no part in it.
    visitors = [await office.visitor(member) for member in (office.cedar, office.deployment.admin)]

    async with AsyncExitStack() as exits:
        streams = [await exits.enter_async_context(each.watching(f"/decisions/{id}")) for each in visitors]
        before = [await whole_page(stream) for stream in streams]
        await office.ash.vote(id, "reject", reason="Sealed reason.")
        for visitor, seen in zip(visitors, before, strict=True):
            for path in paths:
                page = await visitor.get(path)
                assert "Sealed " not in page.text, path
                assert page.status_code == 200 or path == f"/consultations/{consultation}", path
            async with visitor.watching(f"/decisions/{id}") as events:
                assert await whole_page(events) == seen

        await office.birch.vote(id, "reject")
        for stream in streams:
            while "Sealed reason." not in await whole_page(stream):
                pass


async def test_the_timeline_hides_a_nameless_debate_until_it_ends_and_names_an_erased_text(office):
    admin, voters = office.deployment.admin, (office.ash, office.birch, office.cedar)
    await admin.apply_policy('[[rules]]\naction = "*"\nrounds = 2\nmin_rounds = 2\nanonymous = true')
    id, visitor = (await office.bot.propose("db.drop")).id, await office.visitor(admin)

    async def timeline():
        listed = (await visitor.get(f"/decisions/{id}")).text.partition('<ol class="timeline">')[2]
        return re.findall(r"<li><span>(.*?)</span>", listed)

    for voter in (*voters, office.ash):
        await voter.vote(id, "reject", reason=f"{voter.name} says no.")
    assert await timeline() == ["bot proposed db.drop"]

    await office.birch.vote(id, "reject")
    await admin.erase(id, ["reason:birch"])
    assert (await timeline())[1:] == [
        *("ash rejected.", "birch rejected.", "cedar rejected.", "The round brought no verdict, and another began."),
        *("ash rejected.", "birch rejected.", "It was rejected by the votes."),
        f"{admin.name} erased the text of reason:birch.",
    ]


async def whole_page(events):
    async for name, html in events:
        if name == "page":
            return html
    raise AssertionError("the stream ended")
