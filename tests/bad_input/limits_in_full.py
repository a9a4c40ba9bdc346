"""`./run test-limits`: the sizes through the interfaces that start a process, and each count at its real limit."""

import asyncio
import resource
from contextlib import closing

from msgspec.structs import replace

from ayenay import Error, Vote
from ayenay.core import limits
from ayenay.wire import entries
from ayenay.wire.quorum import Appeal, ReadInbox, ReadLog, ReportOutcome
from ayenay.wire.summa import Answer, Artifact
from ayenay.wire.words import Attachment
from tests.bad_input.capped import cap
from tests.bad_input.raw_host import Host
from tests.bad_input.scene import POLICY
from tests.bad_input.sizes import LARGE, SIZES, args_of, nested, text_of
from tests.support.claude import denial, event_of
from tests.support.console import Visitor, words
from tests.support.deployment import eventually, refused


async def test_each_size_on_the_command_line(capped):
    await capped.try_sizes(SIZES, capped.by_command)

    for decision in await capped.ash.log():
        shown = await capped.deployment.cli("show", decision.id, preexec_fn=cap)
        assert (shown.code, shown.err) == (0, "")
    await capped.check()


async def test_each_size_through_mcp(capped):
    host = await Host().start(capped.deployment, "--as", "ash")
    cap(host.process.pid)

    async def by_mcp(size, value):
        return await host.call(size.request.tool, size.request.rest | {size.field: value})

    await capped.try_sizes([size for size in SIZES if size.request.tool], by_mcp)
    await capped.check()


