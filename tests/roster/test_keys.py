"""Credentials files, rotation and revocation, down to the broker."""

import nkeys
import pytest

import ayenay
from ayenay import Credentials, Vote
from ayenay.wire.entries import KeysRotated, MemberRevoked
from ayenay_services.platform.authority import issue, new_seed
from tests.support.deployment import eventually, refused


async def shut_out(deployment, credentials):
    try:
        async with ayenay.connect(deployment.url, credentials):
            return False
    except ayenay.Error as error:
        return error.code == "revoked"


async def disconnected(member):
    return not member.link.nats.is_connected


async def test_after_a_rotation_old_votes_stand_and_the_old_key_is_refused(deployment):
    ash, birch, _ = await deployment.council()
    bot, old = await deployment.member("bot"), ash.link.credentials
    voted, unvoted = await bot.propose("db.drop"), await bot.propose("db.truncate")
    await ash.vote(voted.id, "approve")

    assert (await deployment.cli("member", "rotate", "ash")).code == 0

    assert await shut_out(deployment, old)
    assert (await birch.vote(voted.id, "approve")).state == "approved"
    assert (await bot.claim(voted.id, {})).execution == "claimed"
    ash = await deployment.connect("ash")
    ballot = await ash.ballot(unvoted.id)
    with refused("bad_signature", "current ballot key"):
        await ash.link.call(ballot.sign(Vote("approve"), old))
    assert (await ash.cast(ballot, Vote("approve"))).state == "pending"


async def test_a_rotation_can_be_retried_but_never_undone(deployment):
    old, keys = (await deployment.member("ash")).link.credentials.keys, Credentials.generate().keys

    for _ in range(2):
        await deployment.admin.rotate("ash", keys)

    assert len(await deployment.events(KeysRotated)) == 1
    with refused("conflict", "enrolled before"):
        await deployment.admin.rotate("ash", old)


async def test_a_member_rotates_the_file_that_it_uses(deployment, tmp_path):
    old = (await deployment.member("ash")).link.credentials
    file = deployment.home.creds_file("ash").rename(tmp_path / "agent.creds")

    rotated = await deployment.cli("member", "rotate", "ash", "--json", env={"AYENAY_CREDS": file})

    assert rotated.json["creds"] == str(file)
    await eventually(lambda: shut_out(deployment, old))
    async with ayenay.connect(deployment.url, file) as ash:
        assert await ash.inbox() == []


async def test_the_broker_drops_a_revoked_member_and_keeps_the_others(deployment):
    ash, birch, _ = await deployment.council()

    assert (await deployment.cli("member", "revoke", "ash")).out == "Revoked ash.\n"

    await eventually(lambda: disconnected(ash))
    assert await shut_out(deployment, ash.link.credentials)
    assert (await birch.policy()).councils["default"].members == ("birch", "cedar")
    assert birch.link.nats.stats["reconnects"] == 0


async def test_a_revocation_can_be_retried_and_is_final(deployment):
    admin, keys = deployment.admin, Credentials.generate().keys
    await deployment.member("ash")

    for _ in range(2):
        await admin.revoke("ash")

    assert len(await deployment.events(MemberRevoked)) == 1
    with refused("conflict", "never used again"):
        await admin.enrol("ash", keys)
    with refused("revoked"):
        await admin.rotate("ash", keys)
    with refused("unknown_member"):
        await admin.revoke("birch")


async def test_an_admin_enrols_a_public_key_and_never_holds_the_secret(deployment, tmp_path):
    file = tmp_path / "elsewhere" / "ash.creds"
    key = (await deployment.cli("member", "keygen", file)).out.strip()
    added = await deployment.cli("member", "add", "ash", "--council", "default", "--public-key", key, "--json")
    jwt = added.json["jwt"]

    cut = await deployment.cli("member", "join", file, jwt.rpartition(".")[0])
    joined = await deployment.cli("member", "join", file, f"{jwt[:70]}\n{jwt[70:]}\n")

    assert (cut.code, joined.code) == (1, 0)
    assert "the JWT is incomplete" in cut.err
    assert Credentials.read(file).seed not in key + added.out + added.err
    assert not list(deployment.home.members.glob("ash*"))
    assert file.stat().st_mode & 0o777 == 0o600
    asked = await deployment.admin.propose("db.drop")
    async with ayenay.connect(deployment.url, file) as ash:
        assert (await ash.vote(asked.id, "approve")).state == "approved"


async def test_an_add_that_lost_its_reply_is_finished_by_running_it_again(deployment):
    seed = Credentials.generate()
    seed.write(deployment.home.members / "ash.creds.pending")
    await deployment.admin.enrol("ash", seed.keys)

    assert (await deployment.cli("member", "add", "ash")).code == 0

    assert [path.name for path in deployment.home.members.glob("ash*")] == ["ash.creds"]
    assert await (await deployment.connect("ash")).inbox() == []


@pytest.mark.parametrize("words", [("add", "ash", "--out"), ("add", "birch", "--out"), ("keygen",)])
async def test_no_command_overwrites_credentials_that_may_be_in_use(deployment, words):
    await deployment.member("ash")
    file = deployment.home.creds_file("ash")
    before = file.read_bytes()

    finished = await deployment.cli("member", *words, file, "--json")

    assert (finished.json["error"]["code"], file.read_bytes()) == ("conflict", before)


@pytest.mark.parametrize("verb", ["add", "rotate"])
async def test_a_namesake_from_another_deployment_keeps_its_file(deployment, verb):
    if verb == "rotate":
        await deployment.member("ash")
    file, foreign = deployment.home.creds_file("ash"), Credentials.generate()
    foreign.with_jwt(issue(new_seed(nkeys.PREFIX_BYTE_ACCOUNT), "user", foreign.keys.broker, "ash", {})).write(file)
    before = file.read_bytes()

    finished = await deployment.cli("member", verb, "ash", "--json")

    assert (finished.json["error"]["code"], file.read_bytes()) == ("conflict", before)


async def cut_short(deployment, enrolled, saved):
    """Leaves things as a rotation of ash does whose reply was lost."""
    ash = await deployment.member("ash")
    saved.write(deployment.home.members / "ash.creds.pending")
    await deployment.admin.rotate("ash", enrolled.keys)
    return ash.link.credentials


async def test_a_member_shut_out_by_its_own_rotation_finishes_it_with_the_deployments_secrets(deployment, tmp_path):
    new, rotate = Credentials.generate(), ("member", "rotate", "ash", "--as", "ash", "--json")
    await cut_short(deployment, new, new)

    without = await deployment.cli(*rotate, env={"AYENAY_SECRETS": tmp_path})
    finished = await deployment.cli(*rotate)

    assert (without.code, finished.code) == (1, 0)
    assert "AYENAY_SECRETS" in without.json["error"]["message"]
    assert [path.name for path in deployment.home.members.glob("ash*")] == ["ash.creds"]
    assert deployment.home.credentials("ash").keys == new.keys
    assert await (await deployment.connect("ash")).inbox() == []
    assert len(await deployment.events(KeysRotated)) == 1


async def test_a_saved_seed_that_was_never_enrolled_gets_no_jwt(deployment):
    old = await cut_short(deployment, Credentials.generate(), Credentials.generate())

    finished = await deployment.cli("member", "rotate", "ash", "--as", "ash", "--json")

    assert finished.json["error"]["code"] == "revoked"
    assert deployment.home.credentials("ash").text() == old.text()
