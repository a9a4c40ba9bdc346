"""An effect is performed by one member, once, under its grant."""

import asyncio
import subprocess
import threading
from dataclasses import dataclass, field

import pytest

from ayenay import CannotJudge, Code, Vote
from ayenay.core import limits
from ayenay.wire.entries import AlertRaised, GrantClaimed
from ayenay_services.local.catalog import SERVICES
from tests.intent.conftest import POLICY
from tests.support import pools
from tests.support.deployment import eventually, refused
from tests.support.journals import skip
from tests.support.ledgers import recount


def fail(_):
    raise OSError


async def test_one_member_performs_once_under_the_grant_and_the_red_team_only_inspects(crew, tmp_path):
    path = tmp_path / "log"

    def append(task):
        with path.open("a") as file:
            return file.write(task.args["line"])

    await crew.deployment.start_services("intent")
    await crew.hire(hand1=append, hand2=append, **dict.fromkeys(("red1", "red2"), lambda _: path.read_text() == "x"))
    for name in "hand1", "hand2":
        crew.deployment.serve(twin := await crew.deployment.connect(name), perform=append)
        await pools.listening(twin)
    await crew.voters()
    done = await crew.bot.intent("fs.write", {"line": "x"})

    assert (done.state, done.result, done.check, path.read_text()) == ("succeeded", 1, "confirmed", "x")
    assert tuple(claim.member for claim in await crew.deployment.events(GrantClaimed)) == done.performers
    assert (await crew.bot.decision(done.proposals[0])).proposer == "bot"
    await recount(crew.deployment)


async def test_nothing_is_performed_before_the_vote_or_after_a_rejection(crew):
    await crew.hire(hand1=lambda _: None)
    server = await crew.use_arbiter()
    await crew.voters("reject")
    done = await crew.bot.intent("fs.write")

    assert (done.state, crew.done, dict(server.calls)) == ("rejected", [], {})
    with refused(Code.WRONG_STATE):
        await crew.deployment.admin.settle_intent(done.id, "retry")


async def test_a_submitter_on_the_council_approves_by_submitting(crew):
    await crew.hire(hand1=lambda _: "written")
    ash, birch, _ = await crew.deployment.council()
    crew.deployment.serve(birch, vote=lambda _: Vote("approve"))
    assert (await ash.intent("fs.write")).result == "written"


async def test_only_the_routed_performer_can_claim_and_a_freeze_holds_it_back(crew):
    ash, birch, _ = await crew.deployment.council()
    await crew.hire(hand1=lambda _: "written", red1=lambda _: True)
    id = (await crew.bot.intent("fs.write", wait=0)).id
    [ballot] = await eventually(ash.inbox)
    await crew.deployment.admin.freeze("fs.*", 600)
    for voter in ash, birch:
        await voter.vote(ballot.id, "approve")
    for member in crew.bot, *crew.members.values():
        with refused(Code.FORBIDDEN):
            await member.claim(ballot.id, {})
    assert crew.done == []

    await crew.deployment.admin.freeze("fs.*", 0)
    await crew.deployment.sql("UPDATE intent.intents SET due_at = now()")
    assert (await crew.bot.show_intent(id, wait=60)).result == "written"


async def test_a_failed_effect_is_tried_by_another_member_under_a_new_proposal(crew):
    outcomes = iter([fail, lambda _: "written"])
    await crew.hire(**dict.fromkeys(("hand1", "hand2"), lambda task: next(outcomes)(task)))
    await crew.voters()
    done = await crew.bot.intent("fs.write")

    decisions = [await crew.bot.decision(id) for id in done.proposals]
    assert [(each.state, each.execution) for each in decisions] == [("approved", "failed"), ("approved", "succeeded")]
    assert (done.result, sorted(crew.performed_by())) == ("written", ["hand1", "hand2"])
    assert await crew.judged() == [(crew.performed_by()[0], False)]
    await recount(crew.deployment)


