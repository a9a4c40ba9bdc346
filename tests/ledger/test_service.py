"""Receipts, exports, erasure and keys, through the client and the command line."""

import asyncio
import json

import msgspec
import pytest

from ayenay import Vote
from ayenay.core import merkle
from ayenay.core.checkpoints import Checkpoint
from ayenay.core.notes import VerifierKey
from ayenay.verify import files, shelf
from ayenay.wire import ledger
from ayenay_services.local.provision import add_log_key
from tests.support import history
from tests.support.deployment import eventually, refused
from tests.support.ledgers import changed, event, export, recount, sign_anew, verify


async def receipt(member, id, **options):
    return json.loads(msgspec.json.encode(await member.receipt(id, **options)))


async def test_an_auditor_checks_a_receipt_and_an_export_with_no_server(deployment, tmp_path):
    key = (await deployment.cli("ledger", "key")).out.strip()
    (saved := tmp_path / "saved").write_text((await deployment.cli("ledger", "checkpoint")).out, newline="\r\n")
    id = await history.play(deployment)
    (one := tmp_path / "receipt.json").write_text((await deployment.cli("receipt", id[:8], "--checkpoint", saved)).out)
    exported = (await deployment.cli("ledger", "export")).out
    (whole := tmp_path / "ledger.jsonl").write_text(exported + "\n", encoding="utf-8-sig", newline="\r\n")
    await deployment.services.aclose()

    told = await deployment.cli("verify", one, "--key", key, "--checkpoint", saved)
    counted = await deployment.cli("verify", whole, "--key", key, "--checkpoint", saved, "--json")
    cut = await deployment.cli("verify", "-", "--key", key, "--json", stdin=exported[:-40].encode())

    assert told.code == 0, told.err
    for words in (
        'bot proposed hard with {"n":1152921504606846976,"table":"naïve"}, because: why',
        "ash rejected: too risky",
        "birch asked for changes: (erased)",
        "cedar approved, too late to count",
        "approved by a person's override",
        "bot reported that it succeeded: done",
        "only appended to",
        "Erased: reason:birch",
    ):
        assert words in told.out
    assert (counted.code, counted.json["verdicts"]) == (0, history.VERDICTS)
    assert (cut.code, cut.json["error"]["code"]) == (1, "unverified")
    assert [vote["member"] for vote in json.loads(one.read_text())["decision"]["dissent"]] == ["ash", "birch"]


async def test_checkpoints_follow_commits_unasked_and_any_entry_can_be_proved(deployment):
    await deployment.council()
    rows = await deployment.sql("SELECT body FROM journal.entries ORDER BY seq")

    async def covered():
        return Checkpoint.unchecked((await deployment.admin.checkpoint()).checkpoint).size == len(rows)

    await eventually(covered)
    proved = await deployment.admin.prove(3)
    signed = Checkpoint.open(proved.head.checkpoint, [VerifierKey.parse(*await deployment.admin.ledger_keys())])
    assert merkle.is_included(3, signed.size, merkle.leaf_hash(rows[3][0]), proved.proof, signed.root)


async def test_what_is_sealed_is_only_a_hash_in_an_export_and_absent_from_a_receipt(deployment):
    ash, birch, _ = await deployment.council()
    bot, auditor = await deployment.member("bot"), await deployment.member("auditor", roles=["auditor"])
    id = (await bot.propose("db.drop")).id
    await ash.vote(id, "reject", reason="the sealed reason")

    manifest, *lines = await export(auditor)
    pending = await receipt(bot, id)
    unasked = await auditor.link.call(ledger.ReadLines(0, len(lines)))

    assert lines[-1].keys() == {"seq", "leaf"}
    assert json.loads(bytes(unasked[-1])) == lines[-1]
    assert "vote_cast" not in json.dumps([lines, pending])
    [key] = await bot.ledger_keys()
    assert verify([manifest, *lines], key).sealed == 1
    assert verify(pending, key).decision["state"] == "pending"
    with refused("wrong_state", "open"):
        await deployment.admin.erase(id, "reason:birch")

    await birch.vote(id, "reject")
    assert "the sealed reason" in json.dumps(await export(auditor))


async def test_exports_are_for_auditors_and_receipts_for_those_with_a_part(deployment):
    ash, *_ = await deployment.council()
    outsider = await deployment.member("outsider")
    id = (await ash.propose("db.drop")).id

    for forbidden in (
        export(ash),
        ash.link.call(ledger.ReadLines(0, 9)),
        outsider.receipt(id),
        outsider.link.call(ledger.ReadHistory(id)),
        ash.rotate_ledger_key(),
    ):
        with refused("forbidden"):
            await forbidden


