"""Outages of a whole stack and its agents, each a process of its own."""

import asyncio
import json
import os
import re
import signal
import sys
from pathlib import Path

import msgspec
import pytest
from redis.asyncio import Redis

from ayenay.wire.entries import AlertRaised, ModeChanged
from tests.support import outage
from tests.support.deployment import clean_environment
from tests.support.journals import skip
from tests.support.ledgers import recount, verify
from tests.support.stacks import kill, pids


async def start_agent(deployment, name):
    environment = clean_environment(AYENAY_HOME=deployment.home.path)
    agent = await asyncio.create_subprocess_exec(
        sys.executable, Path(__file__).with_name("agent.py"), name, env=environment
    )
    deployment.exits.push_async_callback(sigkill, agent)
    return agent


async def sigkill(agent):
    if agent.returncode is None:
        agent.kill()
        await agent.wait()


async def mode_changes(deployment):
    """Without the entries that only say who is missing now."""
    return [mode for mode, _ in dict.fromkeys((each.mode, each.since) for each in await deployment.events(ModeChanged))]


async def test_two_voters_are_killed_and_what_was_done_without_them_is_settled_and_proved(supervised, tmp_path):
    policy = outage.council(window="1m", decisions=5, probe_every="200ms", degrade_after="1s")
    await supervised.admin.apply_policy(policy + outage.CLASSES)
    triad, page = outage.Triad(supervised), tmp_path / "page.md"
    triad.proposer, *_ = await supervised.council("ops")
    _, *voters = [await start_agent(supervised, name) for name in triad.names]
    await triad.all_there()

    early = await triad.proposer.propose("routine", {"n": "never used"})
    for voter in voters:
        await sigkill(voter)
    await triad.settles(lambda health: health.mode == "degraded")
    await triad.until(early.id, state="provisional")

    critical = await triad.proposer.propose("db.drop", {"vote": "approve"})
    good = await triad.act("consensus", {"vote": "approve"})
    bad = await triad.act("routine", {"vote": "reject"}, undo=("routine", {"path": str(page), "text": "as it was"}))
    page.write_text("defaced")
    quiet, ignored = await triad.act("routine", {}), await triad.act("consensus", {})
    over_budget = await triad.proposer.propose("routine", {"n": 5})
    urgent = await triad.act("emergency", {"vote": "approve"})
    assert {each.state for each in (good, bad, quiet, ignored, urgent)} == {"provisional"}
    assert critical.state == over_budget.state == "deferred"
    status = (await supervised.cli("status", "--json")).json
    ops = status["councils"]["ops"]
    assert (ops["mode"], ops["missing"], ops["budget"]["left"]) == ("degraded", ["birch", "cedar"], {"ash": 0})
    assert [each["alert"] for each in status["alerts"]] == ["emergency", "activation"]
    assert [each["waits_for"] for each in status["ratifications"]] == ["restoration"] * 5

    for name in triad.names[1:]:
        await start_agent(supervised, name)

    await triad.until(good.id, ratification="ratified", ratification_basis="votes")
    await triad.until(bad.id, ratification="rejected", undo_state="done")
    assert page.read_text() == "as it was"
    await triad.until(urgent.id, ratification="ratified")
    await triad.delivered(quiet.id)
    await skip(supervised, minutes=1)
    await triad.until(quiet.id, ratification="ratified", ratification_basis="silence")
    await triad.until(ignored.id, ratification="overdue")
    await triad.until(critical.id, state="approved", basis="votes")
    await triad.until(early.id, state="pending", round=2)
    assert await mode_changes(supervised) == ["degraded", "standard"]
    shown = (await supervised.cli("status")).out
    assert "ops  standard" in shown and "overdue" in shown and "Council ops is restored" in shown
    alerts = {each.alert: each.text for each in await supervised.events(AlertRaised)}
    assert "birch does not answer" in alerts["activation"]
    assert re.search(rf"Back: (birch|cedar).* Emergencies taken: emergency \({urgent.id[:8]}\)", alerts["restoration"])
    assert "await ratification: 5, within 1m" in alerts["restoration"]
    assert (await supervised.cli("ratify", ignored.id[:8], "--json")).json["ratification"] == "ratified"

    [key] = await supervised.admin.ledger_keys()
    exported = (await supervised.cli("ledger", "export")).out.encode()
    assert (await supervised.cli("verify", "-", "--key", key, "--json", stdin=exported)).json["verdicts"] == {
        "approved": 1,
        "provisional": 6,
        "ratified on review, by votes": 2,
        "ratified on review, by silence": 1,
        "ratified on review, by human": 1,
        "rejected on review, by votes": 1,
    }
    for each in (early, critical, good, bad, quiet, ignored, over_budget, urgent):
        receipt = json.loads(msgspec.json.encode(await supervised.admin.receipt(each.id)))
        assert verify(receipt, key).decision["id"] == each.id


@pytest.mark.slow
async def test_no_fault_of_the_stack_changes_a_mode_and_two_probers_change_it_once(supervised):
    home, admin = supervised.home, supervised.admin
    councils = outage.council(degrade_after="5s") + outage.council("down")
    await admin.apply_policy(f'default_council = "down"\n{councils}')
    await supervised.start_services("health")
    well = await outage.Triad(supervised).start()
    down = await outage.Triad(supervised, "down", ("oak", "pine", "yew")).start()
    await down.degrade()

    async def probed_since(fault):
        await fault
        [(ended,)] = await supervised.sql("SELECT now() + '500 ms'")
        await well.settles(lambda health: health.next_check > ended and not health.unreachable)
        await down.settles(lambda health: health.next_check > ended)

    async def stall_the_broker():
        """For longer than the members may be away."""
        os.kill(broker := pids(home)["nats"], signal.SIGSTOP)
        try:
            await asyncio.sleep(6)
        finally:
            os.kill(broker, signal.SIGCONT)

    async with Redis.from_url(supervised.endpoints.redis) as redis:
        await probed_since(redis.flushall())
    await probed_since(stall_the_broker())
    await probed_since(kill(home, "services", "nats", "redis"))

    assert await mode_changes(supervised) == ["degraded"]
    await down.restore()
    alerts = [(each.council, each.alert) for each in await supervised.events(AlertRaised)]
    assert alerts == [("down", "activation"), ("down", "restoration")]
    await recount(supervised)
