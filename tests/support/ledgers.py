"""Exports as plain data, and ledgers that their own operator has forged."""

import io
import json
from base64 import b64encode

from ayenay.core import merkle
from ayenay.core.checkpoints import Checkpoint, attestation_hash, attestation_text
from ayenay.core.notes import Signer, VerifierKey
from ayenay.verify.files import verify_file
from ayenay_services.platform.identity import Identity


async def export(member):
    """The manifest, and then a dict for each line."""
    file = io.BytesIO()
    await member.export(file)
    return [json.loads(line) for line in file.getvalue().splitlines()]


def verify(content, key, saved=None):
    """`content` is an export's lines, or a receipt."""
    text = "\n".join(map(json.dumps, content)) if isinstance(content, list) else json.dumps(content, indent=1)
    return verify_file(io.StringIO(text), [VerifierKey.parse(key)], saved)


async def recount(deployment):
    """Verify all that a deployment has recorded."""
    return verify(await export(deployment.admin), (await deployment.admin.ledger_keys())[0])


def with_entry(line, entry):
    """The line with another entry in it, and the hash to match."""
    text = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return line | {"entry": text, "leaf": b64encode(merkle.leaf_hash(text.encode())).decode()}


def sign_anew(home, lines):
    """A whole export of these lines, numbered anew, and validly signed with the ledger's first key."""
    identity, tree, numbered = Identity.read(home.secrets, "ledger"), merkle.Frontier(), []
    for seq, line in enumerate(lines):
        numbered.append(with_entry(line | {"seq": seq}, json.loads(line["entry"]) | {"seq": seq}))
        tree.append(merkle.leaf_hash(numbered[-1]["entry"].encode()))
    signer, checkpoint = (
        Signer(identity.deployment, identity.log_seeds[0]),
        Checkpoint(identity.deployment, tree.size, tree.root()),
    )
    manifest = {
        "format": "ayenay-export-1",
        "head": {"checkpoint": signer.sign(checkpoint.text()), "handovers": []},
        "sealed": [],
        "attestation": signer.sign(attestation_text(checkpoint, "export", attestation_hash([]))),
    }
    return [manifest, *numbered]


def event(line):
    return json.loads(line["entry"])["event"]


def changed(line, **fields):
    entry = json.loads(line["entry"])
    return with_entry(line, entry | {"event": entry["event"] | fields})
