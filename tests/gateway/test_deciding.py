"""A proposal's whole life, with nothing but HTTP."""

import asyncio
import json

import msgspec
import pytest

from ayenay import Vote
from ayenay.core.notes import Signer
from ayenay.wire.entries import LeaseRenewed
from tests.support.deployment import eventually
from tests.support.ledgers import recount, verify

ARGS = '{"big":12345678901234567890123,"fine":0.1000000000000000000000001,"name":"naïve"}'


@pytest.fixture
async def council(deployment, over_http):
    return [await over_http(member) for member in await deployment.council()]


@pytest.fixture
async def bot(deployment, over_http):
    return await over_http(await deployment.member("bot"))


async def test_a_proposal_is_voted_on_claimed_once_and_reported_with_its_exact_numbers(deployment, council, bot):
    ash, birch, _ = council
    polling = asyncio.create_task(ash.get("/inbox?wait=100"))
    proposing = asyncio.create_task(bot.post("/proposals?wait=100", content=f'{{"action":"a.b","args":{ARGS}}}'))
    assert ARGS in (await polling).text
    id = (await polling).json()["ballots"][0]["id"]
    await asyncio.gather(ash.vote(id, "approve", reason="fine", confidence=0.9), birch.vote(id[:8], "approve"))
    assert ARGS in (await proposing).text
    decision = (await proposing).json()
    assert (decision["state"], [vote["attested"] for vote in decision["votes"]]) == ("approved", [True, True])

    claim, exact = f"POST /proposals/{id}/claim", f'{{"args":{ARGS}}}'
    assert await bot.refusal(claim, {"args": json.loads(ARGS)}) == (409, "args_changed")
    assert await ash.refusal(claim, content=exact) == (403, "forbidden")
    lease = await bot.ok(claim, content=exact)
    assert await bot.refusal(claim, content=exact) == (409, "already_claimed")
    assert await bot.ok(claim, content=exact, headers={"Idempotency-Key": lease["key"]}) == lease
    await bot.ok(f"POST /proposals/{id}/renew", {"key": lease["key"]})
    assert len(await deployment.events(LeaseRenewed)) == 1
    assert (await bot.ok(f"POST /proposals/{id}/outcome", {"outcome": "succeeded"}))["execution"] == "succeeded"
    assert [each["id"] for each in (await bot.ok("GET /proposals?execution=succeeded&limit=5"))["decisions"]] == [id]
    assert (await recount(deployment)).attested == 2


async def test_an_idempotency_key_finds_the_same_proposal_and_is_the_members_own(council, bot):
    key, body = {"headers": {"Idempotency-Key": '"INC-42"'}}, {"action": "a.b"}
    id = (await bot.ok("POST /proposals", body, **key))["id"]
    await bot.ok(f"POST /proposals/{id}/withdraw")
    assert (await bot.ok("POST /proposals", body, **key))["id"] == id
    assert (await bot.ok("POST /proposals", body | {"key": "INC-42"}))["id"] == id
    assert await bot.refusal("POST /proposals", {"action": "c.d"}, **key) == (409, "conflict")
    assert await bot.refusal("POST /proposals", body | {"key": "other"}, **key) == (400, "malformed")
    own = await council[0].ok("POST /proposals", body, **key)
    assert own["id"] != id
    assert [(vote["member"], vote["attested"]) for vote in own["votes"]] == [("ash", True)]


