"""Wires the ledger's two commands: erasing a text, and rotating its key."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from ayenay.core.directory import Directory
from ayenay.core.procedures.record import Part
from ayenay.wire.entries import AttachmentErased, LogKeyRotated, decode_entry
from ayenay.wire.ledger import Erase, RotateLogKey
from ayenay_services.ledger import rules
from ayenay_services.ledger.keyring import Keyring
from ayenay_services.ledger.threads import texts_of
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.statements import Piece, columns
from ayenay_services.platform.threads import read_thread

_OPEN = "ARRAY(SELECT id FROM ledger.open_records WHERE id = ANY($1))"
_ATTACHMENTS = """
ARRAY(SELECT (seq, digest) FROM journal.entries JOIN journal.attachments USING (seq) WHERE topic = ANY($1))
"""
_LAST_ROTATION = "ARRAY(SELECT body FROM journal.entries WHERE kind = 'log_key_rotated' ORDER BY seq DESC LIMIT 1)"
_ERASE = """
DELETE FROM journal.attachments USING unnest($1::bigint[], $2::text[]) AS doomed (seq, digest)
WHERE attachments.seq = doomed.seq AND attachments.digest = doomed.digest
"""


class Holdings(Struct):
    batch: Batch
    open: list[str]
    attachments: set[tuple[int, str]]
    # The latest, if there is one.
    handovers: list[str]


class CustodyStore:
    """A command wants the record whose text it would erase, if any."""

    def to_load(self, wants: list[str | None], directory: Directory) -> list[Piece]:
        ids = list(filter(None, wants))
        return [(_OPEN, [ids]), (_ATTACHMENTS, [ids]), (_LAST_ROTATION, ())]

    def state(self, batch: Batch, loaded: Sequence[Any]) -> Holdings:
        still_open, attachments, rotations = loaded
        events = [decode_entry(body).event for body in rotations]
        handovers = [event.handover for event in events if isinstance(event, LogKeyRotated)]
        return Holdings(batch, still_open, set(attachments), handovers)

    def to_save(self, state: Holdings) -> list[Piece]:
        events = [entry.event for entry, _ in state.batch.entries]
        return [(_ERASE, columns((each.entry, each.digest) for each in events if isinstance(each, AttachmentErased)))]


class Custody:
    def __init__(self, runtime: Runtime, keyring: Keyring) -> None:
        self._runtime = runtime
        self._keyring = keyring
        self._journal = runtime.journal(CustodyStore())
        runtime.bus.route(Erase, self.erase)
        runtime.bus.route(RotateLogKey, self.rotate)

    async def erase(self, sender: str, request: Erase) -> list[str]:
        async with self._runtime.reading(sender) as (db, directory):
            is_open, parts = texts_of(await read_thread(db, request.id), request.id)
        # Before any part is named: the names of an open round's reasons would tell who has voted.
        rules.check_erasure(directory, sender, request.id, is_open)
        parts = rules.choose(parts, request.parts)
        await self.remove(sender, request.id, parts)
        return list(dict.fromkeys(part.name for part in parts))

    async def remove(self, by: str, id: str, parts: Sequence[Part]) -> None:
        def step(held: Holdings) -> None:
            rules.check_erasure(held.batch.directory, by, id, id in held.open)
            for event in rules.erase(by, id, parts, held.attachments):
                held.batch.append(event)
                held.attachments.remove((event.entry, event.digest))

        await self._journal.submit(id, step)

    async def rotate(self, sender: str, _: RotateLogKey) -> str:
        self._keyring.reload()
        newest = self._keyring.signers[-1]

        def step(held: Holdings) -> None:
            if event := rules.rotate(held.batch.directory, sender, self._keyring.after(held.handovers), newest):
                held.batch.append(event)
                held.handovers = [event.handover]

        await self._journal.submit(None, step)
        return str(newest.key)
