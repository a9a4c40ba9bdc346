"""Receipts and exports as input, made from the files of a real ledger."""

import io
import json
from contextlib import suppress

import msgspec

from ayenay import Error
from ayenay.client.home import Home
from ayenay.core import limits
from ayenay.core.notes import VerifierKey
from ayenay.verify.files import verify_file
from tests.bad_input.parsers import Parser
from tests.support.ledgers import export, sign_anew, verify, with_entry

NAMES = ("receipt", "export", "forged_export")


async def save(deployment, id):
    """Into the deployment's home, where another process can read them."""
    admin = deployment.admin
    receipt, lines = msgspec.to_builtins(await admin.receipt(id)), await export(admin)
    (deployment.home.path / "genuine.json").write_text(json.dumps([(await admin.ledger_keys())[0], receipt, lines]))


def proof_parsers(folder):
    key, receipt, lines = json.loads((folder / "genuine.json").read_text())

    def as_before(text):
        """A change may go unnoticed only if it changes nothing that the report says."""

        def read(data):
            return verify_file(io.TextIOWrapper(io.BytesIO(data), "utf-8"), [VerifierKey.parse(key)])

        def check(data):
            assert msgspec.structs.replace(read(data), sealed=0) == genuine

        genuine = msgspec.structs.replace(read(text.encode()), sealed=0)
        return Parser(check, [text.encode()], limits.REQUEST_BYTES, (Error,))

    def forged(data):
        """The operator has changed one entry, and signed the whole anew. Only the recount stands in the way."""
        history = [line for line in lines[1:] if line.get("entry")]
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            entry = json.loads(data)
            history[entry["seq"]] = with_entry(history[entry["seq"]], entry)
            history = history[: entry["seq"] + 8]
        verify(sign_anew(Home(folder), history), key)

    entries = [line["entry"].encode() for line in lines[1:] if line.get("entry")]
    made = as_before(json.dumps(receipt)), as_before("\n".join(map(json.dumps, lines)))
    return dict(zip(NAMES, (*made, Parser(forged, entries, limits.TEXT_BYTES, (Error,))), strict=True))