async def test_a_vote_counts_only_for_the_digest_and_the_round_that_its_voter_saw(deployment, council, bot):
    await deployment.admin.apply_policy('[[rules]]\naction = "talk"\nrounds = 2')
    (ash, *others), id = council, (await bot.ok("POST /proposals", {"action": "talk"}))["id"]
    await bot.ok("POST /proposals", {"action": "another"})
    right, wrong = (ballot["digest"] for ballot in (await ash.ok("GET /inbox"))["ballots"])
    votes = f"POST /proposals/{id}/votes"
    assert await ash.refusal(votes, {"vote": "approve"}) == (400, "malformed")
    assert await ash.refusal(votes, {"vote": "approve", "digest": wrong}) == (422, "bad_signature")
    assert await bot.refusal(votes, {"vote": "approve", "digest": right, "round": 1}) == (403, "not_on_council")
    for _ in range(2):
        await ash.ok(votes, {"vote": "approve", "digest": right, "reason": "a retry is no second vote"})
    for voter, vote in zip(others, ("reject", "abstain"), strict=True):
        await voter.vote(id, vote, reason=f"I {vote}")
    assert await ash.refusal(votes, {"vote": "approve", "digest": right}) == (409, "wrong_state")
    await ash.ok(votes, {"vote": "approve", "digest": right, "round": 2})


async def test_a_vote_that_its_member_signed_passes_through(deployment, council, bot):
    ash, id = await deployment.connect("ash"), (await bot.ok("POST /proposals", {"action": "a.b"}))["id"]
    signed = msgspec.to_builtins((await ash.ballot(id)).sign(Vote("reject", "no"), ash.link.credentials))
    route = f"POST /proposals/{signed.pop('id')}/signed-votes"
    assert await council[1].refusal(route, signed) == (422, "bad_signature")
    assert await council[0].refusal(route, signed | {"attested": True}) == (400, "malformed")
    await council[0].ok(route, signed)
    assert [(vote.reason, vote.attested) for vote in (await ash.decision(id)).votes] == [("no", False)]


async def test_verification_recounts_and_finds_a_changed_text_or_a_wrong_key(deployment, council, bot):
    id = (await bot.ok("POST /proposals", {"action": "a.b", "rationale": "why"}))["id"]
    for voter in council[:2]:
        await voter.vote(id, "reject")
    found, [key] = await bot.ok(f"GET /verify-consensus?id={id[:8]}"), await bot.ok("GET /ledger/keys")
    assert (found["id"], found["verified"], found["result"], found["report"]["votes"]) == (id, True, "rejected", 2)
    assert verify(await bot.ok(f"GET /proposals/{id}/receipt"), key).attested == 2
    stranger = str(Signer(key.split("+")[0], bytes(32)).key)
    for pinned, holds in (key, True), (stranger, False):
        assert (await bot.ok("GET /verify-consensus", params={"id": id, "key": pinned}))["verified"] is holds

    await deployment.sql("UPDATE journal.attachments SET body = 'why not' WHERE body = 'why'")
    found = await bot.ok(f"GET /verify-consensus?id={id}")
    assert (found["verified"], found["result"]) == (False, None)
    assert "attachment" in found["problem"]


async def test_the_event_stream_resumes_with_no_gap_or_repeat(council, bot):
    async with bot.events("/events") as events:
        first = (await bot.ok("POST /proposals", {"action": "a.b"}))["id"]
        opened = await anext(each async for each in events if each["event"].get("id") == first)
    await bot.ok(f"POST /proposals/{first}/withdraw")
    async with bot.events("/events?start=0", headers={"Last-Event-ID": str(opened["seq"])}) as events:
        seen = [await anext(events)]
        while seen[-1]["event"]["kind"] != "proposal_withdrawn":
            seen.append(await anext(events))
    assert [each["seq"] - opened["seq"] for each in seen] == list(range(1, len(seen) + 1))


async def test_an_agent_that_only_follows_its_inbox_counts_as_alive_and_gets_its_ballots(deployment, council, bot):
    await deployment.admin.apply_policy('[councils.default.health]\nprobe_every = "300ms"\nfailures = 1')

    async def only_ash_and_birch_are_reachable():
        return (await deployment.admin.health())["default"].reachable == ["ash", "birch"]

    async with council[0].events("/inbox/events") as ballots:
        polling = asyncio.create_task(council[1].ok("GET /inbox?wait=100"))
        await eventually(only_ash_and_birch_are_reachable)
        id = (await bot.ok("POST /proposals", {"action": "a.b"}))["id"]
        assert (await anext(ballots))["id"] == (await polling)["ballots"][0]["id"] == id
