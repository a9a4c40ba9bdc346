"""What the holder of one credential cannot do with it."""

import asyncio
import json
from hashlib import sha256

import nats
from redis.asyncio import Redis

from ayenay import Credentials
from ayenay.client.link import Link
from ayenay.core.signing import keys_statement
from ayenay.wire.roster import RotateKeys
from ayenay_services.gateway.members import Members
from ayenay_services.platform.identity import Identity
from tests.support.console import Visitor
from tests.support.deployment import eventually, refused
from tests.support.raw import RawMember
from tests.support.saving import run


async def link_of(deployment, service):
    credentials = Credentials.parse(Identity.read(deployment.home.secrets, service).creds)
    link = await Link(deployment.url, credentials, 60).open()
    deployment.exits.push_async_callback(link.close)
    return link


async def test_retired_keys_cannot_take_a_member_back(deployment):
    """The broker drops them only after the rotation has committed, so a request of theirs may follow it."""
    stolen, thiefs, new = deployment.ash.link.credentials, Credentials.generate().keys, Credentials.generate()
    enrolment = await deployment.admin.rotate("ash", new.keys)
    new.with_jwt(enrolment.jwt).write(deployment.home.creds_file("ash"))
    signature = stolen.ballot_key.sign(keys_statement("ash", thiefs)).signature

    with refused("bad_signature", "current ballot key"):
        await (await deployment.connect("ash")).link.call(RotateKeys("ash", thiefs, signature))


async def test_an_admin_cannot_vote_or_shrink_the_roster_of_an_open_proposal(deployment):
    admin, id = deployment.admin, (await deployment.ash.propose("db.drop")).id
    await admin.update_member(admin.name, councils="default")
    await admin.revoke("birch")
    await admin.update_member("cedar", councils=())

    with refused("not_on_council"):
        await admin.vote(id, "approve")
    with refused("undecided"):
        await deployment.ash.claim(id, {})
    assert (await admin.decision(id)).roster.members == ("ash", "birch", "cedar")


async def test_the_gateways_secrets_cannot_enrol_a_key_of_their_own(deployment):
    members, keys = Members(await link_of(deployment, "gateway")), Credentials.generate().keys
    admin, ash = await members.client(deployment.admin.name), await members.client("ash")
    before = await admin.members()

    for attempt in admin.enrol("oak", keys), admin.rotate("ash", keys), ash.rotate("ash", keys):
        with refused("bad_signature"):
            await attempt
    assert await admin.members() == before


async def test_another_service_cannot_ask_as_a_member_or_hear_what_is_not_for_it(deployment):
    (creds := deployment.home.creds_file("trust")).write_text(Identity.read(deployment.home.secrets, "trust").creds)
    service = await RawMember.connect(deployment, creds.stem)

    async def assert_violation(subject):
        error = str(await asyncio.wait_for(service.errors.get(), 30))
        assert "permissions violation" in error
        assert subject.lower() in error

    for subject in "ayenay.v1.req.ash.quorum.vote", "ayenay.v1.via.gateway.ash.quorum.vote", "ayenay.v1.to.ash.ballot":
        await service.nats.publish(subject, b"{}")
        await assert_violation(subject)
    for subject in "ayenay.v1.req.*.quorum.>", "ayenay.v1.to.ash.>", "_INBOX.ash.>", "_INBOX.>":
        await service.nats.subscribe(subject)
        await assert_violation(subject)


async def test_a_service_cannot_work_out_the_reply_subject_of_a_members_next_request(deployment):
    heard = await (await link_of(deployment, "roster")).nats.subscribe("ayenay.v1.req.*.roster.>")
    await heard._conn._flush_pending(force_flush=True)
    await heard._conn.flush()
    for _ in range(8):
        await deployment.bot.members()

    ends = sorted([int((await heard.next_msg(timeout=30)).reply.rpartition(".")[2], 16) for _ in range(8)])
    assert ends[-1] - ends[0] > 2**32


async def test_writing_to_redis_signs_nobody_in(deployment, gateway):
    person = await deployment.member("elm", kind="human")
    visitor = await deployment.exits.enter_async_context(Visitor(gateway))
    await visitor.sign_in(person)
    assert (await visitor.get("/councils")).url.path == "/councils"
    [token], admin = visitor.cookies.values(), deployment.admin

    async with Redis.from_url(deployment.endpoints.redis) as redis:
        [key] = await redis.keys(f"console:*:session:{sha256(token.encode()).hexdigest()}")
        as_admin = {"member": admin.name, "key": admin.link.credentials.keys.broker}
        for session in json.loads(await redis.get(key)) | as_admin, as_admin:
            await redis.set(key, json.dumps(session), keepttl=True)
            assert (await visitor.get("/councils")).url.path == "/login"


async def test_an_observers_credentials_expire(home, tmp_path):
    creds = tmp_path / "observer.creds"
    await asyncio.to_thread(run, "observer", "--out", creds, "--secrets", home.secrets, "--for", "1ms")
    await asyncio.to_thread(run, "observer", "--out", lasting := tmp_path / "lasting.creds", "--secrets", home.secrets)

    async def is_refused(file=creds):
        try:
            broker = await nats.connect(home.endpoints().nats, user_credentials=str(file), allow_reconnect=False)
        except nats.errors.Error as error:
            return "authorization violation" in str(error).lower()
        await broker.close()
        return False

    await eventually(is_refused)
    assert not await is_refused(lasting)
