"""All of the console's routes."""

from importlib.resources import files
from typing import Any

from litestar import Response, Router, get

from ayenay.wire.errors import Error
from ayenay_services.gateway.console import signing_in, visits
from ayenay_services.gateway.console.pages import consultations, decision, inbox, intents, ledger, oversight, trust
from ayenay_services.gateway.console.site import Asked, Site
from ayenay_services.gateway.members import Members
from ayenay_services.gateway.problems import status_of
from ayenay_services.platform.runtime import Runtime

PAGES = [page for each in (inbox, decision, oversight, consultations, intents, trust, ledger) for page in each.PAGES]
_ASSETS = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


def console(runtime: Runtime, members: Members) -> Router:
    site = Site(runtime, members)
    assets = {f"/static/{name}": (files(__package__) / "static" / name, kind) for name, kind in _ASSETS.items()}
    contents = {path: (file.read_bytes(), kind) for path, (file, kind) in assets.items()}

    @get(list(contents))
    async def asset(request: Asked) -> Response[bytes]:
        content, kind = contents[request.scope["path"]]
        return Response(content, media_type=kind, headers={"cache-control": "max-age=300"})

    def problem(_: Asked, error: Error) -> Response[Any]:
        return site.page("problem", status_of(error), error=error, me=None, **visits.NO_NEWS)

    handlers = [asset, *signing_in.handlers(site), *(visits.handler(site, page) for page in PAGES)]
    return Router("/", route_handlers=handlers, exception_handlers={Error: problem}, include_in_schema=False)
