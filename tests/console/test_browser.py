import pytest
from playwright.async_api import expect

from tests.support.console import DESKTOP, PHONE, open_tab, sign_in

pytestmark = pytest.mark.slow

DISSENT = "The invoice export still reads this column."


async def test_a_person_signs_in_reads_dissent_and_votes(office, browser):
    for options in ({"viewport": PHONE, "is_mobile": True, "has_touch": True}, {"viewport": DESKTOP}):
        action = f"debate.w{options['viewport']['width']}"
        tab = await open_tab(browser, **options)
        await sign_in(tab, office.cedar)
        await expect(tab.get_by_text("Nothing waits for you")).to_be_visible()

        id = (await office.bot.propose(action, {"column": "total"})).id
        await office.ash.vote(id, "approve", reason="There is a snapshot.")
        await office.birch.vote(id, "reject", reason=DISSENT)
        await office.cedar.vote(id, "abstain")
        await tab.get_by_role("link", name=action).click()
        dissent, support = tab.get_by_text(DISSENT), tab.get_by_text("There is a snapshot.")
        await expect(dissent).to_be_visible()
        assert (await dissent.bounding_box())["y"] < (await support.bounding_box())["y"]

        await tab.get_by_label("Reject").check()
        await tab.get_by_label("Reason").fill("birch is right.")
        await tab.get_by_role("button", name="Cast your vote").click()
        await expect(tab.get_by_text("Your vote is on record.")).to_be_visible()
        await office.birch.vote(id, "reject", reason="Nothing has changed.")
        await office.ash.vote(id, "reject", reason="I had missed that.")
        await expect(tab.locator("#heading .badge")).to_have_text("rejected")
        votes = [(each.member, each.vote, each.reason) for each in (await office.bot.decision(id)).votes]
        assert ("cedar", "reject", "birch is right.") in votes

        if options["viewport"] == PHONE:
            await tab.get_by_role("button", name="Menu").tap()
        await tab.get_by_role("button", name="Sign out").click()
        await expect(tab.get_by_text("ayenay login")).to_be_visible()
        assert tab.complaints == []


async def test_a_live_update_keeps_what_is_half_typed(office, browser):
    id = (await office.bot.propose("db.drop")).id
    tab = await open_tab(browser, viewport=DESKTOP)
    await sign_in(tab, office.cedar)
    await tab.goto(f"{office.url}/decisions/{id}")
    await tab.get_by_label("Reason").press_sequentially("I was about")
    for agent in (office.ash, office.birch):
        await agent.vote(id, "reject", reason=f"{agent.name} says no.")

    await expect(tab.get_by_text("birch says no.")).to_be_visible()
    await expect(tab.get_by_role("alert")).to_contain_text("has moved on")
    await tab.keyboard.type(" to say")
    await expect(tab.get_by_label("Reason")).to_have_value("I was about to say")


async def test_a_vote_takes_only_a_keyboard_and_no_script(office, browser):
    id = (await office.bot.propose("db.drop")).id
    tab = await open_tab(browser, viewport=PHONE, java_script_enabled=False)
    await tab.goto(f"{office.url}/decisions/{id}")
    await sign_in(tab, office.cedar)
    await tab.get_by_label("Approve", exact=True).focus()
    for key in ("ArrowDown", "Tab", "n", "o", "Tab", "Tab", "Enter"):
        await tab.keyboard.press(key)

    await expect(tab.get_by_text("Your vote is on record.")).to_be_visible()
    assert [(each.vote, each.reason) for each in (await office.cedar.decision(id)).votes] == [("reject", "no")]
