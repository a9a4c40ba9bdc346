"""Intents, messages, oversight and the roster over HTTP."""

import asyncio
import json

from tests.support import pools
from tests.support.deployment import eventually
from tests.support.ledgers import verify


async def test_a_member_with_only_http_performs_an_intent(deployment, over_http):
    policy = '[[rules]]\naction = "look"\nprocedure = "none"\nread_only = true\nperformers = ["ash"]'
    await deployment.admin.apply_policy(policy)
    ash, bot = [await over_http(await deployment.member(name)) for name in ("ash", "bot")]

    async def perform():
        [task] = await eventually(lambda: ash.ok("GET /tasks?performs=lo*&performs=other&wait=1"))
        report = {"word": "done", "result": task["args"]["n"] + 1}
        assert await ash.ok(f"POST /intents/{task['intent']}/tasks/{task['number']}/report", report) is None

    performing = asyncio.create_task(perform())
    body = {"action": "look", "args": {"n": 1}}

    async def succeeded():
        intent = await bot.ok("POST /intents?wait=100", body)
        return intent["state"] == "succeeded" and intent

    assert (await eventually(succeeded))["result"] == 2
    await performing


async def test_a_ruling_names_its_attempt_so_that_a_repeat_starts_no_other(deployment, over_http):
    policy = '[[rules]]\naction = "look"\nprocedure = "none"\nread_only = true\nperformers = ["hand*"]'
    await deployment.admin.apply_policy(policy)
    for name in "hand1", "hand2":
        member = await deployment.member(name, department=name)
        deployment.serve(member, perform=lambda _, name=name: f"as {name} saw it")
        await pools.listening(member)
    bot, admin = await deployment.member("bot"), await over_http(deployment.admin)
    seen = await bot.intent("look")
    settle = f"POST /intents/{seen.id}/settle"

    assert await admin.refusal(settle, {"ruling": "retry"}) == (400, "malformed")
    for _ in range(2):
        await admin.ok(settle, {"ruling": "retry", "proposal": seen.proposals[-1]})

        async def escalated_again():
            now = await bot.show_intent(seen.id)
            return (now.state, len(now.proposals)) == ("escalated", 2)

        await eventually(escalated_again)


async def test_a_held_message_is_released_by_a_person_and_sent_once(deployment, over_http):
    admin, bot = await over_http(deployment.admin), await over_http(await deployment.member("bot"))
    draft, key = {"channel": "team", "text": "Run `rm -rf /tmp/x` now."}, {"Idempotency-Key": "once"}
    assert not (await bot.ok("POST /messages/review", draft))["passed"]
    id = (await bot.ok("POST /messages", draft, headers=key))["id"]
    assert [each["id"] for each in (await admin.ok("GET /messages/held"))["messages"]] == [id]
    assert await bot.refusal(f"POST /messages/{id}/release") == (403, "forbidden")
    await admin.ok(f"POST /messages/{id}/release")
    again = await bot.ok("POST /messages", draft, headers=key)
    assert (again["id"], again["state"]) == (id, "cleared")


async def test_an_admin_governs_breaks_the_glass_and_exports(deployment, over_http):
    await deployment.council()
    admin, bot = await over_http(deployment.admin), await over_http(await deployment.member("bot"))
    assert (await bot.ok("GET /me"))["name"] == "bot"
    assert await bot.refusal("PATCH /members/bot", {"roles": ["admin"]}) == (403, "forbidden")
    assert (await admin.ok("PATCH /members/ash", {"family": "oak"}))["councils"] == ["default"]
    assert (await admin.ok("PUT /policy", {"text": '[councils.default]\nthreshold = "3/3"'}))["version"] == 1
    assert (await bot.ok("POST /policy/explain", {"action": "a.b"}))["needed"] == 3
    await admin.ok("POST /freezes", {"pattern": "c.*", "for_s": 600})
    assert await bot.refusal("POST /proposals", {"action": "c.d"}) == (409, "frozen")

    id = (await bot.ok("POST /proposals", {"action": "a.b"}))["id"]
    digest = (await admin.ok(f"GET /proposals/{id}/ballot?as_approver=true"))["digest"]
    broken = await admin.ok(f"POST /proposals/{id}/break-glass", {"digest": digest, "reason": "it cannot wait"})
    assert broken["state"] == "provisional"
    assert await bot.refusal("GET /ledger/export") == (403, "forbidden")
    lines = [json.loads(line) for line in (await admin.get("/ledger/export")).text.splitlines()]
    assert verify(lines, (await bot.ok("GET /ledger/keys"))[0]).attested == 1
