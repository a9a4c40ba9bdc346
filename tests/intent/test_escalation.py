"""When the pool cannot settle it: a model's arbitration, and then a person."""

import json

import pytest

from ayenay import Code
from ayenay.wire.entries import AlertRaised
from tests.support.deployment import refused
from tests.support.ledgers import recount
from tests.support.models import fails, says


def rules(ruling, **more):
    return says(json.dumps({"reason": "So I see it.", "ruling": ruling, **more}))


def needs_a_path(task):
    return f"the content of {task.args['path']}"


async def test_the_arbiter_picks_among_results_and_that_is_no_evidence(crew):
    await crew.hire(hand1=lambda _: "one", hand2=lambda _: "two")
    server = await crew.use_arbiter(rules("approve", result=2))
    done = await crew.bot.intent("fs.read")

    chosen = next(each for each in done.results if each.number == 2)
    assert (done.state, done.result, done.flagged, done.check) == ("succeeded", chosen.value, True, "unchecked")
    assert (done.advice, len(server.ballots("judge")), await crew.judged()) == ("So I see it.", 1, [])


async def test_the_arbiter_may_modify_and_retry_which_is_a_new_proposal(crew):
    await crew.hire(hand1=needs_a_path)
    await crew.use_arbiter(rules("modify", args={"path": "a"}))
    await crew.voters()
    done = await crew.bot.intent("fs.write", {"pth": "a"})

    assert (done.result, done.modified, done.args) == ("the content of a", True, {"path": "a"})
    again = await crew.bot.decision(done.proposals[1])
    assert (again.args, again.basis, "an arbiter changed" in again.rationale) == ({"path": "a"}, "votes", True)
    await recount(crew.deployment)


async def test_the_arbiters_arguments_never_have_an_effect_with_no_vote(crew):
    await crew.hire(hand1=needs_a_path)
    await crew.use_arbiter(rules("modify", args={"path": "/etc"}))
    done = await crew.bot.intent("fs.touch")

    assert (done.state, len(done.proposals), "no vote" in done.advice) == ("escalated", 1, True)


@pytest.mark.parametrize("response", [rules("approve", result=1), fails(500), says('{"ruling": "appr')])
async def test_no_fault_of_the_arbiter_accepts_a_refuted_result(crew, response):
    await crew.hire(hand1=lambda _: "made up", red1=lambda _: (False, "It is not there."))
    await crew.use_arbiter(response)
    done = await crew.bot.intent("fs.read")

    assert (done.state, done.result, done.results[0].findings[0].reason) == ("escalated", None, "It is not there.")


async def test_a_person_has_the_last_word_and_that_is_evidence(crew):
    await crew.hire(hand1=lambda _: "one", hand2=lambda _: "two")
    waiting = await crew.bot.intent("fs.read")
    assert waiting.state == "escalated"
    assert [waiting.id[:8] in alert.text for alert in await crew.deployment.events(AlertRaised)] == [True]
    number = next(each.number for each in waiting.results if each.value == "two")
    with refused(Code.FORBIDDEN):
        await crew.bot.settle_intent(waiting.id, "approve", result=number)
    with refused(Code.MALFORMED, "1, 2|2, 1"):
        await crew.deployment.admin.settle_intent(waiting.id, "approve", result=7)

    done = (await crew.deployment.cli("intents", waiting.id[:8], "approve", number, "--json")).json

    assert (done["state"], done["result"]) == ("succeeded", "two")
    assert sorted(await crew.judged()) == [("hand1", False), ("hand2", True)]


async def test_a_refuted_effect_is_not_repeated_until_a_person_says_so(crew):
    findings = iter([False, True])
    await crew.hire(hand1=lambda _: "done", hand2=lambda _: "done", red1=lambda _: next(findings))
    waiting = await crew.bot.intent("fs.touch")
    assert (waiting.state, waiting.flagged, len(crew.performed_by())) == ("escalated", True, 1)

    await crew.deployment.admin.settle_intent(waiting.id, "retry")
    done = await crew.bot.show_intent(waiting.id, wait=60)

    assert (done.state, len(done.proposals), len(crew.performed_by())) == ("succeeded", 2, 2)
