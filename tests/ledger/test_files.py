"""Files as people save them, and as no ledger writes them."""

import io
import json

import msgspec

from ayenay.core.notes import VerifierKey
from ayenay.verify import files
from tests.support.deployment import refused
from tests.support.ledgers import export


async def keys_of(deployment):
    return list(map(VerifierKey.parse, await deployment.admin.ledger_keys()))


async def test_a_receipt_with_a_second_state_for_its_readers_is_refused(deployment):
    ash, *_ = await deployment.council()
    text = msgspec.json.encode(await ash.receipt((await ash.propose("db.drop")).id)).decode()
    keys = await keys_of(deployment)

    assert files.verify_file(io.StringIO(text), keys).decision["state"] == "pending"
    with refused("unverified", "'state' twice"):
        files.verify_file(io.StringIO(text.replace('"decision":{', '"decision":{"state":"approved",')), keys)


async def test_an_export_is_refused_unread_if_it_lacks_its_manifest_or_has_an_endless_line(deployment, monkeypatch):
    manifest, *lines = [json.dumps(line) + "\n" for line in await export(deployment.admin)]
    keys = await keys_of(deployment)
    monkeypatch.setattr(files, "_LINE_CHARACTERS", 1000)
    headless, endless = io.StringIO("".join(lines)), io.StringIO(manifest + "x" * 5000)

    with refused("unverified", "neither"):
        files.verify_file(headless, keys)
    with refused("unverified", "longer than the limit"):
        files.verify_file(endless, keys)

    assert headless.read()
    assert endless.read()


async def test_a_checkpoint_may_lose_or_gain_white_space_and_an_empty_key_file_is_named(deployment, tmp_path):
    lines, [key] = await export(deployment.admin), await deployment.admin.ledger_keys()
    exported = "\n".join(map(json.dumps, lines)).encode()
    (saved := tmp_path / "saved").write_text(lines[0]["head"]["checkpoint"].strip().replace("\n", " \n"))
    (empty := tmp_path / "empty").touch()

    pasted = await deployment.cli("verify", "-", "--key", key, "--checkpoint", saved, "--json", stdin=exported)
    keyless = await deployment.cli("verify", "-", "--key", empty, stdin=exported)

    assert pasted.json["extends"] == len(lines) - 1
    assert "is not a verifier key" in keyless.err
