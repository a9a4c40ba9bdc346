"""The console's address, its cookies, and the check that a form came from one of its own pages."""

import hmac
import re
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from litestar import Request, Response
from litestar.datastructures import Cookie

from ayenay.wire.errors import Code, Error
from ayenay_services.gateway.bodies import Bodies
from ayenay_services.gateway.console import rendering
from ayenay_services.gateway.console.sessions import Sessions
from ayenay_services.gateway.members import Members
from ayenay_services.platform.runtime import Runtime

Asked = Request[Any, Any, Any]

_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "cross-origin-opener-policy": "same-origin",
}
_OWN_PAGE = re.compile(r"/(?:[a-z]+(?:/[\w-]+)*)?(?:\?[\w=&%*+.-]*)?", re.ASCII)
_PAGE_CHARACTERS = 512
_FORM_FIELDS = 256
_FORGED = "this form did not come from the console, or is from an earlier sign-in; nothing was changed"


class Site:
    def __init__(self, runtime: Runtime, members: Members) -> None:
        self.members = members
        self.sessions = Sessions(runtime)
        self.bodies = Bodies()
        self.streams: Counter[str] = Counter()
        self.oidc = runtime.settings.oidc
        self.url = str(runtime.settings.console)
        address = urlsplit(self.url)
        self.root, self._origin = address.path, f"{address.scheme}://{address.netloc}".lower()
        self._secure = address.scheme == "https"
        # Browsers share cookies among the ports of a host, where several local stacks may run.
        deployment = sha256(runtime.identity.deployment.encode()).hexdigest()[:8]
        self._prefix = f"{'__Host-' * self._secure}ayenay-{deployment}-"

    def read_cookie(self, request: Asked, name: str) -> str:
        return request.cookies.get(self._prefix + name, "")

    def cookie(self, name: str, value: str = "", life: timedelta = timedelta()) -> Cookie:
        """With no value, it removes the cookie. Lax, so that a link in a notification arrives signed in."""
        seconds = int(life.total_seconds())
        return Cookie(
            self._prefix + name, value=value, max_age=seconds, secure=self._secure, httponly=True, samesite="lax"
        )

    def read_form(self, request: Asked, body: bytes, secret: str) -> Mapping[str, str]:
        """`secret` is the cookie from which the page made the form's `csrf`."""
        own = (self._origin, f"{request.scope['scheme']}://{request.headers.get('host', '').lower()}")
        headers = request.headers
        if headers.get("origin", own[0]) not in own or headers.get("sec-fetch-site", "same-origin") != "same-origin":
            raise Error(Code.FORBIDDEN, _FORGED)
        try:
            fields = parse_qsl(body.decode(), errors="strict", max_num_fields=_FORM_FIELDS)
        except ValueError:
            raise Error(Code.MALFORMED, f"a form must be UTF-8, with at most {_FORM_FIELDS} fields") from None
        # A browser sends each line break as two characters.
        form = {name: value.replace("\r\n", "\n") for name, value in fields}
        if not secret or not hmac.compare_digest(form.get("csrf", "").encode(), csrf(secret).encode()):
            raise Error(Code.FORBIDDEN, _FORGED)
        return form

    def page(self, template: str, status: int = 200, *cookies: Cookie, **context: Any) -> Response[Any]:
        html = rendering.render(template, root=self.root, **context)
        return Response(html, status_code=status, media_type="text/html", headers=_HEADERS, cookies=cookies)

    def go_to(self, page: str, *cookies: Cookie) -> Response[Any]:
        return redirect(self.root + page, *cookies)


def redirect(location: str, *cookies: Cookie) -> Response[Any]:
    return Response("", status_code=303, media_type="text/plain", headers={"location": location}, cookies=cookies)


def csrf(secret: str) -> str:
    return hmac.digest(secret.encode(), b"ayenay console form", "sha256").hex()


def own_page(wanted: str, otherwise: str = "/") -> str:
    """Anything but a path of the console is dropped, so that no link can send a person elsewhere."""
    return wanted if len(wanted) <= _PAGE_CHARACTERS and _OWN_PAGE.fullmatch(wanted) else otherwise
