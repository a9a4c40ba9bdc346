"""The proposals that a replay has seen. Any may get a late vote, so the older ones wait on disk."""

import sqlite3
from itertools import islice

import msgspec

from ayenay.core.procedures.proposal import Proposal

_IN_MEMORY_BYTES = 4 * 1024 * 1024
_PROPOSAL_BYTES = 2048


class Kept(msgspec.Struct, array_like=True):
    proposal: Proposal
    # The text of its arguments, unless that was erased.
    args: str | None
    # Who first used each wording of a reason.
    wordings: dict[str, str] = {}
    # Whether a change of the policy or the members has used it as its grant.
    used: bool = False


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Kept).decode


class Shelf:
    def __init__(self) -> None:
        self.at_hand: dict[str, Kept] = {}
        self._weight = 0
        self._disk: sqlite3.Connection | None = None

    def fetch(self, id: str) -> Kept | None:
        """One that is not at hand."""
        row = self._disk and self._disk.execute("SELECT kept FROM shelf WHERE id = ?", (id,)).fetchone()
        return self.put(_decode(row[0])) if row else None

    def put(self, kept: Kept) -> Kept:
        if self._weight > _IN_MEMORY_BYTES:
            self._put_away(list(islice(self.at_hand, (len(self.at_hand) + 1) // 2)))
        self.at_hand[kept.proposal.opened.id] = kept
        self._weight += _weigh(kept)
        return kept

    def _put_away(self, ids: list[str]) -> None:
        if self._disk is None:
            # With no name, SQLite makes a temporary file that only we can read, and removes it at the end.
            self._disk = sqlite3.connect("")
            self._disk.executescript("PRAGMA journal_mode = OFF; CREATE TABLE shelf (id TEXT PRIMARY KEY, kept BLOB)")
        rows = [(id, _encode(self.at_hand.pop(id))) for id in ids]
        self._disk.executemany("INSERT OR REPLACE INTO shelf VALUES (?, ?)", rows)
        self._weight = sum(map(_weigh, self.at_hand.values()))


def _weigh(kept: Kept) -> int:
    return _PROPOSAL_BYTES + len(kept.args or "")
