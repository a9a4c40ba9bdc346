"""After a restore, no intent goes on to an effect that may have happened since the backup."""

import asyncio

from msgspec import Raw

from ayenay.wire.entries import GrantRouted
from ayenay.wire.intent import Submit
from ayenay_services.local.catalog import SERVICES
from tests.intent.conftest import crew  # noqa: F401
from tests.secure.test_restore import recover
from tests.support.deployment import eventually
from tests.support.ledgers import recount


async def restore(deployment):
    await deployment.services.aclose()
    for _ in range(2):
        await recover(deployment)
    await deployment.start_services(*SERVICES)


async def test_a_routed_grant_waits_for_a_person_and_an_open_vote_ends(crew):  # noqa: F811
    ash, *_ = await crew.deployment.council()
    await crew.hire_mute("hand1")
    routed, voting = [await crew.bot.intent(action, wait=0) for action in ("fs.touch", "fs.write")]
    await eventually(lambda: crew.deployment.events(GrantRouted))
    await eventually(ash.inbox)

    await restore(crew.deployment)

    routed, voting = await asyncio.gather(*(crew.bot.show_intent(each.id, wait=60) for each in (routed, voting)))
    assert (routed.state, "unknown" in routed.why, len(routed.proposals)) == ("escalated", True, 1)
    assert voting.state in ("rejected", "failed")
    assert len(await crew.deployment.admin.log()) == 2
    await recount(crew.deployment)


async def test_an_effect_that_was_yet_to_be_proposed_ends_and_a_read_goes_on(crew):  # noqa: F811
    await crew.hire(hand1=lambda _: "done")
    await crew.deployment.services.aclose()
    await crew.deployment.start_services(*(name for name in SERVICES if name != "quorum"))
    effect, read = [await crew.bot.link.call(Submit(each, each, Raw(b"{}"))) for each in ("fs.touch", "fs.read")]

    await restore(crew.deployment)

    effect = await crew.bot.show_intent(effect.id, wait=60)
    assert (effect.state, "restored" in effect.why, len(effect.proposals)) == ("failed", True, 0)
    assert (await crew.bot.show_intent(read.id, wait=60)).result == "done"
    await recount(crew.deployment)


async def test_an_effect_that_had_failed_is_not_tried_again(crew):  # noqa: F811
    await crew.hire(hand1=lambda _: 1 / 0)
    failed = await crew.bot.intent("fs.touch")
    assert failed.state == "escalated"

    await restore(crew.deployment)

    failed = await crew.bot.show_intent(failed.id)
    assert (failed.state, "restored" in failed.why, crew.performed_by()) == ("failed", True, ["hand1"])
