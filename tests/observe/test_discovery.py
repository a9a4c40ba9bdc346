"""NATS's service discovery, read with nats-py's own types for it."""

import asyncio
import json

import nats
from nats.micro.service import ServiceInfo, ServicePing, ServiceStats

from ayenay.wire import subjects
from tests.support.deployment import eventually, refused


async def observer(deployment, tmp_path, errors=None):
    written = (await deployment.cli("observer", "--out", tmp_path / "observer.creds", "--json")).json

    async def note(error):
        errors.append(str(error))

    options = {"user_credentials": written["creds"], "inbox_prefix": written["inbox_prefix"]}
    broker = await nats.connect(deployment.url, **options, error_cb=None if errors is None else note)
    deployment.exits.push_async_callback(broker.close)
    return broker


async def ask(broker, subject):
    return json.loads((await broker.request(subject, timeout=60)).data)


async def test_each_replica_tells_of_itself_and_counts_no_votes(bare, tmp_path):
    await bare.start_services("roster", "quorum")
    await bare.start_services("roster")
    broker, (ash, *_) = await observer(bare, tmp_path), await bare.council()
    await ash.vote((await bare.admin.propose("db.migrate", {}, wait=0)).id, "reject", reason="It is too soon.")
    with refused("not_found"):
        await bare.admin.withdraw("0" * 20)

    answers = await broker.subscribe(inbox := broker.new_inbox())
    await broker.publish("$SRV.PING", reply=inbox)
    pings = [ServicePing.from_dict(json.loads((await answers.next_msg(60)).data)) for _ in range(3)]

    assert sorted(ping.name for ping in pings) == ["ayenay-quorum", "ayenay-roster", "ayenay-roster"]
    assert len({ping.id for ping in pings}) == 3
    for ping in pings:
        assert await ask(broker, f"$SRV.PING.{ping.name}.{ping.id}") == ping.to_dict()
    info = ServiceInfo.from_dict(await ask(broker, "$SRV.INFO.ayenay-quorum"))
    assert info.type == "io.nats.micro.v1.info_response"
    assert ("ayenay.v1.req.*.quorum.vote", "quorum") in {(each.subject, each.queue_group) for each in info.endpoints}
    stats = {
        each.name: each for each in ServiceStats.from_dict(await ask(broker, "$SRV.STATS.ayenay-quorum")).endpoints
    }
    assert stats["propose"].num_requests >= 1 and stats["propose"].processing_time > 0
    assert stats["withdraw"].num_errors >= 1 and stats["withdraw"].last_error == "not_found"
    assert not {"vote", "ballot", "inbox", "show", "failure"} & stats.keys()


async def test_a_member_may_not_ask_and_the_observer_may_do_nothing_else(bare, tmp_path):
    await bare.start_services("roster")
    errors, heard = [], []
    broker, admin = await observer(bare, tmp_path, errors), bare.admin.link.nats
    await admin.listen(theirs := subjects.replies(bare.admin.name) + "theirs", lambda *message: heard.append(message))
    await admin.flush()

    await admin.publish("$SRV.PING", reply=theirs)
    await broker.publish("$SRV.PING", reply=theirs)
    await broker.publish(subjects.request(bare.admin.name, "roster.members"), reply=broker.new_inbox())

    async def both_are_refused():
        return errors and "$srv.ping" in str(admin.last_error).lower()

    await eventually(both_are_refused)
    assert "permissions violation" in errors[0].lower()
    # An answer to the earlier question would have come before these.
    await ask(broker, "$SRV.PING")
    await bare.admin.link.ping("roster")
    assert heard == []


async def test_the_observers_file_replaces_no_other(bare, tmp_path):
    over, lost = await asyncio.gather(
        bare.cli("observer", "--out", bare.home.creds_file(bare.admin.name)),
        bare.cli("observer", "--out", tmp_path / "new.creds", "--secrets", tmp_path),
    )

    assert (over.code, "is there already" in over.err) == (1, True)
    assert (lost.code, "root.json" in lost.err) == (1, True)
