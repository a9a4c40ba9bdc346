"""No message is lost: to a rate limit, a refusal, a restart or a second replica."""

import asyncio
import logging

import pytest

from ayenay_services.notifier import courier
from ayenay_services.platform.settings import Channel
from tests.support.deployment import eventually, refused
from tests.support.receivers import STALL, TOKEN

LONG = " ".join(f"word{number}" for number in range(700))


def bodies(receivers, service):
    return [text.removeprefix("From bot\r\n") for text in receivers.texts(service)]


async def test_a_rate_limit_is_waited_out_and_each_destination_keeps_its_order(post, receivers):
    receivers.script["discord"].append((429, 1.5))
    receivers.script["slack"].extend([None, (429, 2)])
    receivers.script["mail"].append(451)
    await post.start("discord", "slack", "mail")
    for text in "one", "two", "three":
        await post.say(text)

    assert (await post.settled()).counts == {"delivered": 9}
    for service in "discord", "slack", "mail":
        assert bodies(receivers, service) == ["one", "two", "three"]
    discord, slack = receivers.asked_at["discord"], receivers.asked_at["slack"]
    assert discord[1] - discord[0] >= 1.5
    assert slack[2] - slack[1] >= 2


async def test_two_replicas_deliver_each_message_once_and_in_order(post, receivers):
    for _ in range(2):
        await post.start("discord", "slack", "mail")
    texts = [f"message {number}" for number in range(20)]
    for text in texts:
        await post.say(text)

    await post.settled()

    for service in "discord", "slack", "mail":
        assert bodies(receivers, service) == texts


async def test_a_replica_that_ends_in_mid_send_is_relieved_at_the_part_in_hand(post, receivers, monkeypatch):
    monkeypatch.setattr(courier, "LEASE_S", 1)
    monkeypatch.setattr(courier, "DRAIN_S", 0)
    receivers.script["discord"].extend([None, STALL])
    first = await post.start("discord", "slack")
    id = await post.say(LONG)
    await receivers.stalled.wait()
    await eventually(lambda: post.deployment.sql("SELECT FROM notifier.outbox WHERE state = 'delivered'"))
    assert await post.deployment.sql("SELECT id FROM notifier.undelivered") == [(id,)]

    await first.aclose()
    await post.start("discord", "slack")
    await post.settled()

    assert len(bodies(receivers, "discord")) == 3
    assert " ".join(bodies(receivers, "discord")) == LONG
    assert bodies(receivers, "slack") == [LONG]
    assert await post.deployment.sql("SELECT id FROM notifier.undelivered") == []


async def test_a_send_that_outlasts_its_lease_keeps_the_destination(post, receivers, monkeypatch):
    monkeypatch.setattr(courier, "LEASE_S", 0.3)
    receivers.script["slack"].append(STALL)
    await post.start("slack")
    await post.say("slow")
    await receivers.stalled.wait()

    monkeypatch.setattr(courier, "LEASE_S", 600)
    await eventually(lambda: post.deployment.sql("SELECT FROM notifier.leases WHERE free_at > now() + '5 min'"))
    await post.start("slack")
    await asyncio.sleep(0.5)

    assert len(receivers.asked_at["slack"]) == 1
    receivers.resume.set()


async def test_a_dead_letter_is_shown_without_its_url_and_resumes_when_retried(post, receivers, caplog):
    caplog.set_level(logging.DEBUG)
    deployment = post.deployment
    receivers.script["discord"].extend([None, 404])
    await post.start("discord")
    id = await post.say(LONG)
    await post.say("later")

    [dead] = (await post.settled()).dead
    shown = await deployment.cli("outbox")

    assert (dead.message, dead.destination, dead.error) == (id, "discord", "the service answered HTTP 404")
    assert "HTTP 404" in shown.out
    [(rows,)] = await deployment.sql("SELECT schema_to_xml('notifier', true, true, '')::text")
    assert "HTTP 404" in rows
    for secret in TOKEN, "word1":
        assert secret not in rows + shown.out + shown.err + caplog.text
    with refused("forbidden"):
        await (await deployment.member("bot")).retry_letter(dead.id)
    with refused("not_found"):
        await deployment.admin.retry_letter(99)

    assert (await deployment.cli("outbox", "--retry", dead.id)).code == 0
    assert (await post.settled()).counts == {"delivered": 2}
    start, later, *rest = bodies(receivers, "discord")
    assert (later, " ".join([start, *rest])) == ("later", LONG)
    with refused("wrong_state", "is delivered"):
        await deployment.admin.drop_letter(dead.id)


async def test_an_erased_message_is_a_dead_letter_and_leaves_no_fingerprint(post, receivers):
    sql = post.deployment.sql
    await post.say("erased before the notifier saw it")
    await sql("DELETE FROM journal.attachments")
    receivers.script["slack"].append((429, 600))
    await post.start("slack")
    await post.say("erased while it waited")
    await eventually(lambda: sql("SELECT FROM notifier.leases WHERE holder IS NULL AND free_at > now() + '5 min'"))
    await sql("DELETE FROM journal.attachments")
    await sql("UPDATE notifier.leases SET free_at = now()")

    dead = (await post.settled()).dead

    assert [letter.error for letter in dead] == ["its text was erased"] * 2
    assert receivers.texts("slack") == await sql("SELECT FROM notifier.fingerprints") == []
    assert (await post.deployment.admin.drop_letter(dead[0].id)).state == "dropped"


async def test_a_message_for_a_channel_with_no_destination_waits_as_a_dead_letter(post, receivers):
    first = await post.start()
    await post.say("hello")
    [dead] = (await post.settled()).dead
    with refused("wrong_state", "ops has no destination"):
        await post.deployment.admin.retry_letter(dead.id)

    await first.aclose()
    await post.start("slack", "json")
    await post.deployment.admin.retry_letter(dead.id)
    await post.settled()

    assert receivers.texts("slack") == receivers.texts("json") == ["hello"]


async def test_a_letter_whose_destination_was_removed_does_not_wait_for_ever(post, receivers):
    receivers.script["slack"].append((429, 600))
    first = await post.start("slack")
    await post.say("hello")
    await eventually(lambda: post.deployment.sql("SELECT FROM notifier.outbox WHERE failures = 1"))
    await first.aclose()
    await post.deployment.sql("UPDATE notifier.outbox SET queued_at = now() - interval '11 min'")

    await post.start("json")

    assert [letter.error for letter in (await post.settled()).dead] == ["its destination is no longer in the settings"]


@pytest.mark.parametrize(
    ("channel", "cause"), [(Channel((f"nosuch://{TOKEN}",)), "URL number 1"), (Channel(urls_env="UNSET"), "not set")]
)
async def test_bad_settings_are_refused_without_the_url(post, channel, cause, caplog):
    with refused("bad_settings", f"channel alerts: .*{cause}") as caught:
        await post.start(alerts=channel)
    assert TOKEN not in caught.value.message + caplog.text