async def test_a_tool_calls_input_through_the_hook(capped):
    await capped.admin.apply_policy(f'{POLICY}\n[[rules]]\naction = "claude.*"\nprocedure = "none"')

    async def ask(tool, given):
        event = event_of("PreToolUse", tool_name=tool, tool_input=given, tool_use_id=text_of(8), cwd="/")
        env = {"AYENAY_CREDS": capped.deployment.home.creds_file("ash")}
        return denial(await capped.deployment.cli("hook", "claude-code", stdin=event, env=env, preexec_fn=cap))

    assert "512 KiB" in await ask("Task", args_of(100 * limits.ARGS_BYTES))
    assert "512 KiB" in await ask("Bash", {"command": "x" * 20 * limits.ARGS_BYTES})
    assert "32 levels" in await ask("Task", nested(900))
    assert await capped.deployment.events(entries.ProposalOpened) == []
    assert await ask("Task", args_of(limits.ARGS_BYTES)) is None
    assert await ask("Task", nested(limits.ARGS_DEPTH)) is None
    # Voters get a command both whole and as its words.
    assert await ask("Bash", {"command": "x" * (limits.ARGS_BYTES // 2 - 100)}) is None
    await capped.check()


async def test_a_reason_in_the_console_and_the_page_of_the_largest_proposal(capped):
    await capped.admin.update_member(capped.admin.name, councils=["default"])
    largest = {"rationale": text_of(limits.TEXT_BYTES), "undo": ("db.back", args_of(limits.ARGS_BYTES))}
    id = (await capped.ash.propose("a.b", args_of(limits.ARGS_BYTES), facts=args_of(limits.TEXT_BYTES), **largest)).id
    visitor = await capped.deployment.exits.enter_async_context(Visitor(capped.url))
    await visitor.sign_in(capped.admin)
    page, reason = await visitor.get(f"/decisions/{id}"), text_of(limits.TEXT_BYTES)

    assert "64 KiB" in words(await visitor.submit(page, {"do": "vote"}, vote="reject", reason="x" * LARGE))
    assert not (await capped.admin.decision(id)).votes
    assert "on record" in words(await visitor.submit(page, {"do": "vote"}, vote="reject", reason=reason))
    await capped.birch.vote(id, "reject")
    assert reason in [vote.reason for vote in (await capped.ash.decision(id)).dissent]
    await capped.check()


async def test_the_texts_that_follow_a_proposal_or_a_question(capped):
    ash, birch, text, over = capped.ash, capped.birch, text_of(limits.TEXT_BYTES), text_of(LARGE)
    *_, claimed, rejected = (await capped.sound_values("quorum"))["id"]
    ballot = await birch.ballot((await ash.propose("a.b")).id)
    vote, question = ballot.sign(Vote("reject", text), birch.link.credentials), await capped.question(ash)

    for member, request in (
        (ash, ReportOutcome(claimed, "failed", over)),
        (ash, Appeal(rejected, over)),
        (birch, replace(vote, reason=Attachment("0" * 32, over))),
        (birch, replace(vote, remarks=Attachment("0" * 32, over))),
    ):
        with refused("too_large", "64 KiB"):
            await member.link.call(request)
    for answer in (Answer(over), Answer(claims=("",) * 300_000), Answer(artifacts=(Artifact("a", over),))):
        with refused("too_large", "64 KiB"):
            await ash.answer(question, answer)

    await ash.outcome(claimed, "failed", detail=text)
    await ash.appeal(rejected, text)
    await birch.link.call(vote)
    await ash.answer(question, Answer(text, artifacts=(Artifact("", text[1:]),)))
    await birch.answer(question.id, None)
    await ash.consultation(question.id, wait=120)
    assert (await ash.decision(claimed)).outcome_detail == text
    assert (await birch.ballot(rejected)).grounds[0].grounds == text
    assert (await ash.answers(question.id))[0].answer.text == text
    await capped.check()


async def fill(most, add, code):
    """Twice as many are asked for as there is room for. Gives those that were accepted."""
    ended = []
    for start in range(0, 2 * most, 20):
        ended += await asyncio.gather(*map(add, range(start, min(start + 20, 2 * most))), return_exceptions=True)
    refusals = [each for each in ended if isinstance(each, Exception)]
    assert all(isinstance(each, Error) and each.code == code and f"{most:,}" in each.message for each in refusals)
    assert len(refusals) == most
    return [each for each in ended if not isinstance(each, Exception)]


async def test_a_full_council_gives_the_longest_reasons(capped):
    await capped.admin.apply_policy('default_council = "all"\n[councils.default]\n[councils.all]\nthreshold = "1/1"')
    voters = await fill(limits.COUNCIL_MEMBERS, lambda n: capped.deployment.member(f"m{n}", "all"), "council_full")
    id, reason = (await capped.ash.propose("big")).id, text_of(limits.TEXT_BYTES)

    for voter in voters:
        await voter.vote(id, "approve", reason=reason)

    decision = await capped.ash.decision(id)
    assert (decision.state, [vote.reason for vote in decision.votes]) == ("approved", [reason] * len(voters))
    assert len((await capped.ash.receipt(id)).decision["votes"]) == len(voters)
    names = [voter.name for voter in voters]
    with refused("too_large", "limit of 64"):
        await capped.ash.consult("Is it so?", names * 1000, wait=0)
    assert (await capped.ash.consult("Is it so?", names, wait=0)).waiting_on
    await capped.check()


async def test_open_consultations(capped):
    def ask(number):
        return capped.ash.consult(f"Is it {number}?", ["birch", "cedar"], wait=0)

    async def all_are_asked():
        return len(await capped.birch.questions()) == limits.OPEN_CONSULTATIONS

    await fill(limits.OPEN_CONSULTATIONS, ask, "too_many_open")
    await eventually(all_are_asked)
    await capped.check()


async def test_open_proposals(capped):
    await fill(limits.OPEN_PROPOSALS, lambda n: capped.ash.propose("a.b", {"n": n}), "too_many_open")

    assert (await capped.admin.workload()).pending == limits.OPEN_PROPOSALS


async def test_open_intents(capped):
    await capped.admin.apply_policy(f'{POLICY}\n[[rules]]\naction = "slow"\nperformers = ["ash"]')

    await fill(limits.OPEN_INTENTS, lambda n: capped.admin.intent("slow", {"n": n}, wait=0), "too_many_open")

    assert len(await capped.admin.intents(limit=5000)) == limits.OPEN_INTENTS
    await capped.check()


async def test_live_tokens(capped):
    await fill(limits.LIVE_TOKENS, lambda _: capped.birch.create_token(), "too_many_open")

    assert len(await capped.birch.tokens()) == limits.LIVE_TOKENS


async def test_open_waits(capped):
    id, port = (await capped.ash.propose("a.b")).id, int(capped.url.rpartition(":")[2])
    headers = f"Host: localhost\r\nAuthorization: Bearer {capped.http[capped.ash].token}\r\nConnection: close"

    async def wait():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"GET /v1/proposals/{id}?wait=200 HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        with closing(writer):
            return await reader.read()

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for pid in (0, capped.served.process.pid):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    answers = asyncio.as_completed([wait() for _ in range(2 * limits.OPEN_WAITS)])
    for _ in range(limits.OPEN_WAITS):
        assert b"limit of 1,000" in await next(answers)
    await capped.ash.withdraw(id)
    assert all([b'"withdrawn"' in await answer for answer in answers])


async def test_a_page_is_bounded_by_its_rows_and_its_bytes(capped):
    for number in range(limits.PAGE_ROWS + 1):
        await capped.admin.propose("a.b", {"n": number})
    assert len((await capped.admin.link.call(ReadLog(limit=2**62))).decisions) == limits.PAGE_ROWS
    assert len((await capped.birch.link.call(ReadInbox())).ballots) == limits.PAGE_ROWS

    fitting = limits.PAGE_BYTES // limits.ARGS_BYTES
    for _ in range(3 * fitting):
        await capped.admin.propose("a.b", args_of(limits.ARGS_BYTES))
    assert len((await capped.admin.link.call(ReadLog(limit=2**62))).decisions) <= fitting + 1
    assert len(await capped.birch.inbox()) == limits.PAGE_ROWS + 1 + 3 * fitting
    await capped.check()
