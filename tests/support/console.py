"""People at the console: with a plain HTTP client, which runs no script, and with Chromium."""

import os
import re
import shutil
from contextlib import asynccontextmanager
from html import unescape
from html.parser import HTMLParser

import httpx2
import pytest

from ayenay_services.cli.login import ask_for_link

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 860}
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.found.append((attributes["action"], {}))
        elif attributes.get("type") == "hidden":
            self.found[-1][1][attributes["name"]] = attributes["value"]


def form_of(page, **having):
    """The action and the hidden fields of the page's last form with these, or None."""
    fitting = [(action, fields) for action, fields in _Forms(page.text).found if having.items() <= fields.items()]
    return fitting[-1] if fitting else None


def words(page):
    """What a person reads, with the markup gone."""
    html = page if isinstance(page, str) else page.text
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


async def login_link(member):
    return (await ask_for_link(member.link)).url


class Visitor(httpx2.AsyncClient):
    def __init__(self, url):
        super().__init__(base_url=url, follow_redirects=True, trust_env=False, timeout=60)

    async def sign_in(self, member):
        return await self.submit(await self.get(await login_link(member)))

    async def submit(self, page, having=None, headers=None, **typed):
        action, fields = form_of(page, **having or {})
        return await self.post(action, data=fields | typed, headers=headers)

    async def reads(self, path):
        page = await self.get(path)
        assert page.status_code == 200, words(page)
        return words(page)

    async def is_signed_in(self):
        return (await self.get("/")).url.path == "/"

    @asynccontextmanager
    async def watching(self, path):
        """The page's live events, as pairs of a name and its data."""

        async def events(response):
            name, data = None, []
            async for line in response.aiter_lines():
                if line.startswith("event: "):
                    name = line[7:]
                elif line.startswith("data: "):
                    data.append(line[6:])
                elif name and not line:
                    yield name, "\n".join(data)
                    name, data = None, []

        async with self.stream("GET", path, headers={"accept": "text/event-stream"}) as response:
            yield events(response)


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright, expect

    named = os.getenv("CHROMIUM")
    found = next(filter(None, map(shutil.which, [named] if named else ["chromium", "chromium-browser"])), None)
    if not (found or named):
        pytest.skip("no chromium is on PATH, and CHROMIUM names none")
    assert found, f"CHROMIUM names {named}, which is no program"
    expect.set_options(timeout=60_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=found, args=_OFFLINE)
        yield browser
        await browser.close()


async def open_tab(browser, **options):
    """`tab.complaints` gathers script errors, and whatever the content security policy blocks."""
    tab = await (await browser.new_context(**options)).new_page()
    tab.set_default_timeout(60_000)
    tab.complaints = []
    tab.on("pageerror", lambda error: tab.complaints.append(str(error)))
    tab.on("console", lambda said: "Content Security" in said.text and tab.complaints.append(said.text))
    return tab


async def sign_in(tab, member):
    await tab.goto(await login_link(member))
    await tab.get_by_role("button", name=f"Sign in as {member.name}").click()
    await tab.wait_for_url(lambda url: "/login" not in url)
