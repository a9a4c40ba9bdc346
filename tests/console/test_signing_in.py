from urllib.parse import quote

import pytest
from redis.asyncio import Redis

from ayenay import Credentials
from ayenay.client.link import Link
from ayenay.core.signing import LOGIN_STATEMENT
from ayenay.wire import subjects
from ayenay.wire.console import MakeLoginLink
from ayenay.wire.errors import Code
from ayenay_services.cli.login import ask_for_link
from ayenay_services.gateway.console.router import PAGES
from ayenay_services.gateway.console.site import own_page
from ayenay_services.platform.identity import Identity
from tests.support.console import Visitor, form_of, login_link, words
from tests.support.deployment import refused


async def test_a_link_survives_previews_and_signs_in_once(office):
    link = (await office.deployment.cli("login", "--as", "cedar", "--json")).json["url"]
    preview, person, late = await office.visitor(), await office.visitor(), await office.visitor()
    for _ in range(2):
        assert "Sign in as cedar" in words(await preview.get(link))
    assert not await preview.is_signed_in()

    too_slow = await late.get(link)
    assert "Signed in as cedar" in words(await person.submit(await person.get(link)))
    assert (await late.submit(too_slow)).status_code == (await late.get(link)).status_code == 401
    assert not await late.is_signed_in()
    with refused(Code.FORBIDDEN, "only people"):
        await login_link(office.bot)


async def test_the_gateway_cannot_ask_for_a_link_in_a_members_name(office):
    credentials = Credentials.parse(Identity.read(office.deployment.home.secrets, "gateway").creds)
    link = await Link(office.deployment.url, credentials).open()
    office.deployment.exits.push_async_callback(link.close)
    with refused(Code.FORBIDDEN, "own credentials"):
        await link.call_at(subjects.via_gateway("cedar", MakeLoginLink.verb), MakeLoginLink(bytes(64)), 60)


async def test_keys_that_have_been_rotated_away_make_no_link(office):
    signature, new = office.cedar.link.credentials.ballot_key.sign(LOGIN_STATEMENT).signature, Credentials.generate()
    await office.cedar.link.call(MakeLoginLink(signature))
    enrolment = await office.deployment.admin.rotate("cedar", new.keys)
    link = await Link(office.deployment.url, new.with_jwt(enrolment.jwt)).open()
    office.deployment.exits.push_async_callback(link.close)
    with refused(Code.BAD_SIGNATURE, "current ballot key"):
        await link.call(MakeLoginLink(signature))
    assert (await ask_for_link(link)).member == "cedar"


async def test_redis_holds_no_token_and_lets_each_expire(office):
    visitor, link = await office.visitor(office.cedar), await login_link(office.cedar)
    tokens = [link.rpartition("=")[2], *visitor.cookies.values()]
    async with Redis.from_url(office.deployment.endpoints.redis) as redis:
        keys = await redis.keys("console:*")
        stored = b"".join([key + (await redis.get(key) or b"") for key in keys]).decode()
        lives = {key: await redis.ttl(key) for key in keys}
    assert len(tokens) == 2
    assert not any(token in stored for token in tokens)
    assert len(keys) >= 2
    assert all(life != -1 and life <= (600 if b":link:" in key else 7 * 86_400) for key, life in lives.items())


async def test_with_no_session_every_page_asks_for_one_and_then_opens(office):
    id = (await office.bot.propose("db.drop", {"table": "orders"})).id
    visitor = await office.visitor()
    for page in PAGES:
        path = page.path.replace("{id:str}", id)
        for method in ("GET", "POST") if page.actions else ("GET",):
            assert (await visitor.request(method, path)).url.path == "/login"
    async with visitor.watching(f"/decisions/{id}") as events:
        assert [each async for each in events] == [("signed-out", "")]

    await visitor.get(f"/decisions/{id}")
    assert (await visitor.sign_in(office.cedar)).url.path == f"/decisions/{id}"
    await visitor.get(f"/login?next={quote('//elsewhere.invalid/')}")
    assert (await visitor.sign_in(office.cedar)).url == f"{office.url}/"


@pytest.mark.parametrize(
    "wanted", ["//x.invalid", "/\\x.invalid", "https://x.invalid", "/\t/x.invalid", "/a/..//x", "/held\n", "held", ""]
)
def test_nothing_but_a_page_of_the_console_follows_a_sign_in(wanted):
    assert own_page(wanted) == "/"


@pytest.mark.parametrize("end", ["sign-out", "revocation", "rotation"])
async def test_a_session_and_its_stream_end(office, end):
    visitor, unspent = await office.visitor(office.cedar), await login_link(office.cedar)
    copy = await office.visitor()
    copy.cookies = dict(visitor.cookies)
    async with copy.watching("/") as events:
        assert (await anext(events))[0] == "page"
        if end == "sign-out":
            await visitor.submit(await visitor.get("/"))
        elif end == "revocation":
            await office.deployment.admin.revoke("cedar")
        else:
            await office.deployment.admin.rotate("cedar", Credentials.generate().keys)
        assert [name async for name, _ in events][-1] == "signed-out"

    assert not await copy.is_signed_in()
    assert (await copy.get(unspent)).status_code == (200 if end == "sign-out" else 401)


async def test_a_forged_form_changes_nothing(office):
    id = (await office.bot.propose("db.drop")).id
    visitor, other = await office.visitor(office.cedar), await office.visitor(office.deployment.admin)
    page, ballot = await visitor.get(f"/decisions/{id}"), {"do": "vote"}
    forgeries = [
        {"csrf": ""},
        {"csrf": "é"},
        {"csrf": form_of(await other.get("/"))[1]["csrf"]},
        {"headers": {"origin": "http://127.0.0.1:1"}},
        {"headers": {"origin": "null"}},
        {"headers": {"sec-fetch-site": "same-site"}},
    ]
    stranger = await office.visitor()
    door = await stranger.get(await login_link(office.cedar))
    for forged in forgeries:
        assert (await visitor.submit(page, ballot, vote="approve", **forged)).status_code == 403
        assert (await visitor.submit(await visitor.get("/"), **forged)).status_code == 403
        assert (await stranger.submit(door, **forged)).status_code == 403
    await visitor.get(f"/decisions/{id}", params=form_of(page, **ballot)[1] | {"vote": "approve"})

    assert (await office.cedar.decision(id)).votes == []
    assert (await visitor.is_signed_in(), await stranger.is_signed_in()) == (True, False)
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(page.headers["content-security-policy"].split("; "))
    assert page.headers["cache-control"] == "no-store"


async def test_behind_https_its_cookies_are_secure_and_its_links_public(deployment):
    url = await deployment.start_gateway(public_url="https://ayenay.example.com/votes/")
    link = await login_link(deployment.admin)
    async with Visitor(url) as visitor:
        door = await visitor.get(link.removeprefix("https://ayenay.example.com/votes"))

    cookie = door.headers["set-cookie"].lower()
    assert cookie.startswith("__host-")
    assert {"secure", "httponly", "samesite=lax"} <= set(cookie.split("; "))
    assert form_of(door)[0] == "/votes/login"