async def test_erasing_leaves_no_copy_and_all_still_verifies(deployment):
    ash, birch, _ = await deployment.council()
    args = {"name": "FORGET ME"}
    id = (await ash.propose("db.drop", args, key="k", rationale="FORGET ME", undo=("back", args), facts=args)).id
    await birch.vote(id, "approve", reason="FORGET ME")
    for step in (ash.claim(id, args), ash.outcome(id, "failed", detail="FORGET ME")):
        with refused("wrong_state"):
            await deployment.admin.erase(id, "all")
        await step
    with refused("forbidden"):
        await ash.erase(id, "args")
    with refused("not_found", "did you mean 'args'"):
        await deployment.admin.erase(id, "arg")

    erased = await deployment.cli("ledger", "erase", id[:8], "all", "--json")

    parts = ["args", "rationale", "undo", "facts", "reason:birch", "outcome"]
    assert erased.json["erased"] == parts == await deployment.admin.erase(id, "all")
    tables = await deployment.sql(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information)'"
    )
    everything = repr([[tuple(row) for row in await deployment.sql(f"TABLE {table}")] for (table,) in tables])
    assert "db.drop" in everything
    assert "FORGET" not in everything
    assert "fingerprint" not in everything
    decision = await ash.decision(id)
    assert (decision.args, decision.erased) == (None, parts)
    assert [erasure.part for erasure in (await recount(deployment)).erased] == parts
    assert verify(await receipt(ash, id), *await ash.ledger_keys()).decision["erased"] == parts


async def test_files_verify_from_any_key_before_the_one_that_signed_them(deployment):
    await deployment.start_services("ledger")
    [first] = await deployment.admin.ledger_keys()
    before = await export(deployment.admin)

    second, third = [(await deployment.cli("ledger", "rotate-key")).out.strip() for _ in range(2)]

    assert await deployment.admin.ledger_keys() == [first, second, third]
    after = await export(deployment.admin)
    assert {verify(after, key).key for key in (first, second, third)} == {third}
    assert verify(after, first, before[0]["head"]["checkpoint"]).extends == len(before) - 1
    with refused("unverified", "older than that key"):
        verify(before, third)
    by_the_retired_key = sign_anew(deployment.home, after[1:])
    by_the_retired_key[0]["head"]["handovers"] = after[0]["head"]["handovers"]
    with refused("unverified"):
        verify(by_the_retired_key, first)


async def test_a_large_export_is_paged_and_checked_in_several_processes_and_from_disk(deployment, monkeypatch):
    monkeypatch.setattr(ledger, "PAGE_ENTRIES", 50)
    ash, birch, cedar = await deployment.council()
    deployment.serve(birch, vote=lambda ballot: Vote("approve"))
    decisions = await asyncio.gather(*(ash.propose("job", {"n": n, "pad": "x" * 20_000}, wait=60) for n in range(150)))
    await cedar.vote(decisions[0].id, "reject")
    lines, [key] = await export(deployment.admin), await ash.ledger_keys()
    forged = sign_anew(deployment.home, [*lines[1:-1], changed(lines[-1], vote="approve")])
    assert event(lines[-1])["late"]

    for module, name, value in ((shelf, "_IN_MEMORY_BYTES", 1), (files, "_ENTRIES_FOR_A_PROCESS", 10)):
        monkeypatch.setattr(module, name, value)
        report = await asyncio.to_thread(verify, lines, key)
        assert (report.verdicts, report.votes) == ({"approved": 150}, 301)
        with refused("unverified", f"entry {len(lines) - 2}: cedar's signature"):
            await asyncio.to_thread(verify, forged, key)


async def test_the_service_signs_nothing_over_tables_that_were_rewritten(deployment):
    await export(deployment.admin)
    signed = await deployment.admin.checkpoint()
    await deployment.sql("UPDATE ledger.tiles SET hashes = sha256('') || substr(hashes, 33)")
    await deployment.member("bot")

    with refused("fork", "no longer match"):
        await export(deployment.admin)
    assert await deployment.admin.checkpoint() == signed


@pytest.mark.parametrize(("members_since", "alarm"), [(0, "rollback"), (1, "fork"), (3, "fork")])
async def test_a_witness_raises_an_alarm_when_an_old_backup_is_restored(deployment, tmp_path, members_since, alarm):
    async def look():
        await export(deployment.admin)
        return await deployment.cli("ledger", "witness", "--dir", tmp_path / "witness", "--once", "--json")

    tables = ("journal.entries", "ledger.tiles", "ledger.checkpoint", "ledger.position")
    assert (await look()).json["size"] == 2
    add_log_key(deployment.home.secrets)
    await deployment.admin.rotate_ledger_key()
    assert (await look()).json["size"] == 3
    for number, table in enumerate(tables):
        await deployment.sql(f"CREATE TABLE backup{number} AS TABLE {table}")
    await deployment.member("lost")
    assert (await look()).json["size"] == 4

    await deployment.services.aclose()
    for number, table in enumerate(tables):
        await deployment.sql(f"TRUNCATE {table}")
        await deployment.sql(f"INSERT INTO {table} TABLE backup{number}")
    await deployment.start_services("roster", "ledger")
    await deployment.council(names=[f"m{n}" for n in range(members_since)])

    found = await look()
    assert (found.code, found.json["error"]["code"]) == (1, alarm)
    [evidence] = (tmp_path / "witness").glob("alarm-*.json")
    assert json.loads(evidence.read_text()).keys() == {"alarm", "kept", "offered"}
