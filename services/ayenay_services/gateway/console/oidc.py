"""OpenID Connect's code flow, with PKCE, state and nonce. Authlib speaks the protocol."""

import hmac
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from authlib.oauth2.claims import ClaimsOption
from joserfc.errors import JoseError

from ayenay.wire.errors import Code, Error
from ayenay_services.platform.settings import Oidc

_PATIENCE_S = 10
_FLOW = ("state", "nonce", "code_verifier")


class _App(AsyncOAuth2Mixin, AsyncOpenIDMixin, BaseApp):
    client_cls = AsyncOAuth2Client


class Provider:
    def __init__(self, settings: Oidc, callback: str) -> None:
        secret = os.getenv(settings.client_secret_env, "").strip() if settings.client_secret_env else None
        if secret == "":
            raise Error(Code.BAD_SETTINGS, "oidc: the variable that client_secret_env names is not set")
        self._settings, self._callback = settings, callback
        self._app = _App(
            FrameworkIntegration("oidc"),
            client_id=settings.client_id,
            client_secret=secret,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "timeout": _PATIENCE_S},
        )

    async def begin(self) -> tuple[str, dict[str, str]]:
        """Where to send the browser, and what it must bring back. That ties the answer to this browser."""
        with _as_errors():
            if (await self._app.load_server_metadata()).get("issuer") != self._settings.issuer:
                raise Error(Code.BAD_SETTINGS, "the provider calls itself by another name than oidc.issuer")
            begun = await self._app.create_authorization_url(self._callback)
        return begun["url"], {name: begun[name] for name in _FLOW}

    async def finish(self, flow: Mapping[str, str], answer: Mapping[str, str]) -> str:
        """The member that the settings give for the identity that the provider has vouched for."""
        state = answer.get("state", "").encode()
        if not (all(map(flow.get, _FLOW)) and hmac.compare_digest(flow["state"].encode(), state)):
            raise Error(Code.BAD_CREDENTIALS, "this sign-in did not begin in this browser, or took too long")
        if "code" not in answer:
            raise Error(Code.BAD_CREDENTIALS, f"the provider did not sign you in ({answer.get('error', '')[:64]})")
        settings = self._settings
        with _as_errors():
            token = await self._app.fetch_access_token(
                self._callback, code=answer["code"], code_verifier=flow["code_verifier"]
            )
            demanded = {"iss": settings.issuer, "aud": settings.client_id}
            options = {name: ClaimsOption(essential=True, value=value) for name, value in demanded.items()}
            claims = await self._app.parse_id_token(token, flow["nonce"], options)
        if claims is None or not isinstance(identity := claims.get(settings.claim), str):
            raise Error(Code.BAD_CREDENTIALS, f"the provider gave no ID token with the claim `{settings.claim}`")
        if settings.claim == "email" and claims.get("email_verified") is not True:
            raise Error(Code.FORBIDDEN, f"the provider has not verified the address {identity[:256]}")
        if identity not in settings.members:
            raise Error(Code.FORBIDDEN, f"the setting oidc.members names no member for {identity[:256]}")
        return settings.members[identity]


@contextmanager
def _as_errors() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        raise Error(Code.BAD_CREDENTIALS, f"the provider's answer was refused ({str(error)[:200]})") from None
    except (httpx2.HTTPError, ValueError, RuntimeError) as error:
        raise Error(Code.UNAVAILABLE, f"the sign-in provider gave no usable answer ({type(error).__name__})") from None
