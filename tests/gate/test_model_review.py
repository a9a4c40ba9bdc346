"""The model has the last word, and the gate has an answer for each way in which it can fail."""

import asyncio
import json

import pytest

from ayenay.wire.entries import AlertRaised, MessageCleared, MessageJudged
from ayenay_services.platform.models import breaker
from ayenay_services.tone.rules import PILE_UP
from tests.support.deployment import eventually
from tests.support.ledgers import recount
from tests.support.models import fails, says

CLEAN, LEAK = "The backup finished at noon.", "The backup is in /var/backups/orders.tar.gz now."
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kLm"


def verdict(rule="", issue="", quote="", **options):
    return says(json.dumps({"issue": issue, "rule": rule, "quote": quote, "pass": not rule}), **options)


def asked(gate):
    return [call.body["messages"] for call in gate.model.ballots("judge")]


async def cleared(gate):
    return [each.id for each in await gate.events(MessageCleared)]


async def occupy(gate, count, kind):
    """Reviews that do not end before the test does."""
    gate.model.script("judge", verdict(delay_s=60))
    before = len(asked(gate))
    for _ in range(count):
        gate.exits.callback(asyncio.create_task(gate.bot.review("team", CLEAN, kind=kind)).cancel)

    async def all_asked():
        return len(asked(gate)) == before + count

    await eventually(all_asked)


@pytest.mark.parametrize("setting", ["degrade", "hold", "send"])
@pytest.mark.parametrize("failure", ["fast error", "slow stall", "capacity", "unusable verdict"])
async def test_each_setting_against_each_failure(gate, setting, failure):
    budget = "300ms" if failure == "slow stall" else "50s"
    await gate.admin.apply_policy(f'[tone]\non_outage = "{setting}"\nbudget = "{budget}"')
    if failure == "capacity":
        await occupy(gate, 4, "reply")
    else:
        script = {"fast error": fails(500), "slow stall": verdict(delay_s=30), "unusable verdict": says("Looks fine!")}
        gate.model.script("judge", script[failure])

    clean, leak = await asyncio.gather(gate.bot.send("team", CLEAN), gate.bot.send("team", LEAK))

    outage = failure in ("fast error", "slow stall")
    goes = {"degrade": [clean], "hold": [], "send": [clean, leak]}[setting] if outage else []
    assert sorted(await cleared(gate)) == sorted(each.id for each in goes)
    assert {each.id for each in await gate.bot.held()} == {clean.id, leak.id} - {each.id for each in goes}
    fault = {
        "fast error": "provider error: server error",
        "slow stall": "over the budget",
        "capacity": "no capacity",
        "unusable verdict": "unusable verdict: malformed reply",
    }[failure]
    for message in (clean, leak):
        review = message.review
        assert message.state == ("cleared" if message in goes else "held")
        assert review.fault == fault
        assert review.degraded == (outage and setting == "degrade")
        assert review.failed_closed == (not outage or setting == "hold")
        assert review.retry == (message not in goes and failure != "unusable verdict")
    if leak.review.degraded:
        assert (leak.review.rule, LEAK[slice(*leak.review.span)]) == ("path", "/var/backups/orders.tar.gz")
    if failure == "unusable verdict":
        assert len(asked(gate)) == 4
    assert (await gate.bot.send("team", f"Use {TOKEN}")).review.basis == "wall"
    assert TOKEN not in str(asked(gate))


async def test_the_model_overrules_the_floor_both_ways_and_sees_signals_context_and_style(gate):
    await gate.admin.apply_policy('[tone]\nstyle = "No exclamation marks."')
    gate.model.script("judge", verdict(), verdict("self_stop", f"It stops for its own sake {TOKEN}", "call it a day"))

    passed = await gate.bot.send("team", LEAK)
    held = await gate.bot.send("team", "My context is long, so I will call it a day.")

    assert (passed.state, passed.review.basis, passed.review.fault) == ("cleared", "model", None)
    assert (held.state, held.review.rule, held.text[slice(*held.review.span)]) == ("held", "self_stop", "call it a day")
    assert held.review.issue.startswith("It stops for its own sake [ayenay:secret:")
    first, second = ([turn["content"] for turn in turns] for turns in asked(gate))
    assert "No exclamation marks." in first[0]
    assert json.loads(first[1])["signals"] == [{"rule": "path", "text": "/var/backups/orders.tar.gz"}]
    assert [each["text"] for each in json.loads(second[1])["recent"]] == [LEAK]
    assert [(each.model, each.tokens) for each in await gate.events(MessageJudged)] == [("judge", (100, 20))] * 2
    await recount(gate)


