"""Whom an intent shows right or wrong."""

from ayenay.wire.entries import GrantRouted
from tests.support.deployment import eventually
from tests.support.journals import skip
from tests.support.trusting import evidence, settled


async def test_the_red_teams_finding_on_an_effect_judges_those_who_approved_it(crew):
    ash, birch, _ = await crew.deployment.council()
    await crew.hire(hand1=lambda _: "written", red1=lambda _: False, red2=lambda _: False)
    waiting = await crew.bot.intent("fs.write", wait=0)
    for voter in ash, birch:
        await voter.vote(waiting.proposals[0], "approve")
    assert (await crew.bot.show_intent(waiting.id, wait=60)).state == "escalated"

    trust = await settled(crew.deployment)
    assert evidence(trust, "hand1", "ash", "birch", "red1") == [(2, 3), (2, 2.5), (2, 2.5), (2, 2)]


async def test_a_person_who_overrules_the_red_team_gives_the_performer_back_its_trust(crew):
    await crew.hire(hand1=lambda _: "true", red1=lambda _: False)
    waiting = await crew.bot.intent("fs.read")
    assert evidence(await settled(crew.deployment), "hand1") == [(2, 3)]

    await crew.deployment.admin.settle_intent(waiting.id, "approve", result=1)
    assert (await crew.bot.show_intent(waiting.id, wait=60)).result == "true"
    assert evidence(await settled(crew.deployment), "hand1", "red1") == [(3, 2), (2, 3)]
    await crew.deployment.admin.rebuild_trust()
    assert evidence(await settled(crew.deployment), "hand1", "red1") == [(3, 2), (2, 3)]


async def test_a_submitter_cannot_ruin_a_pool_by_allowing_no_time(crew):
    await crew.hire_mute("hand1")
    done = await crew.bot.intent("fs.read", timeout=0.001)
    assert (done.state, [each.member for each in done.failures], await crew.judged()) == ("escalated", ["hand1"], [])


async def test_a_member_that_offers_and_never_claims_loses_trust(crew):
    await crew.hire_mute("hand1")
    id = (await crew.bot.intent("fs.touch", timeout=600, wait=0)).id
    await eventually(lambda: crew.deployment.events(GrantRouted))
    await crew.hire(hand2=lambda _: "written")
    await skip(crew.deployment, seconds=601)
    await crew.deployment.sql("UPDATE intent.intents SET due_at = now()")

    assert (await crew.bot.show_intent(id, wait=60)).result == "written"
    assert await crew.judged() == [("hand1", False)]
