"""Integrates committed entries into the tree, signs checkpoints, and makes proofs from them."""

import asyncio
import time
from collections.abc import Sequence

from ayenay.core import merkle
from ayenay.core.checkpoints import Checkpoint, attestation_text
from ayenay.core.notes import Signer
from ayenay.wire.entries import LogKeyRotated, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay.wire.ledger import Head
from ayenay_services.ledger import store
from ayenay_services.ledger.keyring import Keyring
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.follower import Follower

_CATCH_UP_S = 1.5


class Signed:
    """The latest checkpoint. It is believed only because it bears our signature."""

    def __init__(self, note: str, handovers: list[str], signer: Signer) -> None:
        self.checkpoint = Checkpoint.open(note, [signer.key], "the checkpoint in the database")
        self.size = self.checkpoint.size
        self.note = note
        self.handovers = handovers
        self._signer = signer

    def attest(self, subject: str, digest: str) -> str:
        return self._signer.sign(attestation_text(self.checkpoint, subject, digest))

    async def head(self, db: Connection, since: int | None = None) -> Head:
        """From a size that is 0 or ahead of ours there is no proof, and the asker sees that none came."""
        if not since or since > self.size:
            return Head(self.note, self.handovers)
        spans = merkle.consistency_spans(since, self.size)
        return Head(self.note, self.handovers, since, list(map((await store.tiles(db, spans)).hash, spans)))

    async def prove(self, db: Connection, seqs: Sequence[int]) -> list[tuple[bytes, ...]]:
        paths = [merkle.inclusion_spans(seq, self.size) for seq in seqs]
        spans = set().union(*paths)
        tiles = await store.tiles(db, spans)
        hashes = {span: tiles.hash(span) for span in spans}
        return [tuple(map(hashes.__getitem__, path)) for path in paths]


class Tree:
    follower: Follower

    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    async def latest(self, db: Connection) -> Signed | None:
        return (await self._standing(db))[0]

    async def _standing(self, db: Connection) -> tuple[Signed | None, int]:
        """The latest checkpoint, and how many entries are committed."""
        note, handovers, committed = await store.checkpoint(db)
        return None if note is None else Signed(note, handovers, self._keyring.after(handovers)), committed

    async def covering_all(self, db: Connection) -> Signed:
        """A checkpoint over all that is committed by now."""
        (signed, committed), give_up_at = await self._standing(db), time.monotonic() + _CATCH_UP_S
        while not (signed and signed.size >= committed):
            if time.monotonic() > give_up_at:
                raise Error(Code.BUSY, "the ledger is still catching up with what has been committed")
            if not await self.follower.advance():
                await asyncio.sleep(0.005)
            signed = await self.latest(db)
        return signed

    async def integrate(self, db: Connection, entries: list[Stored]) -> None:
        """Refuses to sign anything but an extension of the last checkpoint, whatever the tables now say."""
        last = await self.latest(db)
        size, handovers = (last.size, last.handovers) if last else (0, [])
        tiles = await store.tiles(db, [(0, size)])
        grown = size + len(entries)
        if (entries[0].seq, entries[-1].seq) != (size, grown - 1) or (
            last and tiles.hash((0, size)) != last.checkpoint.root
        ):
            raise Error(Code.FORK, f"the ledger's tables no longer match its checkpoint of {size:,} entries")
        tiles.append(size, b"".join([merkle.leaf_hash(entry.body) for entry in entries]))
        rotations = (decode_entry(entry.body).event for entry in entries if entry.kind == "log_key_rotated")
        handovers = handovers + [event.handover for event in rotations if isinstance(event, LogKeyRotated)]
        signer = self._keyring.after(handovers)
        note = signer.sign(Checkpoint(signer.key.name, grown, tiles.hash((0, grown))).text())
        await store.save_tree(db, tiles, note, handovers)
