"""A token acts as its own member, for exactly as long as it and that member's keys stand."""

import asyncio

import pytest

from ayenay import Code, Credentials
from ayenay.core import limits, signing
from ayenay.wire.entries import TokenIssued, TokenRevoked
from ayenay.wire.gateway import IssueToken
from ayenay_services.gateway.members import Members
from tests.support.deployment import refused
from tests.support.http import Http
from tests.support.ledgers import recount

ENDINGS = {
    "revoked": lambda admin, view: admin.revoke_token(view.id),
    "its member revoked": lambda admin, view: admin.revoke(view.member),
    "its keys rotated": lambda admin, view: admin.rotate(view.member, Credentials.generate().keys),
}


@pytest.mark.parametrize("ending", ENDINGS)
async def test_a_token_ends_at_once_on_every_replica_with_its_streams_and_long_polls(deployment, over_http, ending):
    ash, _, _ = await deployment.council()
    first = await over_http(ash)
    second = await deployment.exits.enter_async_context(Http(await deployment.start_gateway(), first.token))
    polling = asyncio.create_task(second.refusal("GET /inbox?wait=300"))
    async with first.events("/events") as events, second.events("/inbox/events") as ballots:
        await ENDINGS[ending](deployment.admin, first.view)
        for replica in first, second:
            assert await replica.refusal("GET /me") == (401, "bad_credentials")
        id = (await deployment.admin.propose("a.b")).id
        for stream in events, ballots:
            *before, last = [each async for each in stream]
            assert last["code"] in ("bad_credentials", "revoked")
            assert id not in str(before)
    assert await polling == (401, "bad_credentials")


async def test_the_command_line_creates_lists_and_revokes_and_only_a_hash_is_kept(deployment, gateway):
    await deployment.member("bot")
    token = (await deployment.cli("token", "create", "--as", "bot", "--label", "ci", "--for", "1h")).out.strip()
    bot = await deployment.exits.enter_async_context(Http(gateway, token))
    assert (await bot.ok("GET /me"))["name"] == "bot"
    [listed] = (await deployment.cli("token", "list", "bot", "--json")).json
    assert (listed["label"], listed["state"]) == ("ci", "live")
    stored = await deployment.sql("SELECT tokens::text FROM gateway.tokens"), await deployment.events()
    assert token[-64:] not in str(stored)

    await deployment.sql("UPDATE gateway.tokens SET expires_at = expires_at - interval '1 hour'")
    assert await bot.refusal("GET /me") == (401, "bad_credentials")
    for _ in range(2):
        assert (await deployment.cli("token", "revoke", listed["id"][:8], "--json")).json["state"] == "revoked"
    assert [type(each) for each in await deployment.events(TokenIssued | TokenRevoked)] == [TokenIssued, TokenRevoked]
    await recount(deployment)


async def test_only_a_members_own_key_makes_its_token(deployment, over_http, link):
    ash, birch, _ = await deployment.council()
    signature = deployment.admin.link.credentials.ballot_key.sign(signing.token_statement("0" * 64)).signature
    with refused(Code.BAD_SIGNATURE):
        await ash.link.call(IssueToken("0" * 64, signature))
    with refused(Code.BAD_SIGNATURE):
        await (await Members(link).client("ash")).create_token()
    admin = await over_http(deployment.admin)
    for route in "POST /tokens", "POST /members":
        assert await admin.refusal(route, {}) == (405, "unknown_verb")
    assert await admin.refusal("PATCH /members/ash", {"keys": {}}) == (400, "malformed")

    own, other = await over_http(ash), await over_http(birch)
    assert await other.refusal("GET /tokens?member=ash") == (403, "forbidden")
    assert await other.refusal(f"DELETE /tokens/{own.view.id}") == (403, "forbidden")
    assert (await own.ok(f"DELETE /tokens/{own.view.id}"))["state"] == "revoked"


async def test_a_member_has_a_bounded_number_of_live_tokens(deployment):
    made = await asyncio.gather(*(deployment.admin.create_token() for _ in range(limits.LIVE_TOKENS)))
    with refused(Code.TOO_MANY_OPEN):
        await deployment.admin.create_token()
    await deployment.admin.revoke_token(made[0][1].id)
    await deployment.admin.create_token()
