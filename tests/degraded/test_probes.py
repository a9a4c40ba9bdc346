"""Who counts as reachable."""

import asyncio
import re
import sys
from itertools import count

import pytest

from ayenay.client import probes
from ayenay.wire.entries import ModeChanged
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.settings import Check
from tests.support import outage
from tests.support.deployment import Deployment, refused
from tests.support.ledgers import recount


async def slowly_no():
    await asyncio.sleep(0.45)
    return False


async def never():
    await asyncio.Event().wait()


async def keep_asking(member):
    while True:
        await member.inbox()
        await asyncio.sleep(0.1)


async def test_a_voter_whose_model_times_out_is_unreachable_though_it_reads_its_inbox(deployment, monkeypatch):
    monkeypatch.setattr(probes, "_PATIENCE_S", 0.5)
    # Each probe is answered too late, and each interval has a request in it.
    await deployment.admin.apply_policy(outage.council(probe_every="800ms"))
    triad = await outage.Triad(deployment).start()
    triad.take_away()
    for member, healthy in zip(triad.others, (slowly_no, never), strict=True):
        deployment.exits.callback(asyncio.create_task(keep_asking(member)).cancel)
        triad.bring_back(outage.pass_on, member, healthy=healthy)
    await triad.settles(lambda health: sum("cannot judge" in why for why in health.unreachable.values()) == 2)

    triad.take_away()
    triad.bring_back(outage.pass_on)
    await triad.settles(lambda health: not health.unreachable)


async def test_a_proposer_that_reports_itself_down_gains_nothing(deployment):
    await deployment.admin.apply_policy(outage.council() + outage.CLASSES)
    ash, birch, cedar = await deployment.council("ops")
    triad, well = outage.Triad(deployment), {"ash": True, "cedar": True}
    for member in (ash, birch, cedar):
        deployment.serve(member, healthy=lambda name=member.name: well.get(name, True))
    await triad.all_there()

    well["ash"] = False
    await triad.settles(lambda health: "ash" in health.unreachable and health.quorum)
    well["cedar"] = False
    await triad.settles(lambda health: health.missing == ["ash", "cedar"])

    decision = await ash.propose("emergency")
    assert decision.state == "pending"
    assert (await birch.vote(decision.id, "approve")).state == "approved"
    await recount(deployment)


async def test_a_flapping_voter_keeps_the_council_out_of_degraded_mode_until_a_person_declares_it(deployment):
    await deployment.admin.apply_policy(outage.council(degrade_after="1s"))
    triad = await outage.Triad(deployment).start()
    birch, probed = triad.others[0], count()
    triad.take_away()
    triad.bring_back(outage.pass_on, birch, healthy=lambda: next(probed) % 2 == 0)
    await triad.settles(lambda health: re.search(r"over ([2-9]|\d\d)s", health.unreachable.get("cedar", "")))
    assert await deployment.events(ModeChanged) == []

    await deployment.admin.apply_policy(outage.council(degrade_after="1h"))
    triad.take_away(birch)
    await triad.settles(lambda health: "does not answer" in health.unreachable.get("birch", ""))
    with refused("forbidden"):
        await triad.proposer.degrade("ops")
    declared = (await deployment.cli("degrade", "ops", "--reason", "the rack is off", "--json")).json
    assert (declared["by"], [*declared["missing"]]) == (deployment.admin.name, ["birch", "cedar"])
    assert (await triad.health()).mode == "degraded"
    await recount(deployment)


@pytest.mark.every_service
async def test_doctor_says_when_people_alone_keep_a_council_out_of_degraded_mode(deployment):
    for name in ("ana", "eve"):
        await deployment.member(name, "default", kind="human")
    await deployment.member("ash", "default")
    checks = {check["name"]: check for check in (await deployment.cli("doctor", "--json")).json["checks"]}
    assert "people always count as reachable" in checks["council default"]["finding"]


async def test_a_member_with_extra_checks_is_unreachable_only_when_all_fail(home, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    status, flag = [200], tmp_path / "alive"

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % status[0])
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server, Deployment(home) as deployment:
        url = Check(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/")
        hangs = Check(command=(sys.executable, "-c", "import time; time.sleep(60)"))
        absent, there = Check(command=(str(tmp_path / "no-such-program"),)), Check(command=("test", "-e", str(flag)))
        flag.touch()
        await deployment.start_services(*SERVICES, checks={"birch": (url, absent), "cedar": (there, hangs)})
        await deployment.admin.apply_policy(outage.council(probe_every="200ms"))
        ash, *_ = await deployment.council("ops")
        deployment.serve(ash)
        triad = outage.Triad(deployment)
        await triad.all_there()

        status[0] = 503
        await triad.settles(lambda health: [*health.unreachable] == ["birch"])
        flag.unlink()
        health = await triad.settles(lambda health: health.mode == "degraded")
        assert "fails its other checks" in health.unreachable["cedar"]
        await recount(deployment)


async def test_a_voter_whose_first_word_is_that_it_is_down_never_gave_its_council_quorum(deployment):
    await deployment.admin.apply_policy(outage.council(probe_every="200ms"))
    ash = await deployment.member("ash", "ops")
    deployment.exits.callback(asyncio.create_task(keep_asking(ash)).cancel)

    triad = outage.Triad(deployment)
    await triad.settles(lambda health: health.quorum)
    deployment.serve(ash, healthy=lambda: False)
    await triad.settles(lambda health: "cannot judge" in health.unreachable.get("ash", ""))

    with refused("wrong_state", "never"):
        await deployment.admin.degrade("ops")
