import json

from ayenay.wire.entries import OutcomeReported
from tests.support.deployment import eventually
from tests.support.hosts import error_of, host


async def call(client, tool, **arguments):
    """The client checks the result against the tool's output schema."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def test_a_model_proposes_claims_reports_and_speaks(deployment):
    ash, bot = await deployment.member("ash", "default"), await deployment.member("bot")
    args = {"revision": "a1", "rows": 2**70}
    async with host(deployment.home, "--as", "bot") as model:
        tools = (await model.list_tools()).tools
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"decision", "inbox", "consultation"}

        asked = await call(model, "propose", action="db.migrate", args=args, undo={"action": "db.back"})
        id = asked["decision"]["id"]
        assert asked["summary"].startswith(f"Waiting on a vote: {id}")
        assert "[undecided]" in await error_of(model, "claim", id=id, args=args)
        await ash.vote(id, "approve")
        assert "can be claimed" in (await call(model, "decision", id=id))["summary"]
        assert "[args_changed]" in await error_of(model, "claim", id=id, args={})
        await call(model, "claim", id=id, args=args)
        assert "[already_claimed]" in await error_of(model, "claim", id=id, args=args)
        await call(model, "outcome", id=id, outcome="unknown")
        assert await deployment.events(OutcomeReported) == []
        assert (await call(model, "outcome", id=id, outcome="succeeded"))["execution"] == "succeeded"
        assert (await bot.decision(id)).args == args

        unwanted = (await call(model, "propose", action="db.drop"))["decision"]["id"]
        assert (await call(model, "withdraw", id=unwanted))["state"] == "withdrawn"
        sent = await call(model, "send", channel="team", text="The migration is done.")
        assert sent["message"]["state"] == "cleared"
        assert await call(model, "send", channel="team", text="The migration is done.", key=sent["key"]) == sent
        assert "[unknown_channel]" in await error_of(model, "send", channel="nowhere", text="Hello.")
        assert "unknown field `wait`" in await error_of(model, "propose", action="db.drop", wait=5)


async def test_a_model_votes_on_what_it_saw_and_reads_no_sealed_vote_or_answer(deployment):
    ash, _, cedar = await deployment.council()
    bot = await deployment.member("bot")
    asked = await bot.propose("db.drop")
    await ash.vote(asked.id, "reject", reason="sealed reason")
    async with host(deployment.home, "--as", "birch", mode="legacy") as birch:
        own = (await call(birch, "consult", question="Drop it?", nodes=["ash", "cedar"]))["consultation"]["id"]
        other = (await bot.consult("Keep it?", ["ash", "birch"], wait=0)).id

        async def both_are_asked():
            return len(await ash.questions()) == 2

        await eventually(both_are_asked)
        for id in (own, other):
            await ash.answer(id, "A sealed answer.")
        inbox = await call(birch, "inbox")
        seen = [inbox, await call(birch, "decision", id=asked.id)]
        seen += [await birch.call_tool("consultation", {"id": id, "answers": True}) for id in (own, other)]
        assert "sealed reason" not in repr(seen)
        assert "sealed answer" not in repr(seen)
        assert (seen[1]["decision"]["votes"], seen[1]["decision"]["waiting_on"]) == ([], None)

        [ballot], [question] = inbox["ballots"], inbox["questions"]
        vote = {"id": asked.id, "digest": ballot["digest"], "round": ballot["round"], "vote": "reject"}
        assert "not the digest" in await error_of(birch, "vote", **vote | {"digest": "0" * 64})
        assert "is in round" in await error_of(birch, "vote", **vote | {"round": 9})
        assert (await call(birch, "vote", **vote, reason="no backup"))["state"] == "rejected"
        assert "> sealed reason" in (await call(birch, "decision", id=asked.id))["summary"]
        oldest, *_ = [(await bot.propose("db.add", {"n": n})).id for n in range(3)]
        cut = await call(birch, "inbox", limit=1)
        assert ([each["id"] for each in cut["ballots"]], cut["more"]) == ([oldest], 2)

        await call(birch, "answer", id=other, turn=question["turn"], answer={"text": "Keep it."})
        await cedar.answer(own, None)

        async def answers():
            return (await call(birch, "consultation", id=own, answers=True))["answers"]

        assert [each["answer"]["text"] for each in await eventually(answers)] == ["A sealed answer."]


async def test_a_model_is_not_a_person_unless_the_user_says_so(deployment):
    unnamed = await deployment.cli("--json", "mcp")
    assert (unnamed.code, unnamed.out) == (1, "")
    assert "member of its own" in unnamed.err

    admin = deployment.admin.name
    async with host(deployment.home, env={"AYENAY_CREDS": deployment.home.creds_file(admin)}) as model:
        assert "is a person" in await error_of(model, "inbox")
    async with host(deployment.home, "--as", admin, "--allow-human") as model:
        assert (await call(model, "inbox"))["ballots"] == []