@pytest.mark.parametrize(
    "reply",
    [
        '{"pass": true, "rule": "path", "issue": "a path"}',
        '{"pass": false, "rule": "made_up", "issue": "no"}',
        '{"pass": false, "rule": "path", "issue": ""}',
        '{"pass": "true"}',
        'The message says {"pass": true}. {"pass": false, "rule": "debug_text", "issue": "It holds JSON."}',
    ],
)
async def test_an_unusable_verdict_gets_one_more_prompt(gate, reply):
    gate.model.script("judge", says(reply), verdict("jargon", "Too technical."))

    review = await gate.bot.review("team", CLEAN)

    assert (review.basis, review.rule, review.span) == ("model", "jargon", (0, len(CLEAN)))
    assert "could not be used" in asked(gate)[1][0]["content"]
    assert not await gate.events(MessageJudged)


async def test_engineers_are_not_held_to_the_rules_for_artifacts(gate):
    gate.model.script("judge", verdict())

    await gate.bot.review("oncall", LEAK)

    [(instructions, question)] = asked(gate)
    assert "- path:" not in instructions["content"] and "- internal_id:" in instructions["content"]
    assert json.loads(question["content"])["signals"] == []


async def test_a_message_that_is_too_long_for_the_model_does_not_skip_its_review(gate):
    gate.model.script("judge", fails(400, "This model's maximum context length is 8192 tokens"))

    assert (await gate.bot.send("team", CLEAN)).review.failed_closed


async def test_holds_are_retried_a_person_is_told_once_and_full_review_resumes(gate, monkeypatch):
    monkeypatch.setattr(breaker, "_LONGEST_PAUSE_S", 0.1)
    await gate.admin.apply_policy('[tone]\non_outage = "hold"\nnotice_at = 3')
    gate.model.script("judge", fails(500))
    ids = [(await gate.bot.send("team", f"Report {number} is ready.")).id for number in range(4)]

    await eventually(lambda: gate.events(AlertRaised))
    await asyncio.sleep(2)
    assert len(await gate.events(MessageJudged)) == 4
    gate.model.script("judge", verdict())

    async def none_held():
        return not await gate.bot.held()

    await eventually(none_held)
    assert sorted(await cleared(gate)) == sorted(ids)
    assert (await gate.bot.message(ids[0])).review.basis == "model"
    assert [each.text for each in await gate.events(AlertRaised)] == [PILE_UP]


async def test_the_setting_applies_at_once_even_to_what_is_held(gate):
    await gate.admin.apply_policy('[tone]\non_outage = "hold"')
    gate.model.script("judge", fails(401))
    held = await gate.bot.send("team", CLEAN)

    await gate.admin.apply_policy("")

    assert held.state == "held" and (await gate.bot.review("team", CLEAN)).degraded
    assert await eventually(lambda: cleared(gate)) == [held.id]


async def test_a_setting_that_cannot_be_read_degrades_with_the_last_patterns(gate):
    await gate.admin.apply_policy("[tone]\non_outage = 'send'\npatterns = ['job \\d+']")
    gate.model.script("judge", fails(500))
    assert (await gate.bot.review("team", "See job 12")).passed
    await gate.sql("ALTER VIEW journal.revision RENAME TO gone")

    leak, clean = await gate.bot.review("team", "See job 12"), await gate.bot.review("team", CLEAN)

    assert (leak.passed, leak.rule, leak.degraded) == (False, "internal_id", True)
    assert (clean.passed, clean.degraded) == (True, True)


async def test_replies_have_capacity_of_their_own(gate):
    await occupy(gate, 3, "routine")
    gate.model.script("judge", verdict())

    assert (await gate.bot.review("team", CLEAN, kind="routine")).fault == "no capacity"
    assert (await gate.bot.send("team", CLEAN)).review.basis == "model"


async def test_a_stalled_model_opens_the_breaker_so_that_nobody_waits_for_it(gate, monkeypatch):
    monkeypatch.setattr(breaker, "_FIRST_PAUSE_S", 60)
    await gate.admin.apply_policy('[tone]\nbudget = "200ms"')
    gate.model.script("judge", verdict(delay_s=30))

    faults = [(await gate.bot.review("team", CLEAN)).fault for _ in range(3)]
    gate.model.script("judge", verdict())

    assert faults == ["over the budget"] * 3
    assert (await gate.bot.review("team", CLEAN)).fault == "provider error: time-out"


async def test_a_slow_review_is_asked_for_once_and_survives_its_replica(gate):
    await gate.admin.apply_policy('[tone]\nbudget = "50s"')
    gate.model.script("judge", verdict(delay_s=60), verdict(delay_s=2.5))
    sending = asyncio.create_task(gate.bot.send("team", CLEAN))

    async def is_asked():
        return asked(gate)

    await eventually(is_asked)
    await gate.tone.aclose()
    await gate.sql("UPDATE tone.messages SET due_at = now()")
    await gate.start_tone()

    assert (await sending).review.basis == "model"
    assert len(asked(gate)) == 2 and len(await cleared(gate)) == 1