async def test_an_unknown_effect_waits_for_a_person(crew):
    release = threading.Event()
    crew.deployment.exits.callback(release.set)
    await crew.hire(**dict.fromkeys(("hand1", "hand2"), lambda _: release.wait(100)))
    id = (await crew.bot.intent("fs.touch", wait=0)).id
    [name] = await eventually(lambda: asyncio.sleep(0, crew.performed_by()))
    crew.serving[name].cancel()
    await crew.members[name].close()
    await skip(crew.deployment, minutes=1)

    waiting = await crew.bot.show_intent(id, wait=60)
    assert (waiting.state, "unknown" in waiting.why) == ("escalated", True)
    assert any(id[:8] in alert.text for alert in await crew.deployment.events(AlertRaised))
    with refused(Code.WRONG_STATE, "whether it ran"):
        await crew.deployment.admin.settle_intent(id, "retry")
    await crew.deployment.admin.outcome(waiting.proposals[0], "succeeded")

    async def succeeded():
        return (await crew.bot.show_intent(id)).state == "succeeded"

    await eventually(succeeded)
    assert crew.performed_by() == [name]


def wrapped_reset():
    error = OSError()
    error.__cause__ = ConnectionResetError()
    return error


async def test_an_effect_that_may_have_happened_is_not_repeated_and_does_not_hang(crew):
    doubts = [subprocess.TimeoutExpired("deploy", 1), wrapped_reset(), CannotJudge("half"), asyncio.CancelledError()]
    begun = []

    async def perform(task):
        begun.append(task.intent)
        raise doubts[task.args["doubt"]]

    for name in "hand1", "hand2":
        crew.deployment.serve(hand := await crew.deployment.member(name), perform=perform)
        await pools.listening(crew.members.setdefault(name, hand))
    ids = [(await crew.bot.intent("fs.touch", {"doubt": number}, wait=0)).id for number in range(len(doubts))]

    async def let_go():
        return len(begun) >= len(ids) and not any(hand._leases for hand in crew.members.values())

    await eventually(let_go)
    await skip(crew.deployment, minutes=1)
    for id in ids:
        waiting = await crew.bot.show_intent(id, wait=60)
        assert (waiting.state, "unknown" in waiting.why, begun.count(id)) == ("escalated", True, 1)


async def test_a_policy_that_makes_a_read_an_effect_stops_it(crew):
    ash, birch, _ = await crew.deployment.council()
    await crew.hire(hand1=lambda _: "done", hand2=lambda _: "done")
    await crew.deployment.admin.apply_policy(POLICY.replace('true\nprocedure = "none"', 'true\nprocedure = "active"'))
    waiting = await crew.bot.intent("fs.read", wait=0)
    await crew.deployment.admin.apply_policy(POLICY.replace('read_only = true\nprocedure = "none"', ""))
    for voter in ash, birch:
        await voter.vote(waiting.proposals[0], "approve")

    done = await crew.bot.show_intent(waiting.id, wait=60)
    assert (done.state, "policy" in done.why, crew.done) == ("failed", True, [])


async def test_a_grant_that_nobody_takes_up_is_withdrawn(crew):
    done = await crew.bot.intent("fs.touch")
    assert (done.state, (await crew.bot.decision(done.proposals[0])).state) == ("failed", "withdrawn")
    await recount(crew.deployment)


async def test_a_restart_resumes_and_repeats_nothing(crew):
    release = threading.Event()
    await crew.hire(hand1=lambda _: release.wait(100), red1=lambda _: True, red2=lambda _: True)
    id = (await crew.bot.intent("fs.touch", wait=0)).id
    await eventually(lambda: asyncio.sleep(0, crew.performed_by()))
    await crew.deployment.services.aclose()
    release.set()
    await crew.deployment.start_services(*SERVICES)

    done = await crew.bot.show_intent(id, wait=60)
    assert (done.state, done.check, crew.performed_by()) == ("succeeded", "confirmed", ["hand1"])


async def test_each_further_attempt_goes_to_a_member_that_has_not_failed(crew):
    await crew.hire(hand1=fail, hand2=fail, hand3=fail)
    for _ in range(4):
        crew.done.clear()
        assert (await crew.bot.intent("fs.touch")).state == "escalated"
        assert sorted(crew.performed_by()) == ["hand1", "hand2", "hand3"]


@dataclass
class Unwritable:
    part: int = field(init=False)

    def __getattr__(self, name):
        raise (RuntimeError if name == "part" else AttributeError)


@pytest.mark.parametrize("result", [lambda _: Unwritable(), lambda _: "x" * (limits.ARGS_BYTES - 2)])
async def test_a_result_that_cannot_be_sent_fails_a_read_and_does_not_repeat_an_effect(crew, result):
    await crew.hire(hand1=result, hand2=result)
    done = await crew.bot.intent("fs.touch")
    assert (done.state, done.failures, len(crew.done)) == ("succeeded", (), 1)
    assert all("cannot be sent" in each.reason for each in (await crew.bot.intent("fs.read")).failures)
