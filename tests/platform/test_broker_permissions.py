"""The real broker holds a member to the subjects that carry its own name."""

import asyncio

import pytest

from tests.support.raw import RawMember


@pytest.fixture
async def ash(deployment):
    await deployment.council()
    return await RawMember.connect(deployment, "ash")


async def assert_violation(member, kind, subject):
    error = await asyncio.wait_for(member.errors.get(), 10)
    assert f'permissions violation for {kind} to "{subject}"'.lower() in str(error)


async def test_a_member_hears_its_own_pushes_and_nothing_of_anothers(deployment, ash):
    forbidden = [
        *("_INBOX.birch.>", "_INBOX.*.>", "_INBOX.>", "_INBOX._quorum.>"),
        *("ayenay.v1.to.birch.>", "ayenay.v1.to.birch.ballot", "ayenay.v1.to.*.ballot", "ayenay.v1.to.>"),
        *("ayenay.v1.req.birch.>", "ayenay.v1.req.*.quorum.>", "ayenay.v1.req.ash.>", "ayenay.v1.>", "$SYS.>", ">"),
    ]
    subscriptions = []
    for subject in forbidden:
        for queue in ("", "quorum"):
            subscriptions.append(await ash.nats.subscribe(subject, queue))
            await assert_violation(ash, "subscription", subject)
    own = await ash.nats.subscribe("ayenay.v1.to.ash.>")
    await ash.nats.subscribe("ayenay.v1.events.>")
    await ash.settle()

    await (await deployment.connect("birch")).propose("db.drop")

    while (subject := (await own.next_msg(timeout=10)).subject) != "ayenay.v1.to.ash.ballot":
        assert subject == "ayenay.v1.to.ash.probe"
    await ash.settle()
    assert [each.subject for each in subscriptions if each.pending_msgs] == []
    assert ash.errors.empty()


async def test_a_member_cannot_ask_as_another_or_as_a_service(deployment, ash):
    before = await deployment.events()

    for sender in ("birch", deployment.admin.name, "ashley", "ASH", "*", "_roster", "_quorum"):
        subject = f"ayenay.v1.req.{sender}.quorum.propose"
        await ash.nats.publish(subject, b'{"action":"db.drop"}', f"_INBOX.{sender}.1")
        await assert_violation(ash, "publish", subject)

    # Its own request follows those on the same connection, and is the only one to be written.
    assert (await ash.ask("quorum.propose", {"action": "db.drop"}))["proposer"] == "ash"
    assert [event.proposer for event in (await deployment.events())[len(before) :]] == ["ash"]


async def test_a_member_cannot_publish_events_pushes_or_replies(deployment, ash):
    birch = await RawMember.connect(deployment, "birch")
    heard = [await birch.nats.subscribe(f"{at}.>") for at in ("ayenay.v1.events", "ayenay.v1.to.birch", "_INBOX.birch")]
    await birch.settle()

    for subject in (
        *("ayenay.v1.events.1", "ayenay.v1.to.birch.ballot", "ayenay.v1.to.birch.verdict.1", "ayenay.v1.to.ash.ballot"),
        *("_INBOX.birch.1", "_INBOX._quorum.1", "ayenay.v1.via.gateway.birch.quorum.vote", "$SYS.REQ.CLAIMS.UPDATE"),
    ):
        await ash.nats.publish(subject, b"from ash")
        await assert_violation(ash, "publish", subject)

    await birch.settle()
    # The services' own probes and events come when they will.
    assert b"from ash" not in [(await each.next_msg()).data for each in heard for _ in range(each.pending_msgs)]
