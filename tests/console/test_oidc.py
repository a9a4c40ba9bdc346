"""Against a provider on loopback that checks the client's secret, the redirect and PKCE, and signs real ID tokens."""

import secrets
import socket
import time
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from urllib.parse import urlencode

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet
from litestar import Litestar, Request, Response, get, post
from litestar.response import Redirect

from ayenay.wire.errors import Code
from ayenay_services.gateway.server import serving
from ayenay_services.platform.settings import Oidc, Settings, load_settings
from tests.support.console import Visitor, words
from tests.support.deployment import refused

MEMBERS = {"cedar@example.com": "cedar", "bot@example.com": "bot", "gone@example.com": "gone"}


class Provider:
    """It signs in whoever comes, with `claims` laid over cedar's, and signs with `key`."""

    def __init__(self, url):
        self.url, self.claims, self._codes = url, {}, {}
        self.key = self._published = ECKey.generate_key("P-256", {"kid": "one"})

    def app(self):
        @get("/.well-known/openid-configuration")
        async def metadata() -> dict:
            paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            urls = {name: f"{self.url}/{path}" for name, path in paths.items()}
            return urls | {"issuer": self.url, "id_token_signing_alg_values_supported": ["ES256"]}

        @get("/keys")
        async def keys() -> dict:
            return KeySet([self._published]).as_dict(private=False)

        @get("/authorize")
        async def authorize(request: Request) -> Redirect:
            asked, code = dict(request.query_params.items()), secrets.token_hex(8)
            self._codes[code] = asked
            return Redirect(f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")

        @post("/token")
        async def token(request: Request) -> Response:
            form = await request.form()
            asked = self._codes.pop(form["code"], {})
            challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            given = {"code_challenge": challenge, "code_challenge_method": "S256", "redirect_uri": form["redirect_uri"]}
            client = f"Basic {b64encode(b'console:sesame').decode()}"
            if not given.items() <= asked.items() or request.headers.get("authorization") != client:
                return Response({"error": "invalid_grant"}, status_code=400)
            now = int(time.time())
            claims = {"iss": self.url, "aud": "console", "sub": "1", "iat": now, "exp": now + 300}
            claims |= {"nonce": asked["nonce"], "email": "cedar@example.com", "email_verified": True, **self.claims}
            signed = jwt.encode({"alg": "ES256", "kid": "one"}, claims, self.key)
            return Response({"access_token": "a", "token_type": "Bearer", "id_token": signed}, status_code=200)

        return Litestar([metadata, keys, authorize, token], logging_config=None, openapi_config=None)


@pytest.fixture
async def provider():
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        reserved.bind(("127.0.0.1", 0))
        provider = Provider(f"http://127.0.0.1:{reserved.getsockname()[1]}")
        async with serving(provider.app(), Settings(http=provider.url)):
            yield provider


@pytest.fixture
async def visitor(deployment, provider, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", "sesame")
    await deployment.member("cedar", kind="human")
    await deployment.member("bot")
    url = await deployment.start_gateway(oidc=Oidc(provider.url, "console", MEMBERS, "OIDC_SECRET"))
    async with Visitor(url) as visitor:
        yield visitor


async def test_a_verified_person_lands_on_the_page_that_they_wanted(visitor):
    assert 'href="/login/oidc"' in (await visitor.get("/trust/bot")).text
    landed = await visitor.get("/login/oidc")

    assert (landed.url.path, "Signed in as cedar" in words(landed)) == ("/trust/bot", True)


async def test_no_other_identity_or_token_signs_in(visitor, provider):
    for claims, why in [
        ({"email_verified": False}, "has not verified"),
        ({"email_verified": "false"}, "has not verified"),
        ({"email": "ash@example.com"}, "names no member"),
        ({"email": "bot@example.com"}, "only people"),
        ({"email": "gone@example.com"}, "not enrolled"),
        ({"email": ["cedar@example.com"]}, "no id token with the claim"),
        ({"nonce": "another"}, "nonce"),
        ({"aud": "another", "azp": "console"}, "aud"),
        ({"iss": "https://another.invalid"}, "iss"),
        ({"exp": 1}, "expired"),
    ]:
        provider.claims = claims
        assert why in words(await visitor.get("/login/oidc")).lower(), claims
        assert not await visitor.is_signed_in()

    provider.claims, provider.key = {}, ECKey.generate_key("P-256")
    assert "signature" in words(await visitor.get("/login/oidc"))
    assert not await visitor.is_signed_in()


async def test_a_code_works_only_in_the_browser_that_asked_for_it(visitor):
    async def callback(browser):
        begun = await browser.get("/login/oidc", follow_redirects=False)
        return (await browser.get(begun.headers["location"], follow_redirects=False)).next_request.url

    async with Visitor(visitor.base_url) as other:
        theirs = await callback(other)
    assert "did not begin in this browser" in words(await visitor.get(theirs))
    own = await callback(visitor)
    assert "did not begin in this browser" in words(await visitor.get(theirs))
    assert "invalid_grant" in words(await visitor.get(own.copy_set_param("code", theirs.params["code"])))
    assert not await visitor.is_signed_in()


def test_the_settings_refuse_a_provider_without_tls(tmp_path):
    file, table = tmp_path / "ayenay.toml", '[oidc]\nissuer = "{}"\nclient_id = "a"\n[oidc.members]\n"a@b.c" = "ash"\n'
    file.write_text(table.format("https://id.example.com"))
    assert load_settings(file).oidc.members == {"a@b.c": "ash"}
    file.write_text(table.format("http://id.example.com"))
    with refused(Code.BAD_SETTINGS, "https://"):
        load_settings(file)
