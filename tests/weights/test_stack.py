"""Modes and weights on the real stack, as members, the command line and the verifier see them."""

import json

import msgspec
import pytest
from structlog.testing import capture_logs

from ayenay import Error, Vote
from ayenay.wire.quorum import ShowBallot
from ayenay_services.local.catalog import SERVICES
from tests.support import ledgers
from tests.support.deployment import eventually, refused

POLICY = """
rules = [
    { action = "earned", tally = "earned" },
    { action = "sure", tally = "confidence" },
    { action = "flush", consensus_mode = "execute_then_vote" },
    { action = "gated", consensus_mode = "external_gate" },
    { action = "read", read_only = true },
    { action = "trial", shadow = true },
    { action = "docs", procedure = "lazy", class = "routine" },
    { action = "free", procedure = "none" },
    { action = "never", procedure = "deny" },
]
"""
UNGATED = [
    "flush (rule 3, execute_then_vote)",
    "trial (rule 6, shadow)",
    "docs (rule 7, lazy)",
    "free (rule 8, no vote)",
]


@pytest.fixture
async def members(deployment):
    await deployment.admin.apply_policy(POLICY)
    await deployment.sql(
        "INSERT INTO trust.accounts (member, weight, prior_alpha, prior_beta, alpha, beta, day, record)"
        " VALUES ('ash', 2200, 2, 2, 2, 2, 0, ''), ('birch', 400, 2, 2, 2, 2, 0, '')"
    )
    return [*await deployment.council(), await deployment.member("bot")]


async def test_earned_weights_are_frozen_sealed_shown_and_cannot_be_forged(deployment, members):
    ash, birch, cedar, bot = members
    assert "ash 2.2, birch 0.4, cedar 0" in (await deployment.cli("policy", "explain", "earned")).out
    id = (await bot.propose("earned")).id
    await deployment.sql("UPDATE trust.accounts SET weight = 9000 WHERE member = 'birch'")
    await ash.vote(id, "approve")
    await birch.vote(id, "reject")
    assert (await deployment.admin.decision(id)).weighed == []
    await cedar.vote(id, "reject")

    shown = (await deployment.cli("show", id)).out
    assert "2.2 of 2.6 approved (ash 2.2, birch 0.4, cedar 0)" in shown and "propose_commit" in shown
    await bot.claim(id, {})
    assert (await bot.propose("earned", {"n": 2})).roster.weights["birch"] == 9000

    [key], (_, *lines) = await deployment.admin.ledger_keys(), await ledgers.export(deployment.admin)
    lines = lines[: next(n for n, line in enumerate(lines) if "tally" in ledgers.event(line)) + 1]
    at = next(n for n, line in enumerate(lines) if "roster" in ledgers.event(line))
    opened = ledgers.event(lines[at])

    def forged(number, **fields):
        changed = [*lines[:number], ledgers.changed(lines[number], **fields), *lines[number + 1 :]]
        return ledgers.verify(ledgers.sign_anew(deployment.home, changed), key)

    forged(at)
    for weights, cause in [
        ({"ash": 9000, "birch": 400, "cedar": 0}, "signature"),
        ({"ash": 2200, "birch": -400, "cedar": 0}, "damaged"),
        ({"ash": 2200}, "roster"),
    ]:
        with pytest.raises(Error, match=cause):
            forged(at, roster=opened["roster"] | {"weights": weights})
    with pytest.raises(Error, match="its rule"):
        forged(at, rule=opened["rule"] | {"tally": "heads"})
    for fields in ({"state": "rejected"}, {"tally": dict.fromkeys(("ash", "birch", "cedar"), "approve")}):
        with pytest.raises(Error, match="recorded votes"):
            forged(len(lines) - 1, **fields)


async def test_confidence_decides_and_one_out_of_range_is_no_vote(deployment, members):
    ash, birch, cedar, bot = members
    id = (await bot.propose("sure")).id
    signed = (await ash.ballot(id)).sign(Vote("approve"), ash.link.credentials)
    for confidence in ("NaN", "-0.5", "1.5"):
        with refused("malformed", "confidence"):
            await ash.link.call(msgspec.structs.replace(signed, confidence=confidence))
    for member, vote, confidence in ((ash, "approve", 0.9), (birch, "approve", 0.6), (cedar, "reject", 0.7)):
        await member.vote(id, vote, confidence=confidence)

    assert (await bot.decision(id)).state == "approved"
    assert "1.5 of 2.2 approved (ash 0.9, birch 0.6, cedar 0.7)" in (await deployment.cli("show", id)).out


async def test_what_ran_first_is_scored_by_members_who_are_told_its_outcome(deployment, members):
    *council, bot = members
    for member in council:
        deployment.serve(member, vote=lambda ballot: Vote("reject" if ballot.execution == "failed" else "approve"))
    granted = await bot.propose("flush")
    assert (granted.claimable, granted.basis) == (True, "execute_then_vote")
    await bot.claim(granted.id, {})
    await bot.outcome(granted.id, "failed", detail="disk full")

    async def scored():
        return (await bot.decision(granted.id)).advice

    assert await eventually(scored) == "rejected"
    assert (await council[0].link.call(ShowBallot(granted.id))).outcome_detail == "disk full"
    receipt = json.loads(msgspec.json.encode(await bot.receipt(granted.id)))
    story = "\n".join(ledgers.verify(receipt, (await bot.ledger_keys())[0]).story)
    assert "mode was execute_then_vote" in story and "scores what was done ended as rejected" in story


async def test_the_default_mode_is_on_the_record_and_a_gate_waits_for_a_person(deployment, members):
    ash, birch, _, bot = members
    plain, gated = await bot.propose("other"), await bot.propose("gated")
    for member in (ash, birch):
        await member.vote(gated.id, "approve")

    assert '"consensus_mode":"propose_commit"' in (await ash.link.call(ShowBallot(plain.id))).proposal
    assert "external_gate" in (await deployment.cli("inbox")).out
    with refused("undecided"):
        await bot.claim(gated.id, {})
    await deployment.admin.vote(gated.id, "approve")
    await bot.claim(gated.id, {})


async def test_apply_start_up_and_doctor_list_the_actions_with_no_real_gate(deployment):
    applied = await deployment.cli("policy", "apply", "-", stdin=POLICY.encode())
    with capture_logs() as logs:
        await deployment.start_services(*SERVICES)

    listed = [line.strip() for line in applied.out[applied.out.index("No real gate:") :].splitlines()]
    assert listed == ["No real gate:", *UNGATED, "No real gate, but read-only:", "read (rule 5, no vote)"]
    assert next(each["actions"] for each in logs if each["event"] == "these actions have no real gate") == UNGATED
    gates = [check for check in (await deployment.cli("doctor", "--json")).json["checks"] if check["name"] == "gates"]
    assert [check["finding"].partition(": ")[2] for check in gates] == [*UNGATED, "read (rule 5, no vote)"]
    assert [check["result"] for check in gates] == ["ok", "warn", "ok", "ok", "ok"]
