"""The cases that quorum has lately written, so that most batches need no read."""

from collections import OrderedDict
from typing import Any

from ayenay.core import limits
from ayenay.core.directory import Directory
from ayenay_services.platform.foresight import Guess
from ayenay_services.quorum.docket import Docket, Want
from ayenay_services.quorum.store import BY_ID, EARLIER, FAILED, NOTHING, SILENT, UNDECIDED, QuorumStore

_CASES = 2048
_NAMES = 8192
_LARGEST_BYTES = 16 * limits.KIB

# That `EARLIER`, `SILENT` and `FAILED` are all empty. Postgres takes longer to start those three than this.
_ALL_NEW = """
NOT EXISTS (SELECT FROM quorum.proposals WHERE key = ANY($1) OR identity = ANY($2))
AND NOT EXISTS (SELECT FROM health.reach WHERE silent <> '{}')
AND NOT EXISTS (SELECT FROM quorum.objections WHERE fingerprint = ANY($3) AND failed_at IS NOT NULL)
"""


class QuorumMemory:
    """It keeps bytes, since a batch changes its cases in place while the last one's are still being announced."""

    def __init__(self, store: QuorumStore) -> None:
        self._store = store
        self._records: OrderedDict[str, bytes] = OrderedDict()
        self._undecided: dict[str, int] = {}
        # These two only spare guesses that would be wrong. The names are keys, identities and fingerprints.
        self._names: OrderedDict[str | bytes | None, None] = OrderedDict()
        self._anyone_silent = False

    def keep(self, state: Docket) -> None:
        for id, record in state.records.items():
            self._records.pop(id, None)
            if len(record) <= _LARGEST_BYTES:
                self._records[id] = record
        for id in state.opened:
            self._names[state.changed[id].key] = self._names[state.changed[id].identity] = None
            self._anyone_silent = bool(state.silent)
        for fingerprint, *_ in state.precedents.new_objections.values():
            self._names[fingerprint] = None
        _trim(self._records, _CASES)
        _trim(self._names, _NAMES)
        self._undecided.update(state.undecided_before)
        for proposer, change in state.undecided_change.items():
            if proposer in self._undecided:
                self._undecided[proposer] += change
        # These change the directory, which only a read brings up to date.
        if state.conditions:
            self.forget()

    def forget(self) -> None:
        self._records.clear()
        self._undecided.clear()

    def guess(self, wants: list[Want], directory: Directory) -> Guess | None:
        """Whatever the store would load that is not foreseen here calls for a read."""
        asked = dict(pieces := self._store.to_load(wants, directory))
        names = [*asked.get(EARLIER, ()), *asked.get(FAILED, ())]
        if None in wants or (names and self._anyone_silent) or not all(map(self._names.keys().isdisjoint, names)):
            return None
        foreseen: dict[str, Any] = dict.fromkeys((NOTHING[0], EARLIER, SILENT, FAILED), ())
        try:
            foreseen[BY_ID] = [self._records[id] for ids in asked.get(BY_ID, ()) for id in ids]
            foreseen[UNDECIDED] = {name: self._undecided[name] for each in asked.get(UNDECIDED, ()) for name in each}
            return Guess([foreseen[sql] for sql, _ in pieces], [(_ALL_NEW, names)] if names else [])
        except KeyError:
            return None


def _trim(kept: OrderedDict[Any, Any], most: int) -> None:
    while len(kept) > most:
        kept.popitem(last=False)
