"""Proposals that the trigger service raises by itself."""

import asyncio

from ayenay.core.names import TRIGGER
from ayenay.wire.entries import UnityAudited
from ayenay_services.trigger.rules import from_entry
from tests.support import outage
from tests.support.clockwork import Clockwork
from tests.support.deployment import eventually, refused
from tests.support.ledgers import recount

EVERYTHING_IS_ROUTINE = '[[rules]]\naction = "*"\nclass = "routine"\n'


async def raised(deployment):
    automatic = [each for each in await deployment.admin.log(limit=100) if each.automatic]
    return sorted((each.action.removeprefix("ayenay.deliberate."), each.args["subject"]) for each in automatic)


async def caught_up(deployment):
    [(size,)] = await deployment.sql("SELECT count(*) FROM journal.entries")
    await eventually(lambda: deployment.sql("SELECT 1 FROM trigger.position WHERE next_seq >= $1", size))


async def test_signals_raise_one_question_for_each_trigger_and_subject_among_two_replicas(deployment):
    await deployment.start_services("trigger")
    ash, birch, _ = members = await deployment.council()

    heard = await asyncio.gather(*(member.signal("cve", "CVE-1", severity="high") for member in members * 4))
    [id] = {each.proposal for each in heard}
    await ash.signal("cve", "CVE-2", severity="critical")
    await ash.signal("cve", "CVE-3", severity="medium")
    with refused("malformed"):
        await ash.signal("cve", "CVE-4")
    await ash.signal("release", "CVE-1")
    assert (await deployment.cli("signal", "skill_gap", "it's *; rust")).code == 0
    assert [bool((await ash.signal("failure", source)).proposal) for source in "ababa"] == [False] * 4 + [True]
    assert await raised(deployment) == [
        ("cve", "CVE-1"),
        ("cve", "CVE-2"),
        ("failures", "a"),
        ("release", "CVE-1"),
        ("skill_gap", "it's *; rust"),
    ]

    await ash.vote(id, "approve")
    await birch.vote(id, "approve")
    question = await ash.decision(id)
    assert (question.state, question.claimable) == ("approved", False)
    with refused("forbidden"):
        await ash.claim(id, question.args)
    assert not (await ash.propose(question.action, question.args)).automatic

    await deployment.admin.apply_policy('[triggers]\nwindow = "1ms"\nfailures_within = "1ms"\noff = ["release"]')
    assert (await ash.signal("cve", "CVE-1", severity="high")).proposal not in (None, id)
    assert (await ash.signal("release", "other")).proposal is (await ash.signal("failure", "b")).proposal is None
    await recount(deployment)


async def test_lost_quorum_failures_and_drift_raise_one_each_which_is_never_provisional(deployment):
    await deployment.start_services("trigger")
    await deployment.admin.apply_policy(outage.council(audit_every="300ms") + EVERYTHING_IS_ROUTINE)
    triad = await outage.Triad(deployment).start()
    await triad.degrade()
    for n in range(2):
        await triad.act("job", {"n": n}, "failed")
    await caught_up(deployment)
    assert await raised(deployment) == [("quorum", "ops")]
    for n in range(2, 4):
        await triad.act("job", {"n": n}, "failed")
    await caught_up(deployment)
    questions = await deployment.admin.log(action="ayenay.*")
    assert [each.state for each in questions] == ["deferred"] * 2
    with refused("wrong_state"):
        await deployment.admin.break_glass(questions[0].id, "get on with it")

    await deployment.admin.apply_policy(outage.council(audit_every="300ms", matching_revisions=True))
    triad.bring_back(outage.pass_on, triad.others[0], config="edited")

    async def drifted_twice():
        return len([each for each in await deployment.events(UnityAudited) if each.drift]) >= 2

    await eventually(drifted_twice)
    await caught_up(deployment)
    assert await raised(deployment) == [("drift", "ops"), ("failures", "ash"), ("quorum", "ops")]
    await recount(deployment)


def test_nothing_in_the_life_of_an_automatic_proposal_is_an_occasion_for_another():
    world = Clockwork(f"[councils.ops]\n{EVERYTHING_IS_ROUTINE}").degrade()
    approved, rejected, expired = (world.propose("ayenay.deliberate.quorum", by=TRIGGER) for _ in range(3))
    world.restore()
    for member in ("ash", "birch"):
        world.vote(approved, member, "approve")
        world.vote(rejected, member, "reject")
    assert (approved.state, rejected.state) == ("approved", "rejected")
    world.wait(hours=1)
    assert expired.state == "expired"
    assert [entry.event.kind_name() for entry in world.ledger if from_entry(entry)] == ["mode_changed"]
