"""Arguments, credentials, keys, checkpoints, receipts, exports and Claude Code's settings."""

import asyncio
import json
import ssl
from functools import partial

from ayenay.client.tls import read_ca
from ayenay_services.cli.hook.host_settings import HostSettings
from tests.support.deployment import refused
from tests.support.saving import SAVED, complaint, run, saved

ARGS = '{\n  "path": "C:\\\\tmp\\\\é",\n  "amount": 0.10\n}\n'
NOT_UTF8 = "not UTF-8 text"


async def test_arguments_and_credentials_read_alike_however_they_were_saved(deployment, tmp_path, monkeypatch):
    await deployment.member("bot")
    await deployment.admin.apply_policy('rules = [{ action = "*", procedure = "none" }]')
    creds, args = tmp_path / "BOT.CREDS", tmp_path / "ARGS.JSON"
    text, propose = deployment.home.creds_file("bot").read_text(), ("propose", "fs.delete", "--args")
    monkeypatch.setenv("AYENAY_CREDS", str(saved(creds, text)))
    clean = (await asyncio.to_thread(run, *propose, "@-", "--json", stdin=ARGS)).json
    assert (clean["proposer"], clean["args"]) == ("bot", {"path": "C:\\tmp\\é", "amount": 0.1})

    for how, save in SAVED.items():
        saved(creds, save(text))
        # An identical proposal joins the live one.
        again = await asyncio.to_thread(run, *propose, f"@{saved(args, save(ARGS))}", "--json")
        assert again.json["id"] == clean["id"], how

    for content, cause in {
        ARGS.encode("utf-16"): f"line 1 is {NOT_UTF8}",
        ARGS.replace("0.10", "0,10"): "line 3 is not JSON",
        ARGS.replace('"amount"', "\u201camount\u201d"): "line 3 is not JSON",
        ARGS.replace("amount", "path"): "the key 'path' is given twice",
    }.items():
        assert f"{args}: {cause}" in await asyncio.to_thread(complaint, *propose, f"@{saved(args, content)}")
    saved(creds, text.encode("utf-16"))
    assert f"{creds}: line 1 is {NOT_UTF8}" in await asyncio.to_thread(complaint, *propose, ARGS)


async def test_proofs_verify_however_they_were_saved(deployment, tmp_path):
    ash, birch = await deployment.council(names=("ash", "birch"))
    id = (await ash.propose("db.drop", {"table": "é"})).id
    await birch.vote(id, "approve")
    await asyncio.to_thread(check_proofs, id, tmp_path)


def check_proofs(id, folder):
    export, receipt = run("ledger", "export").out, run("receipt", id).out
    key, checkpoint = run("ledger", "key").out, run("ledger", "checkpoint").out

    def verify(content, key=key, *more):
        return "verify", saved(folder / "proof", content), "--key", saved(folder / "key", key), *more

    for content in export, receipt:
        clean = run(*verify(content), "--json").json
        assert clean["votes"] == 2
        for how, save in SAVED.items():
            assert run(*verify(save(content), save(key)), "--json").json == clean, how
        assert f"proof: the file is {NOT_UTF8}" in complaint(*verify(content.encode("utf-16")))
    kept = saved(folder / "kept", SAVED["all from Notepad"](checkpoint))
    assert run(*verify(export, key, "--checkpoint", kept), "--json").json["extends"]
    assert f"key: line 1 is {NOT_UTF8}" in complaint(*verify(export, key.encode("utf-16")))
    assert "key: line 2: 'Ours:' is not a verifier key" in complaint(*verify(export, f"\nOurs: {key}"))

    saved(folder / "key", SAVED["all from Notepad"](key))
    look = partial(run, "ledger", "witness", "--dir", folder, "--key", folder / "key", "--once", "--json")
    first = look().json
    saved(memory := folder / "witness.json", SAVED["all from Notepad"](memory.read_text()))
    assert look().json["key"] == first["key"] == key.strip()


def test_a_ca_reads_alike_however_it_was_saved(tmp_path):
    text = ssl.DER_cert_to_PEM_cert(bytes(range(200)))
    for how, save in SAVED.items():
        assert read_ca(saved(tmp_path / "CA.PEM", save(text))) == text, how
    with refused("bad_settings", f"CA.PEM: line 1 is {NOT_UTF8}"):
        read_ca(saved(tmp_path / "CA.PEM", text.encode("utf-16")))


def test_claude_codes_settings_read_alike_however_they_were_saved(tmp_path):
    value, file = {"model": "é", "disableAllHooks": True}, tmp_path / "settings.json"
    text = json.dumps(value, indent=2) + "\n"
    for how, save in SAVED.items():
        assert HostSettings(saved(file, save(text))).value == value, how
    with refused("bad_settings", f"settings.json .* line 1 is {NOT_UTF8}"):
        HostSettings(saved(file, text.encode("utf-16")))
    with refused("bad_settings", "settings.json .* line 3 is not JSON .* curly quote"):
        HostSettings(saved(file, "\n" + text.replace('"model"', "\u201cmodel\u201d")))
