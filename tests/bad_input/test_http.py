"""Every operation of the HTTP API and every page and form of the console, with awkward fields and live records."""

import re
from urllib.parse import quote, urlencode

import pytest

from ayenay_services.gateway.api.table import SECTIONS
from ayenay_services.gateway.console.router import PAGES
from tests.bad_input.awkward import NUMBERS, as_json, tries
from tests.support.console import Visitor, form_of, words
from tests.support.http import Http

pytestmark = pytest.mark.slow

SERVICES = {"consultations": "consult", "intents": "intent", "messages": "tone", "held": "tone", "tokens": "gateway"}
SERVICES |= {"policy": "roster"}
# What the forms of the console send, and values that they take.
FORM = {
    **{name: ["Fine."] for name in ("reason", "position", "why", "detail", "note", "text", "claims", "missing")},
    "vote": ["approve", "reject"],
    "confidence": ["0.5"],
    "outcome": ["failed"],
    "result": ["done"],
    "for": ["1s"],
    "pattern": ["nothing.*"],
    "round": ["1"],
    "turn": ["1"],
    "ruling": ["retry", "0"],
    "proposal": [""],
}


def service_of(path):
    return SERVICES.get(path.removeprefix("/v1").split("/")[1], "quorum")


def filled(path, values):
    # A client would take a lone dot out of the path.
    return re.sub(r"{(\w+).*?}", lambda name: escaped(values.get(name[1], "-")).replace(".", "%2E") or "-", path)


def escaped(value, *_):
    return quote(str(value), safe="", errors="surrogateescape")


async def test_every_operation_gets_a_reply_or_a_problem(scene, gateway, logged):
    enter = scene.deployment.exits.enter_async_context
    callers = [await enter(Http(gateway, *await member.create_token())) for member in (scene.ash, scene.admin)]
    operations = [each for section in SECTIONS.values() for each in section if not each.path.endswith("/events")]
    accepted = set()
    for operation in operations:
        fields = operation.takes.__struct_fields__
        sound = await scene.sound_values(service_of(operation.path), fields)
        if "digest" in fields:
            sound["digest"] = [(await scene.ash.ballot(sound["id"][0])).digest]
        for awkward in tries(f"{operation.method} {operation.path}", 1 + len(fields)):
            given = awkward.message(operation.parameters, sound)
            query = {name: value for name, value in given.items() if name not in (*operation.in_path, "wait")}
            url = f"{filled(operation.path[3:], given)}?{urlencode(query, quote_via=escaped)}"
            body = as_json(awkward.message(operation.body, sound))
            response = await awkward.choice(callers).request(operation.method, url, content=body)
            if response.is_success:
                accepted.add(operation)
            else:
                scene.judge(response.json()["code"], response.json()["detail"], (operation.method, url, body))

    await scene.check(logged)
    assert len(accepted) > len(operations) / 2


async def test_every_page_and_form_is_shown_or_refused(scene, gateway, logged):
    await scene.admin.update_member(scene.admin.name, councils=["default"])
    visitor = await scene.deployment.exits.enter_async_context(Visitor(gateway))
    _, hidden = form_of(await visitor.sign_in(scene.admin))
    done = set()
    for page in PAGES:
        for action in (None, *page.actions):
            ids = await scene.sound_values(service_of(page.path), ["id"] if page.actions or "{" in page.path else [])
            ids = ["ash"] if page.path.startswith("/trust") else ids["id"]
            if action in ("answer", "decline"):
                ids = [(await scene.question(scene.admin)).id]
            sound = FORM | {"message": ids, "id": ids}
            if page.template == "decision":
                sound["digest"] = [(await scene.admin.ballot(ids[0])).digest]
            for awkward in tries(f"{page.path} {action}", 5 if action else 2):
                odd = awkward.choice([awkward.text, awkward.text, lambda: awkward.choice(NUMBERS)])  # noqa: B023
                given = {name: odd() if awkward.one_in(5) else awkward.choice(each) for name, each in sound.items()}
                path = filled(page.path, given)
                if action:
                    form = urlencode(given | {"csrf": hidden["csrf"], "do": action}, quote_via=escaped)
                    shown = await visitor.post(path, content=form)
                    done |= {shown.url.params.get("done")}
                else:
                    name = awkward.choice(["before", "state", "action", "dissent", "done", "next"])
                    shown = await visitor.get(f"{path}?{name}={escaped(odd())}")
                if shown.status_code >= 500:
                    scene.judge("internal", words(shown), (shown.url, action, given))

    await scene.check(logged)
    assert {"vote", "freeze", "release", "answer"} <= done
