"""What is done to a database with no service running: verifying its ledger, and making a restored one safe."""

import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from typing import IO

import msgspec

from ayenay.core import merkle
from ayenay.core.checkpoints import Checkpoint, attestation_hash, attestation_text
from ayenay.verify.files import verify_file
from ayenay.verify.findings import Report
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Head, Line, Manifest
from ayenay.wire.words import Attachment
from ayenay_services.intent.recovery import end_unproposed_effects
from ayenay_services.ledger.keyring import Keyring
from ayenay_services.local.provision import Root
from ayenay_services.platform.database import Database, Session
from ayenay_services.platform.migrations import RESTORING, migrate
from ayenay_services.quorum.recovery import Closed, close_open_work

_PAGE_ENTRIES = 512
_ENTRIES = "SELECT seq, body FROM journal.entries WHERE seq >= $1 ORDER BY seq LIMIT $2"
_TEXTS = "SELECT seq, salt, body FROM journal.attachments WHERE seq BETWEEN $1 AND $2"


async def has_ledger(db: Session) -> bool:
    return bool(await db.fetchval("SELECT to_regclass('journal.entries') IS NOT NULL"))


async def verify_ledger(db: Session, root: Root) -> Report:
    """Puts every entry through `verify`, which also shows that they extend the last checkpoint that was signed.

    `db` must be in one snapshot. The export that is signed here never leaves this process's temporary files.
    """
    keyring = Keyring(lambda: root.identity("ledger"))
    [(signed, handovers)] = await db.fetch("SELECT note, handovers FROM ledger.checkpoint")
    signer, tree = keyring.after(handovers), merkle.Frontier()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        # The manifest comes first and is known last, so room is left for it.
        room = 4096 + 2 * sum(map(len, handovers))
        file.write(" " * room + "\n")
        async for line in _lines(db):
            tree.append(line.leaf)
            _write(file, line, "\n")
        if not tree.size:
            raise Error(Code.NOT_FOUND, "the ledger is empty: no service has ever run on this database")
        checkpoint = Checkpoint(root.deployment, tree.size, tree.root())
        attestation = signer.sign(attestation_text(checkpoint, "export", attestation_hash([])))
        file.seek(0)
        _write(file, Manifest("ayenay-export-1", Head(signer.sign(checkpoint.text()), handovers), [], attestation), "")
        file.seek(0)
        return verify_file(file, [keyring.signers[0].key], signed)


async def recover(url: str, db: Session, root: Root) -> Closed:
    """Close what was open, and only then let the services start."""
    await db.execute(f"CREATE TABLE IF NOT EXISTS {RESTORING} ()")
    await migrate(url, root.database_passwords())
    database = await Database(url, None, None, 1).open()
    try:
        closed = await close_open_work(database)
        await end_unproposed_effects(database)
    finally:
        database.close()
    await db.execute(f"DROP TABLE {RESTORING}")
    return closed


async def _lines(db: Session) -> AsyncIterator[Line]:
    start = 0
    while rows := await db.fetch(_ENTRIES, start, _PAGE_ENTRIES):
        texts: dict[int, tuple[Attachment, ...]] = defaultdict(tuple)
        for seq, salt, body in await db.fetch(_TEXTS, start, rows[-1][0]):
            texts[seq] += (Attachment(salt, body.decode()),)
        for seq, body in rows:
            yield Line(seq, merkle.leaf_hash(body), body.decode(), texts[seq])
        start = rows[-1][0] + 1


def _write(file: IO[str], value: object, end: str) -> None:
    file.write(msgspec.json.encode(value).decode() + end)
