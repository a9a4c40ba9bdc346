"""Several members answer a read, a red team checks them, and the collective learns whom to ask."""

import io
import random
from collections import Counter
from pathlib import Path

import pytest

from ayenay import Code
from ayenay.wire.intent import Report, ShowTask, Word
from ayenay_services.intent.rules import pick
from tests.support.deployment import eventually, refused
from tests.support.journals import skip
from tests.support.ledgers import recount


def read(task):
    return Path(task.args["path"]).read_text()


def check(task):
    return read(task) == task.result


@pytest.fixture
def args(tmp_path):
    (path := tmp_path / "notes.txt").write_text("the true content")
    return {"path": str(path)}


async def test_two_members_read_and_two_others_confirm(crew, args):
    await crew.hire(hand1=read, hand2=read, red1=check, red2=check)
    done = await crew.bot.intent("fs.read", args)

    assert (done.state, done.result, done.check, done.flagged) == ("succeeded", "the true content", "confirmed", False)
    assert done.performers == ("hand1", "hand2")
    assert sorted(await crew.judged()) == [("hand1", True), ("hand2", True)]
    assert (await crew.bot.decision(done.proposals[0])).execution == "succeeded"
    await recount(crew.deployment)


async def test_a_fabricating_reader_is_caught_loses_trust_and_stops_being_picked(crew, args):
    await crew.hire(hand1=read, hand2=lambda _: "made up", red1=check, red2=check)

    async def merit():
        rows = await crew.deployment.sql(
            "SELECT score, weight FROM trust.scores JOIN trust.affinities USING (member) WHERE member = 'hand2'"
        )
        return [score for score, weight in rows if score * weight < 0.1]

    for _ in range(3):
        done = await crew.bot.intent("fs.read", args)
        assert (done.result, done.check, done.flagged) == ("the true content", "confirmed", True)
        assert {each.value: each.check for each in done.results}["made up"] == "refuted"
    [score] = await eventually(merit)
    crew.done.clear()
    for _ in range(12):
        assert (await crew.bot.intent("fs.read", args)).result == "the true content"

    assert score < 0.35
    # It is tried again once in twenty times, and six of twelve would take a hundred thousand runs.
    assert crew.performed_by().count("hand2") < 6
    assert Counter(await crew.judged())["red1", True] >= 3


async def test_a_failure_that_all_members_share_trips_the_breaker(crew, tmp_path):
    await crew.hire(hand1=read, hand2=read, hand3=read)
    assert (await crew.bot.trust()).breaker_until is None
    for _ in range(4):
        done = await crew.bot.intent("fs.read", {"path": str(tmp_path / "unmounted")})
        assert [each.reason for each in done.failures] == ["raised FileNotFoundError"] * 3

    async def tripped():
        return (await crew.bot.trust()).breaker_until

    await eventually(tripped)


async def test_no_check_is_not_a_pass(crew, args):
    await crew.hire(hand1=read, red1=check, red2=lambda _: 1 / 0)
    done = await crew.bot.intent("fs.read", args)

    assert (done.state, done.check) == ("succeeded", "unchecked")
    assert {each.member: each.word for each in done.results[0].findings} == {
        "red1": "confirmed",
        "red2": "could_not_judge",
    }


async def test_agreement_that_nobody_checked_earns_nothing(crew, args):
    await crew.hire(hand1=read, hand2=read)
    assert ((await crew.bot.intent("fs.read", args)).check, await crew.judged()) == ("unchecked", [])


async def test_a_disagreement_with_no_red_team_goes_to_another_member(crew, args):
    answers = iter(["stale", "fresh", "fresh"])
    await crew.hire(**dict.fromkeys(("hand1", "hand2", "hand3"), lambda _: next(answers)))
    done = await crew.bot.intent("fs.read", args)

    assert (done.state, done.result, done.flagged, len(done.performers)) == ("succeeded", "fresh", True, 2)


async def test_results_are_sealed_while_members_work_and_a_silent_one_times_out(crew, args):
    await crew.hire(hand1=read, red1=check)
    mute, admin = await crew.hire_mute("hand2"), crew.deployment.admin
    id = (await crew.bot.intent("fs.read", args, timeout=600, wait=0)).id
    await eventually(lambda: crew.deployment.sql("SELECT FROM journal.entries WHERE kind = 'task_reported'"))
    [(_, task)] = crew.done

    await admin.export(export := io.BytesIO())
    assert "true content" not in export.getvalue().decode() + repr(await admin.show_intent(id))
    for request in ShowTask(id, task.number), Report(id, task.number, Word.FAILED):
        with refused(Code.FORBIDDEN):
            await mute.link.call(request)
    with refused(Code.FORBIDDEN):
        await mute.show_intent(id)

    await skip(crew.deployment, minutes=11)
    await crew.deployment.sql("UPDATE intent.intents SET due_at = now()")
    done = await crew.bot.show_intent(id, wait=60)
    assert (done.result, [(each.member, each.reason) for each in done.failures]) == (
        "the true content",
        [("hand2", "no report in time")],
    )


async def test_rules_say_who_may_submit_and_perform(crew, args):
    await crew.hire(rogue=lambda _: "mine")
    await crew.voters()
    with refused(Code.FORBIDDEN, "submitters"):
        await crew.members["rogue"].intent("fs.read", args)
    with refused(Code.FORBIDDEN, "performers"):
        await crew.bot.intent("db.drop")
    done = await crew.bot.intent("fs.read", args)

    assert (done.state, crew.done) == ("failed", [])
    assert "no member of its pool offers" in done.why


async def test_a_credential_is_refused_and_a_key_finds_the_same_intent(crew, args):
    await crew.hire(hand1=read)
    with refused(Code.CREDENTIAL):
        await crew.bot.intent("fs.read", {"token": "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"})
    first, again = [await crew.bot.intent("fs.read", args, key="k") for _ in range(2)]
    with refused(Code.CONFLICT):
        await crew.bot.intent("fs.read", {"path": "other"}, key="k")
    with refused(Code.CONFLICT):
        await crew.bot.intent("fs.read", args, key="k", rationale="another reason")

    assert (again, len(crew.done), len(await crew.bot.intents())) == (first, 1, 1)
    await crew.deployment.admin.erase(first.id[:8], "intent")
    assert (await crew.bot.show_intent(first.id)).result is None
    await recount(crew.deployment)


def test_the_pick_follows_merit_and_explores_only_where_it_is_harmless():
    dice, merits = random.Random(1), {"best": 0.8, "new": 0.25, "benched": 0.05}
    effects = Counter(pick(merits, 1, False, dice) for _ in range(2000))
    reads = [pick(merits, 1, True, dice) for _ in range(2000)]

    assert effects.keys() == {("best",), ("new",)}
    assert effects["best",] > 5 * effects["new",]
    assert 50 < sum(picked[1:] == ("benched",) for picked in reads) < 150
    assert pick({"benched": 0.0}, 1, False, dice) == ("benched",)


async def test_the_command_line_shows_each_result_as_text(crew, args):
    await crew.hire(hand1=read, hand2=lambda _: "\x1b[2Jmade up", red1=check, red2=check)
    shown = await crew.deployment.cli("intent", "fs.read", "--args", f'{{"path": "{args["path"]}"}}', "--as", "bot")

    assert (shown.code, "\x1b" in shown.out) == (0, False)
    for words in "succeeded, flagged", "by hand2: refuted", "by hand1: confirmed, accepted", "the true content":
        assert words in shown.out
