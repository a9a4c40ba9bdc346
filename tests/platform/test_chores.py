"""An idle process polls seldom, and work brings it back."""

import asyncio

import pytest

from ayenay.wire import subjects
from ayenay_services.platform import chores

FOR_EVER_S = 3600


@pytest.fixture
def idle_at_once(monkeypatch):
    monkeypatch.setattr(chores, "_IDLE_AFTER_S", 0)


async def test_work_ends_every_idle_pause(idle_at_once):
    activity = chores.Activity()
    pauses = [asyncio.create_task(activity.pause(0, FOR_EVER_S)) for _ in range(2)]
    done, _ = await asyncio.wait(pauses, timeout=0.05)
    assert not done

    activity.stir()

    await asyncio.wait_for(asyncio.gather(*pauses), 60)


async def test_work_does_not_make_a_busy_chore_run_more_often():
    activity = chores.Activity()
    pause = asyncio.create_task(activity.pause(FOR_EVER_S, 0))
    await asyncio.sleep(0)

    activity.stir()

    done, _ = await asyncio.wait([pause], timeout=0.05)
    pause.cancel()
    assert not done


async def test_an_idle_process_still_ends_a_proposal_and_publishes_that(idle_at_once, deployment):
    await deployment.council()
    await deployment.admin.apply_policy('[[rules]]\naction = "hasty"\ndeadline = "100ms"')
    bot = await deployment.member("bot")
    verdicts = await bot.link.nats.subscribe(subjects.event("verdict_reached"))

    asked = await bot.propose("hasty", {})

    assert asked.id.encode() in (await verdicts.next_msg(60)).data
