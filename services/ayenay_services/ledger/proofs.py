"""Wires checkpoints, proofs, receipts and exports."""

from msgspec import Raw

from ayenay.core import limits, merkle
from ayenay.core.checkpoints import attestation_hash, read_handover
from ayenay.core.directory import Directory
from ayenay.verify.receipts import Recount, receipt_hash
from ayenay.wire import ledger
from ayenay.wire.entries import decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Head, Inclusion, Line, Manifest, Receipt
from ayenay.wire.words import Attachment, Role
from ayenay_services.ledger import store
from ayenay_services.ledger.keyring import Keyring
from ayenay_services.ledger.tree import Tree
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.database import Connection
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.threads import fold_decoded, read_thread


class Proofs:
    def __init__(self, runtime: Runtime, tree: Tree, keyring: Keyring) -> None:
        self._runtime = runtime
        self._tree = tree
        self._keyring = keyring
        runtime.bus.route(ledger.ShowKeys, self.keys)
        runtime.bus.route(ledger.ShowHead, self.head)
        runtime.bus.route(ledger.ProveEntry, self.prove)
        runtime.bus.route(ledger.MakeReceipt, self.receipt)
        runtime.bus.route(ledger.ReadHistory, self.history)
        runtime.bus.route(ledger.BeginExport, self.begin_export)
        runtime.bus.route(ledger.ReadLines, self.lines)

    async def keys(self, sender: str, _: ledger.ShowKeys) -> list[str]:
        async with self._runtime.reading(sender) as (db, _directory):
            handovers = (await self._tree.covering_all(db)).handovers
        retired = [read_handover(note)[0] for note in handovers]
        return [*map(str, retired), str(self._keyring.after(handovers).key)]

    async def head(self, sender: str, request: ledger.ShowHead) -> Head:
        async with self._runtime.reading(sender) as (db, _):
            signed = await self._tree.latest(db) or await self._tree.covering_all(db)
            return await signed.head(db, request.since)

    async def prove(self, sender: str, request: ledger.ProveEntry) -> Inclusion:
        async with self._runtime.reading(sender) as (db, _):
            signed, span = await self._tree.covering_all(db), (request.seq, request.seq + 1)
            if request.seq >= signed.size:
                raise Error(Code.NOT_FOUND, f"there is no entry {request.seq}; the ledger has {signed.size:,}")
            [proof] = await signed.prove(db, [request.seq])
            return Inclusion(await signed.head(db), (await store.tiles(db, [span])).hash(span), list(proof))

    async def receipt(self, sender: str, request: ledger.MakeReceipt) -> Receipt:
        async with self._runtime.reading(sender) as (db, directory):
            signed = await self._tree.covering_all(db)
            thread = [entry for entry in await read_thread(db, request.id) if entry.seq < signed.size]
            entries = await _readable(db, directory, sender, request.id, thread, with_earlier=True)
            attachments = await store.attachments(db, [entry for entry in entries if entry.topic == request.id])
            if await store.erased_since(db, signed.size, request.id):
                raise Error(Code.BUSY, "a text of this decision was erased just now")
            proofs = await signed.prove(db, [entry.seq for entry in entries])
            head = await signed.head(db, request.since)
        lines = [_line(entry, attachments[entry.seq], proof) for entry, proof in zip(entries, proofs, strict=True)]
        summary = Recount(signed.checkpoint.origin, lines).summary()
        digest = receipt_hash(summary, lines)
        return Receipt("ayenay-receipt-1", summary, lines, head, digest, signed.attest(request.id, digest))

    async def history(self, sender: str, request: ledger.ReadHistory) -> list[Raw]:
        async with self._runtime.reading(sender) as (db, directory):
            thread = await read_thread(db, request.id)
            entries = await _readable(db, directory, sender, request.id, thread, with_earlier=False)
        return [Raw(entry.body) for entry in entries]

    async def begin_export(self, sender: str, _: ledger.BeginExport) -> Manifest:
        async with self._runtime.reading(sender) as (db, directory):
            _require_auditor(directory, sender)
            signed = await self._tree.covering_all(db)
            sealed = await store.all_sealed(db, signed.size)
            return Manifest(
                "ayenay-export-1", await signed.head(db), sealed, signed.attest("export", attestation_hash(sealed))
            )

    async def lines(self, sender: str, request: ledger.ReadLines) -> list[Raw]:
        async with self._runtime.reading(sender) as (db, directory):
            _require_auditor(directory, sender)
            end = min(request.size, request.start + ledger.PAGE_ENTRIES)
            entries = await store.page(db, request.start, end, limits.PAGE_BYTES, True)
            sealed = await store.still_sealed(db, entries) | set(request.sealed)
            attachments = await store.attachments(db, entries)
            if await store.erased_since(db, request.size):
                raise Error(
                    Code.CONFLICT, "a text was erased during the export, which could not show that; export again"
                )
        return [Raw(encode(_line(entry, attachments[entry.seq], sealed=entry.seq in sealed))) for entry in entries]


def _line(entry: Stored, texts: tuple[Attachment, ...], proof: tuple[bytes, ...] = (), sealed: bool = False) -> Line:
    leaf = merkle.leaf_hash(entry.body)
    return Line(entry.seq, leaf) if sealed else Line(entry.seq, leaf, entry.body.decode(), texts, proof)


def _require_auditor(directory: Directory, member: str) -> None:
    directory.member_with(member, Role.ADMIN, Role.AUDITOR, to="export the ledger")


async def _readable(
    db: Connection, directory: Directory, reader: str, id: str, thread: list[Stored], *, with_earlier: bool
) -> list[Stored]:
    """A decision's entries and those that a recount needs beside them, in order, if this member may read them.

    Sealed votes are left out altogether, since even their number would tell how the vote stands.
    """
    decoded = [decode_entry(entry.body) for entry in thread]
    proposal = fold_decoded(decoded, thread[0].body if thread else b"", id)
    if reader not in proposal.parties():
        directory.member_with(reader, Role.ADMIN, Role.AUDITOR, to="read the receipt of others' decision")
    sealed = await store.still_sealed(db, thread)
    shown = [entry for entry in thread if entry.seq not in sealed]
    actors = {by for entry in decoded if entry.seq not in sealed and (by := getattr(entry.event, "by", None))}
    council, moments = proposal.opened.rule.council, [entry.seq for entry in shown]
    context = await store.context(db, proposal.parties() | actors, council, moments, 0 if with_earlier else moments[0])
    return sorted([*context, *shown], key=lambda entry: entry.seq)
