"""The gate with no model, and what is done with held messages."""

import json
import re
from pathlib import Path

import msgspec

from ayenay import Code
from ayenay.core.policy.document import Tone, parse_policy
from ayenay.wire.entries import AlertRaised, MessageCleared, MessageDiscarded, MessageSubmitted
from ayenay_services.platform.settings import Audience, Channel
from tests.support.deployment import eventually, refused
from tests.support.ledgers import recount

LEAK = "Naïve café 🎉: it is in /etc/app/settings.yaml now."
MANUAL = (Path(__file__).parents[2] / "docs" / "send.md").read_text("utf-8")


async def test_the_floor_decides_and_says_so(deployment):
    bot = await deployment.member("bot")

    clean, leak = await bot.send("team", "I will run the migration for you."), await bot.send("team", LEAK)

    assert (clean.state, clean.review.basis, clean.review.degraded) == ("cleared", "floor", False)
    assert (leak.state, leak.review.rule, leak.review.retry) == ("held", "path", False)
    assert LEAK[slice(*leak.review.span)] == "/etc/app/settings.yaml"
    assert await bot.review("team", LEAK) == leak.review
    assert await bot.held() == [leak]
    assert [each.id for each in await deployment.events(MessageCleared)] == [clean.id]


async def test_engineers_get_commands_but_no_ids_or_credentials(deployment):
    await deployment.services.aclose()
    await deployment.start_services("roster", "tone", channels={"oncall": Channel(audience=Audience.ENGINEERS)})
    await deployment.admin.apply_policy("[tone]\npatterns = ['job \\d+']")
    review = deployment.admin.review

    assert (await review("oncall", f"{LEAK} Run `systemctl restart app`.")).passed
    assert (await review("oncall", f"{LEAK} See job 12.")).rule == "internal_id"
    assert (await review("oncall", "Use postgres://app:s3cr3tPw9x@db/orders")).rule == "credential"


async def test_release_and_discard_are_for_people_and_on_the_record(deployment):
    admin, bot, other = deployment.admin, await deployment.member("bot"), await deployment.member("other")
    first, second = await bot.send("team", LEAK), await bot.send("team", LEAK)

    assert await other.held() == [] and len(await admin.held()) == 2
    for attempt in (bot.release, other.discard, other.message):
        with refused(Code.FORBIDDEN):
            await attempt(first.id)
    for _ in range(2):
        assert (await admin.release(first.id[:8])).settled_by == admin.name
        assert (await bot.discard(second.id)).state == "discarded"
    with refused(Code.WRONG_STATE):
        await admin.release(second.id)

    assert [(each.id, each.released_by) for each in await deployment.events(MessageCleared)] == [(first.id, admin.name)]
    assert await deployment.events(MessageDiscarded) == [MessageDiscarded(second.id, "bot")]
    assert await admin.held() == []


async def test_a_key_sends_once_and_names_one_message(deployment):
    send = deployment.admin.send

    assert await send("team", "Done.", key="k") == await send("team", "Done.", key="k")
    with refused(Code.CONFLICT):
        await send("team", "Not done.", key="k")
    assert len(await deployment.events(MessageSubmitted)) == 1


async def test_bad_messages_and_patterns_are_refused_with_the_cause(deployment):
    admin = deployment.admin
    with refused(Code.UNKNOWN_CHANNEL, "team"):
        await admin.send("taem", "Hello")
    with refused(Code.MALFORMED, "empty"):
        await admin.send("team", " \n")
    with refused(Code.MALFORMED, "reply"):
        await admin.send("team", "Hello", kind="urgent")
    with refused(Code.TOO_LARGE):
        await admin.send("team", "x" * 70_000)
    for pattern in ("(", "x*", r"(a)\1"):
        with refused(Code.BAD_POLICY, "tone.patterns"):
            await admin.apply_policy(f"[tone]\npatterns = ['{pattern}']")
    assert not await deployment.events(MessageSubmitted)


async def test_all_that_is_held_is_listed(deployment):
    ids = [(await deployment.admin.send("team", f"{number}: {LEAK}\0")).id for number in range(70)]

    assert [each.id for each in await deployment.admin.held()] == ids


async def test_a_message_can_be_erased_once_it_is_settled(deployment):
    admin = deployment.admin
    held = await admin.send("team", LEAK)
    with refused(Code.WRONG_STATE):
        await admin.erase(held.id, "message")
    await admin.discard(held.id)

    assert await admin.erase(held.id[:8], "message") == ["message"]

    assert (await admin.message(held.id)).text is None
    assert not await deployment.sql("SELECT FROM journal.attachments")
    assert {each.part for each in (await recount(deployment)).erased} == {"message"}


async def test_the_command_line(deployment):
    sent = await deployment.cli("send", "team", "-", stdin=b"\xef\xbb\xbfThe backup finished.\r\n")
    held = await deployment.cli("send", "team", f"\x1b[2J{LEAK}", "--json")
    dry = await deployment.cli("send", "team", "password=Zx81kQp0sLw2", "--dry-run")
    listed = await deployment.cli("held")
    released = await deployment.cli("held", "release", held.json["id"][:8])

    assert (sent.code, held.code, dry.code, released.code) == (0, 3, 3, 0)
    assert "no model is configured" in sent.out
    assert "credential" in dry.out and "Zx81" not in dry.out
    assert "/etc/app/settings.yaml" in listed.out and "\x1b" not in listed.out
    assert json.loads((await deployment.cli("held", "--json")).out) == []


async def test_people_are_called_for_votes_that_wait_on_them_and_for_escalations(deployment):
    rules = "[[rules]]\naction = 'manned'\nhumans = 1\n[[rules]]\naction = 'hard'\nescalate = true"
    await deployment.admin.apply_policy(rules)
    ash, birch, _ = await deployment.council()
    bot = await deployment.member("bot")

    _, manned, hard = [await bot.propose(action) for action in ("plain", "manned", "hard")]
    for voter in (ash, birch):
        await voter.vote(hard.id, "reject")

    alerts = await eventually(lambda: deployment.events(AlertRaised))
    assert [(each.alert, each.proposal) for each in alerts] == [("needs_a_person", each.id) for each in (manned, hard)]
    assert "waits for a person" in alerts[0].text and "escalated" in alerts[1].text


def test_the_manual_has_the_true_defaults():
    defaults = dict(re.findall(r"^\| `(\w+)` \| `(.+?)` \|", MANUAL.partition("## Channels")[0], re.MULTILINE))

    assert list(defaults) == [field.name for field in msgspec.structs.fields(Tone)]
    assert parse_policy("".join(f"tone.{key} = {value}\n" for key, value in defaults.items())).tone == Tone()
