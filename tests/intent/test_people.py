"""What people are shown of an intent that waits for them, and what they may say."""

import asyncio
import threading

import pytest

from ayenay import Code
from ayenay.wire.intent import Settle
from tests.intent.conftest import POLICY
from tests.support import pools
from tests.support.deployment import eventually, finish, refused, start_cli
from tests.support.journals import skip


async def approver(crew, name):
    person = await crew.deployment.member(name, kind="human")
    await crew.deployment.admin.apply_policy(POLICY.replace("default]", f'default]\napprovers = ["{name}"]'))
    return person


@pytest.mark.every_service
async def test_an_approver_is_shown_the_intents_that_wait_for_it(crew):
    elm, admin = await approver(crew, "elm"), crew.deployment.admin
    await crew.hire(hand1=lambda task: task.args["say"], red1=lambda task: task.result == "true")
    waiting, done = [await crew.bot.intent("fs.read", {"say": say}) for say in ("false", "true")]

    async def listed(member, **options):
        return [each.id for each in await member.intents(**options)]

    assert await listed(elm) == [done.id, waiting.id]
    assert await listed(elm, waiting=True) == await listed(admin, waiting=True) == [waiting.id]
    assert f"ayenay intents {waiting.id[:8]}" in (await crew.deployment.cli("inbox")).out
    assert await listed(crew.members["red1"]) == await listed(crew.bot, waiting=True) == []
    await elm.settle_intent(waiting.id, "reject")
    assert await listed(elm, waiting=True) == []


async def test_nobody_settles_its_own_work(crew):
    hand = await approver(crew, "hand1")
    crew.deployment.serve(hand, perform=lambda _: "made up")
    await pools.listening(hand)
    await crew.hire(red1=lambda _: False)
    waiting = await crew.bot.intent("fs.read")
    with refused(Code.FORBIDDEN, "its own work"):
        await hand.settle_intent(waiting.id, "approve", result=1)


async def test_a_retry_that_is_sent_twice_repeats_an_effect_once(crew):
    await crew.hire(hand1=lambda _: "done", red1=lambda _: False)
    waiting = await crew.bot.intent("fs.touch")
    for _ in range(2):
        await crew.deployment.admin.link.call(Settle(waiting.id, "retry", proposal=waiting.proposals[0]))
        again = await crew.bot.show_intent(waiting.id, wait=60)
    assert (again.state, len(again.proposals), crew.performed_by()) == ("escalated", 2, ["hand1"] * 2)


async def test_an_effect_that_was_unknown_is_sealed_again_while_it_is_checked(crew):
    release, admin = threading.Event(), crew.deployment.admin
    crew.deployment.exits.callback(release.set)
    await crew.hire(hand1=lambda _: release.wait(100), red1=lambda _: False, red2=lambda _: release.wait(100))
    id = (await crew.bot.intent("fs.touch", timeout=600, wait=0)).id
    await eventually(lambda: asyncio.sleep(0, crew.performed_by()))
    crew.serving["hand1"].cancel()
    await crew.members["hand1"].close()
    await skip(crew.deployment, minutes=1)
    await admin.outcome((await crew.bot.show_intent(id, wait=60)).proposals[0], "succeeded")
    await eventually(lambda: asyncio.sleep(0, len(crew.done) == 3))

    seen = await crew.bot.show_intent(id)
    assert (seen.state, seen.results) == ("working", ())
    with refused(Code.WRONG_STATE):
        await admin.settle_intent(id, "retry")


async def test_a_submitter_that_does_not_wait_has_still_approved(crew):
    await crew.hire(hand1=lambda _: "written")
    ash, birch, _ = await crew.deployment.council()
    waiting = await ash.intent("fs.write", wait=0)
    assert (await birch.vote(waiting.proposals[0], "approve")).state == "approved"


async def test_the_command_names_the_proposal_to_vote_on_while_it_waits(crew):
    await crew.hire(hand1=lambda _: "written")
    ash, birch, _ = await crew.deployment.council()
    process = await start_cli(crew.deployment.home, "intent", "fs.write", "--as", "bot")
    id = (await process.stderr.readline()).decode().partition("`ayenay vote ")[2].split()[0]
    for voter in ash, birch:
        await voter.vote(id, "approve")
    assert (await finish(process)).code == 0
