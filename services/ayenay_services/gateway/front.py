"""What every request passes before any route: the check of its Host, and the headers of its response."""

import re
from typing import Any
from urllib.parse import urlsplit

from litestar import Litestar

from ayenay.wire.errors import Code, Error
from ayenay_services.gateway import problems
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.settings import Settings

_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)]|([a-z0-9_.-]+))(?::\d*)?")
# A route that sets one of these itself keeps its own value.
_HEADERS = {
    b"content-security-policy": b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_FOREIGN = Error(Code.FOREIGN_HOST, "the gateway does not answer to this Host; to add a name, set public_url")


class Front:
    """A page elsewhere can point its own name at this address, but cannot choose the Host that a browser sends."""

    def __init__(self, app: Litestar, settings: Settings) -> None:
        self._app = app
        named = (urlsplit(url).hostname for url in (settings.http, settings.public_url) if url)
        self._hosts = {"localhost", "127.0.0.1", "::1", *named}
        self._headers = dict(_HEADERS)
        if str(settings.public_url).startswith("https:"):
            self._headers[b"strict-transport-security"] = b"max-age=31536000"

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                own = list(message["headers"])
                taken = {name.lower() for name, _ in own}
                message["headers"] = own + [pair for pair in self._headers.items() if pair[0] not in taken]
            await send(message)

        if scope["type"] != "http" or self._is_ours(scope):
            await self._app(scope, receive, send_with_headers)
            return
        problem, headers = problems.details(_FOREIGN), [(b"content-type", problems.MEDIA_TYPE.encode())]
        await send_with_headers({"type": "http.response.start", "status": problem.status, "headers": headers})
        await send({"type": "http.response.body", "body": encode(problem)})

    def _is_ours(self, scope: Any) -> bool:
        given = [value for name, value in scope["headers"] if name == b"host"]
        if len(given) != 1 or not (parts := _HOST.fullmatch(given[0].lower())):
            return False
        host = (parts[1] or parts[2]).decode()
        # Listening on every interface, it also goes by the address on which this connection arrived.
        return host in self._hosts or host == scope["server"][0]
