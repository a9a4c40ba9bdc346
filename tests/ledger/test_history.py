"""A decision's entries without their proofs, under a receipt's rules."""

import json

from ayenay.wire import ledger
from tests.support.deployment import refused


async def history(member, id):
    return [bytes(entry).decode() for entry in await member.link.call(ledger.ReadHistory(id))]


def kinds(entries):
    return [json.loads(entry)["event"]["kind"] for entry in entries]


async def test_a_history_is_a_receipts_entries_from_the_proposal_on_and_holds_no_sealed_vote(deployment):
    ash, birch, cedar = await deployment.council()
    bot, auditor = await deployment.member("bot"), await deployment.member("auditor", roles=["auditor"])
    decision = await bot.propose("db.drop")
    await ash.vote(decision.id, "reject", reason="too risky")
    readers = bot, ash, birch, auditor, deployment.admin

    for reader in readers:
        assert kinds(await history(reader, decision.id)) == ["proposal_opened"]

    await deployment.admin.revoke(cedar.name)
    await birch.vote(decision.id, "reject")
    lines = (await bot.receipt(decision.id)).entries
    for reader in readers:
        entries = await history(reader, decision.id)
        assert entries == [line.entry for line in lines if line.seq >= decision.seq]
    assert kinds(entries).count("vote_cast") == 2
    assert "member_revoked" in kinds(entries)


async def test_only_a_decision_has_a_history(deployment):
    ash, *_ = await deployment.council()
    consultation = await ash.consult("Drain the queue?", ["birch", "cedar"], wait=0)

    for id in (consultation.id, "0" * 32, "policy"):
        with refused("not_found"):
            await history(deployment.admin, id)
