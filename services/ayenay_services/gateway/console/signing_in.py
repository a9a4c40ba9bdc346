"""Signing in, by link or by OIDC, and signing out."""

import secrets
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from litestar import Response, get, post
from litestar.handlers import HTTPRouteHandler

from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Member
from ayenay_services.gateway.bodies import in_time
from ayenay_services.gateway.console.sessions import LINK_LIFE
from ayenay_services.gateway.console.site import Asked, Site, csrf, own_page, redirect
from ayenay_services.gateway.problems import status_of

# A new link takes a terminal, which the person with the phone may not have. A provider must soon be asked again.
_AFTER_A_LINK, _AFTER_OIDC = timedelta(days=7), timedelta(hours=12)
_VISIT = timedelta(hours=1)
# Anyone can send these two forms.
_FORM_BYTES = 1024
_SPENT = Error(Code.BAD_CREDENTIALS, "this link has been used or has expired; `ayenay login` makes a new one")


def handlers(site: Site) -> list[HTTPRouteHandler]:
    def front_door(request: Asked, person: Member | None = None, error: Error | None = None) -> Response[Any]:
        """The wanted page goes into a cookie, since the link from `ayenay login` opens in another tab."""
        visitor = site.read_cookie(request, "visitor") or secrets.token_urlsafe(32)
        cookies = [site.cookie("visitor", visitor, _VISIT)]
        if wanted := request.query_params.get("next"):
            cookies.append(site.cookie("next", quote(own_page(wanted), safe=""), _VISIT))
        token, status = request.query_params.get("token") if person else None, status_of(error) if error else 200
        return site.page(
            "login", status, *cookies, csrf=csrf(visitor), person=person, token=token, error=error, oidc=site.oidc
        )

    async def admit(request: Asked, person: Member, life: timedelta) -> Response[Any]:
        await site.sessions.holder("session", site.read_cookie(request, "session"), spend=True)
        session = site.cookie("session", await site.sessions.issue("session", person, life), life)
        wanted = own_page(unquote(site.read_cookie(request, "next")))
        return site.go_to(wanted, session, *map(site.cookie, ("next", "visitor", "flow")))

    @get("/login")
    async def show(request: Asked) -> Response[Any]:
        """It spends nothing, since chat programs open links to preview them."""
        if not (token := request.query_params.get("token")):
            return front_door(request)
        person = await site.sessions.holder("link", token)
        return front_door(request, person, None if person else _SPENT)

    @post("/login", request_max_body_size=_FORM_BYTES)
    async def by_link(request: Asked) -> Response[Any]:
        form = site.read_form(request, await in_time(request.stream()), site.read_cookie(request, "visitor"))
        person = await site.sessions.holder("link", form.get("token", ""), spend=True)
        return await admit(request, person, _AFTER_A_LINK) if person else front_door(request, error=_SPENT)

    @post("/logout", request_max_body_size=_FORM_BYTES)
    async def sign_out(request: Asked) -> Response[Any]:
        if token := site.read_cookie(request, "session"):
            site.read_form(request, await in_time(request.stream()), token)
            await site.sessions.holder("session", token, spend=True)
            return site.go_to("/login", site.cookie("session"))
        return site.go_to("/login")

    if site.oidc is None:
        return [show, by_link, sign_out]
    from ayenay_services.gateway.console.oidc import Provider

    provider = Provider(site.oidc, f"{site.url}/login/oidc/callback")

    @get("/login/oidc")
    async def to_the_provider(request: Asked) -> Response[Any]:
        try:
            url, flow = await provider.begin()
        except Error as error:
            return front_door(request, error=error)
        return redirect(url, site.cookie("flow", quote(urlencode(flow), safe=""), LINK_LIFE))

    @get("/login/oidc/callback")
    async def from_the_provider(request: Asked) -> Response[Any]:
        flow = dict(parse_qsl(unquote(site.read_cookie(request, "flow"))))
        try:
            person = await site.sessions.person(await provider.finish(flow, dict(request.query_params.items())))
        except Error as error:
            return front_door(request, error=error)
        return await admit(request, person, _AFTER_OIDC)

    return [show, by_link, sign_out, to_the_provider, from_the_provider]
