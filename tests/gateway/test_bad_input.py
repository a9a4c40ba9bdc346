"""Without a live token and a known Host, no route reads or changes anything. No route shows what is sealed."""

import re

from ayenay.core import limits
from ayenay_services.gateway.api.table import OPERATIONS
from tests.support.http import Http


def route(operation, id):
    path = re.sub(r"{(seq|number)}", "0", operation.path.removeprefix("/v1")).replace("{id}", id)
    return f"{operation.method} {re.sub(r'{.*?}', 'ash', path)}"


async def test_every_route_refuses_a_missing_made_up_or_revoked_token_and_a_foreign_host(deployment, over_http):
    await deployment.council()
    id = (await deployment.admin.propose("a.b")).id
    live, revoked = await over_http(deployment.admin), await over_http(deployment.admin)
    await deployment.admin.revoke_token(revoked.view.id)
    for operation in OPERATIONS:
        for given in "", f"Bearer {live.token[:-8]}{'0' * 8}", f"Bearer {revoked.token}":
            assert await live.refusal(route(operation, id), headers={"Authorization": given}) == (
                401,
                "bad_credentials",
            )
        assert await live.refusal(route(operation, id), headers={"Host": "other.test"}) == (421, "foreign_host")
    assert [body for (body,) in await deployment.sql("SELECT body FROM journal.entries") if b'"via"' in body] == []


async def test_the_gateway_answers_to_its_own_names_alone_and_with_its_headers(deployment):
    url = await deployment.start_gateway(public_url="https://Ayenay.test")
    http = await deployment.exits.enter_async_context(Http(url))
    hosts = dict.fromkeys(["ayenay.test", "localhost:9", "[::1]"], 401)
    hosts |= dict.fromkeys(["ayenay.test.other.test", "localhost@other.test", "other.test:80"], 421)
    for host, status in hosts.items():
        response = await http.get("/me", headers={"Host": host})
        assert response.status_code == status, host
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
        assert (response.headers["x-content-type-options"], response.headers["cache-control"]) == (
            "nosniff",
            "no-store",
        )


async def test_a_bad_request_is_told_what_is_wrong_with_it(deployment, over_http):
    admin = await over_http(deployment.admin)

    async def endless():
        for _ in range(3):
            yield b" " * (limits.REQUEST_BYTES // 2)

    for path, content, status, words in (
        ("/proposals", b"{", 400, "malformed"),
        ("/proposals", b'{"action":"a","arg":{}}', 400, "unknown field `arg`"),
        ("/proposals", b'{"action":"a","args":[]}', 400, "must be a JSON object"),
        ("/proposals", b'{"action":"a","args":{"x":"\xff"}}', 400, "UTF-8"),
        ("/proposals", b'{"action":"a","args":%s}' % (b"[" * 100_000), 400, "deeper"),
        ("/proposals?wiat=1", b'{"action":"a"}', 400, "did you mean 'wait'"),
        ("/proposals?wait=nan", b'{"action":"a"}', 400, "wait"),
        ("/proposals?wait=301", b'{"action":"a"}', 400, "300"),
        ("/proposals", b" " * (limits.REQUEST_BYTES + 1), 413, "limit"),
        ("/proposals", endless(), 413, "limit"),
        ("/proposals/%00/withdraw", b"", 404, "there is no"),
        ("/nowhere", b"", 404, "Not Found"),
    ):
        response = await admin.post(path, content=content)
        assert (response.status_code, words in response.json()["detail"]) == (status, True), response.text


async def test_no_route_shows_a_sealed_vote_or_answer_or_who_has_voted(deployment, over_http):
    await deployment.admin.apply_policy('[councils.default]\nthreshold = "3/3"')
    ash, birch, _ = [await over_http(member) for member in await deployment.council()]
    bot, admin = await over_http(await deployment.member("bot")), await over_http(deployment.admin)
    id = (await bot.ok("POST /proposals", {"action": "a.b"}))["id"]
    await ash.vote(id, "approve", reason="sealed words", confidence=0.123457)
    asked = (await bot.ok("POST /consultations", {"question": "Is it so?", "nodes": ["ash", "birch"]}))["id"]
    [question] = await ash.ok("GET /questions?wait=100")
    answers, answer = f"POST /consultations/{asked}/answers", {"answer": {"text": "sealed words"}}
    assert await ash.refusal(answers, answer | {"turn": question["turn"] + 1}) == (409, "wrong_state")
    await ash.ok(answers, answer | {"turn": question["turn"]})
    last = (await bot.ok("POST /proposals", {"action": "the.last"}))["id"]

    async def read(http, path):
        if not path.endswith("/events"):
            query = {"/verify-consensus": {"id": id}, "/ledger/entries": {"start": 0}}.get(path)
            return (await http.get(path, params=query)).text
        seen = ""
        if path == "/events" or http is birch:
            async with http.events(path, params={"start": 0} if path == "/events" else None) as events:
                while last not in seen:
                    seen += str(await anext(events))
        return seen

    paths = {route(each, record)[4:] for each in OPERATIONS if each.method == "GET" for record in (id, asked)}
    for http in birch, bot, admin:
        for path in paths:
            assert not re.search(r"sealed words|0\.123457|vote_cast|attested\W+true", await read(http, path)), path
    assert "sealed words" in await read(ash, f"/proposals/{id}")
