"""The example in JavaScript takes part beside Python members, on the real servers."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from ayenay import Vote
from tests.support import outage
from tests.support.deployment import clean_environment, eventually, finish

EXAMPLE = Path(__file__).parents[1] / "examples" / "javascript"
ARGS = {"name": "Zoë 🌳\x00", "row": 2**53 + 1}
RATIONALE = "déjà vu"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (shutil.which("node") and shutil.which("npm")), reason="needs node and npm on PATH"),
]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    version = subprocess.check_output(["node", "--version"], text=True).strip()
    if int(version[1:].split(".")[0]) < 20:
        pytest.skip(f"needs Node.js 20 or later, not {version}")
    folder = tmp_path_factory.mktemp("javascript") / "example"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("node_modules", "*.creds"))
    subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=folder, check=True)
    return folder


@pytest.fixture
def agent(example, deployment):
    async def stop(process):
        if process.returncode is None:
            process.kill()
        await process.wait()

    async def start(name, *words, script="agent.mjs", **variables):
        env = clean_environment(AYENAY_URL=deployment.url, AYENAY_CREDS=deployment.home.creds_file(name), **variables)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = await asyncio.create_subprocess_exec("node", script, *words, cwd=example, env=env, **pipes)
        deployment.exits.push_async_callback(stop, process)
        return process

    return start


async def next_line(process):
    line = await asyncio.wait_for(process.stdout.readline(), 30)
    assert line, await process.stderr.read()
    return json.loads(line)


async def test_it_proposes_approves_its_own_claims_and_reports(deployment, agent):
    _, birch, _ = await deployment.council()
    proposer = await agent("ash", "propose", "db.migrate", json.dumps(ARGS, ensure_ascii=False), RATIONALE)

    [ballot] = await eventually(birch.inbox)
    assert (ballot.proposer, ballot.args, ballot.rationale) == ("ash", ARGS, RATIONALE)
    await birch.cast(ballot, Vote("approve", "très bien"))

    finished = await finish(proposer)
    assert finished.code == 0, finished.err
    verdict, performed, _ = map(json.loads, finished.out.splitlines())
    assert {vote["member"]: vote["reason"] for vote in verdict["votes"]} == {"ash": None, "birch": "très bien"}
    assert json.loads(performed["argsJson"]) == ARGS
    decision = await birch.decision(ballot.id)
    assert (decision.state, decision.execution, decision.args) == ("approved", "succeeded", ARGS)


async def test_it_performs_nothing_that_was_rejected(deployment, agent):
    for voter in await deployment.council():
        deployment.serve(voter, vote=lambda _: Vote("reject", "no"))
    bot = await deployment.member("bot")

    finished = await finish(await agent("bot", "propose", "db.drop"))

    assert (finished.code, json.loads(finished.err)["error"]["code"]) == (1, "rejected")
    assert "performed" not in finished.out
    assert (await bot.decision(finished.json["id"])).execution == "unclaimed"


async def test_it_votes_on_what_waits_in_its_inbox_and_on_what_is_pushed(deployment, agent):
    _, birch = await deployment.council(names=("ash", "birch"))
    waiting = await birch.propose("db.migrate", ARGS, rationale=RATIONALE)

    voter = await agent("ash", "vote")
    assert await next_line(voter) == {"id": waiting.id, "vote": "approve", "from": "inbox"}
    pushed = await birch.propose("db.drop", wait=30)
    assert await next_line(voter) == {"id": pushed.id, "vote": "request_changes", "from": "push"}

    assert pushed.state == "rejected"
    decision = await birch.decision(waiting.id)
    [vote] = [vote for vote in decision.votes if vote.member == "ash"]
    assert (decision.state, vote.confidence) == ("approved", "0.9")
    assert vote.reason == 'I read {"name":"Zoë 🌳\\u0000","row":9007199254740993}, for: déjà vu'


async def test_it_signs_again_a_reason_whose_credential_was_replaced(deployment, example, agent):
    await deployment.member("ash", "default")
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kLm"
    # A ballot holds no credential for the judge to quote, so this one knows its own.
    script = (example / "agent.mjs").read_text("utf-8").replace("Say why this is needed.", f"It could read {token}.")
    (example / "indiscreet.mjs").write_text(script, "utf-8")
    asked = await deployment.admin.propose("db.drop")

    await next_line(await agent("ash", "vote", script="indiscreet.mjs"))

    [vote] = (await deployment.admin.decision(asked.id)).votes
    assert vote.reason.startswith("It could read [ayenay:secret:") and token not in vote.reason


async def test_it_reads_an_inbox_that_comes_in_parts(deployment, agent):
    await deployment.council()
    bot = await deployment.member("bot")
    # JSON writes NUL as six bytes, so one page is over the broker's payload limit.
    ids = [(await bot.propose(f"a{number}", rationale="\x00" * 60_000)).id for number in range(14)]

    voter = await agent("ash", "vote")

    assert [(await next_line(voter))["id"] for _ in ids] == ids


async def test_it_answers_probes_until_it_is_killed(deployment, agent):
    await deployment.admin.apply_policy(outage.council(probe_every="500ms", degrade_after="1h"))
    await deployment.council("ops")
    triad = outage.Triad(deployment)
    voter = await agent("ash", "vote", AYENAY_REVISION="js-7")

    # Its requests are signs of life too, but only an answer to a probe carries the revision.
    async def revision_is_known():
        rows = await deployment.sql("SELECT record FROM health.watches WHERE council = 'ops'")
        return any(json.loads(record).get("agents", {}).get("ash", {}).get("revision") == "js-7" for (record,) in rows)

    await eventually(revision_is_known)
    await triad.settles(lambda health: health.reachable == ["ash"])

    voter.kill()

    assert "does not answer" in (await triad.settles(lambda health: not health.reachable)).unreachable["ash"]


async def test_it_waits_while_its_proposal_is_deferred(deployment, agent):
    await deployment.admin.apply_policy(outage.council())
    triad = await outage.Triad(deployment).start()
    bot = await deployment.member("bot")
    await triad.degrade()

    proposer = await agent("bot", "propose", "db.drop")
    [deferred] = await eventually(lambda: bot.log(state="deferred", proposer="bot"))
    # Nothing may come of its first look at the decision.
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(proposer.stdout.readline(), 1)
    await triad.restore(lambda _: Vote("approve"))

    finished = await finish(proposer)
    assert finished.code == 0, finished.err
    decision = await bot.decision(deferred.id)
    assert (decision.state, decision.execution) == ("approved", "succeeded")
