"""Serves one page to one person: as HTML, as a stream of its changes, and as the target of its own forms."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec
from litestar import Response, route
from litestar.handlers import HTTPRouteHandler
from litestar.response import ServerSentEvent, ServerSentEventMessage

from ayenay.client.client import Client
from ayenay.wire.errors import Code, Error
from ayenay_services.gateway.console import rendering
from ayenay_services.gateway.console.site import Asked, Site, csrf, own_page
from ayenay_services.gateway.problems import status_of

LOOK_EVERY_S = 2.0
SIDE_PART_S = 2.0
# Each reads its whole page at every look.
STREAMS_A_PERSON = 32
_DONE = {
    "vote": "Your vote is on record.",
    "break-glass": "The glass is broken. The council will review it.",
    "outcome": "The outcome is on record.",
    "undo": "What became of the undo is on record.",
    "freeze": "Frozen.",
    "lift": "The freeze is lifted.",
    "release": "The message is released.",
    "discard": "The message is discarded.",
    "answer": "Your answer is on record.",
    "decline": "You have declined.",
    "settle": "Your ruling is on record.",
}

Part = TypeVar("Part")


@dataclass(frozen=True)
class Visit:
    me: Client
    # What the path names, if it names anything.
    id: str
    query: Mapping[str, str]
    form: Mapping[str, str] = field(default_factory=dict)

    def field(self, name: str, kind: Any) -> Any:
        """From the form if one was sent, and else from the query."""
        given = (self.form or self.query).get(name) or None
        try:
            return msgspec.convert(given, kind, strict=False)
        except msgspec.ValidationError as error:
            why = "is missing" if given is None else f"is malformed: {str(error)[:200]}"
            raise Error(Code.MALFORMED, f"the field `{name}` {why}") from None

    def text(self, name: str) -> str | None:
        return text if (text := self.form.get(name, "")).strip() else None


Context = dict[str, Any]
# What a page says of the form that led to it, if none did.
NO_NEWS: Context = {"form": {}, "done": None, "refusal": None}


@dataclass(frozen=True)
class Page:
    """`read` gives its template's variables. A form names one of `actions` in its field `do`."""

    path: str
    template: str
    read: Callable[[Visit], Awaitable[Context | Response[bytes]]]
    actions: Mapping[str, Callable[[Visit], Awaitable[object]]] = field(default_factory=dict)
    live: bool = True


async def if_available(part: Awaitable[Part]) -> Part | None:
    """A vote must not wait for a service that only adds to its page."""
    try:
        return await asyncio.wait_for(part, SIDE_PART_S)
    except TimeoutError:
        return None
    except Error as error:
        if error.passing:
            return None
        raise


async def unless_refused(part: Awaitable[Part], *codes: Code) -> Part | None:
    """The services say what a person may see and do, and a page leaves out the rest."""
    try:
        return await part
    except Error as error:
        if error.code in codes:
            return None
        raise


def handler(site: Site, page: Page) -> HTTPRouteHandler:
    @route(page.path, http_method=["GET", "POST"] if page.actions else ["GET"], status_code=200)
    async def serve(request: Asked) -> Response[Any]:
        token, query = site.read_cookie(request, "session"), dict(request.query_params.items())
        done, path = _DONE.get(query.pop("done", "")), request.scope["path"]
        here = own_page(path + (f"?{urlencode(query)}" if query else ""), own_page(path))
        streaming = page.live and "text/event-stream" in request.headers.get("accept", "")
        person = await site.sessions.holder("session", token)
        to_sign_in = f"/login?{urlencode({'next': here})}"
        if person is None:
            signed_out = ServerSentEvent([ServerSentEventMessage("", event="signed-out")])
            return signed_out if streaming else site.go_to(to_sign_in)
        visit = Visit(await site.members.client(person.name), request.path_params.get("id", ""), query)
        frame = {**NO_NEWS, "me": person.name, "csrf": csrf(token), "here": here}
        if streaming and request.method == "GET":
            return ServerSentEvent(_counted(site, person.name, _changes(site, page, visit, token, frame)))
        status = 200
        try:
            if request.method == "POST":
                async with site.bodies.reading(person.name, request.stream()) as body:
                    form = site.read_form(request, body, token)
                    # Holding a form back must not stretch its session's life.
                    if await site.sessions.holder("session", token) is None:
                        return site.go_to(to_sign_in)
                    refusal = await _act(page, replace(visit, form=form))
                if not refusal:
                    return site.go_to(f"{own_page(path)}?done={form['do']}")
                status, done = status_of(refusal), None
                frame |= {"form": form, "refusal": refusal.message}
            context = await page.read(visit)
        except Error as error:
            return site.page("problem", status_of(error), **frame, error=error)
        if isinstance(context, Response):
            return context
        return site.page(page.template, status, **frame | {"done": done}, **context)

    return serve


async def _act(page: Page, visit: Visit) -> Error | None:
    try:
        if (action := page.actions.get(visit.form.get("do", ""))) is None:
            raise Error(Code.MALFORMED, f"the field `do` must be one of {', '.join(page.actions)}")
        await action(visit)
    except Error as error:
        return error
    return None


async def _counted(site: Site, person: str, stream: AsyncIterator[Part]) -> AsyncIterator[Part]:
    """One too many ends at once. Its browser shows that it is out of touch, and asks again."""
    if site.streams[person] >= STREAMS_A_PERSON:
        return
    site.streams[person] += 1
    try:
        async for each in stream:
            yield each
    finally:
        site.streams[person] -= 1


async def _changes(
    site: Site, page: Page, visit: Visit, token: str, frame: Context
) -> AsyncIterator[ServerSentEventMessage]:
    """The page, whenever it reads differently. It looks by the clock, so not even its timing tells of a sealed vote."""
    last, shown = None, None
    while True:
        try:
            if await site.sessions.holder("session", token) is None:
                yield ServerSentEventMessage("", event="signed-out")
                return
            context = await page.read(visit)
        except Error:
            # The browser shows that it is out of touch, and asks again.
            return
        if isinstance(context, Response):
            return
        html = shown if context == last else rendering.render(page.template, root=site.root, **frame, **context)
        yield ServerSentEventMessage("", event="same") if html == shown else ServerSentEventMessage(html, event="page")
        last, shown = context, html
        await asyncio.sleep(LOOK_EVERY_S)
