"""The cases that quorum has lately written, so that most batches need no read."""

from collections import OrderedDict

from ayenay.core import limits
from ayenay.core.directory import Directory
from ayenay_services.platform.foresight import Guess
from ayenay_services.quorum import store
from ayenay_services.quorum.docket import Docket, Want

_CASES = 2048
_LARGEST_BYTES = 16 * limits.KIB


class QuorumMemory:
    """It keeps bytes, since a batch changes its cases in place while the last one's are still being announced."""

    def __init__(self) -> None:
        self._records: OrderedDict[str, bytes] = OrderedDict()
        self._undecided: dict[str, int] = {}
        self._anyone_silent = False

    def keep(self, state: Docket) -> None:
        for id, record in state.records.items():
            self._records.pop(id, None)
            if len(record) <= _LARGEST_BYTES:
                self._records[id] = record
        while len(self._records) > _CASES:
            self._records.popitem(last=False)
        self._undecided.update(state.undecided_before)
        for proposer, change in state.undecided_change.items():
            if proposer in self._undecided:
                self._undecided[proposer] += change
        if state.opened:
            self._anyone_silent = bool(state.silent)
        # These change the directory, which only a read brings up to date.
        if state.conditions:
            self.forget()

    def forget(self) -> None:
        self._records.clear()
        self._undecided.clear()

    def guess(self, wants: list[Want], directory: Directory) -> Guess | None:
        ids, arrivals = store.sort_out(wants)
        if None in wants or any(map(directory.degraded, directory.modes)):
            return None
        if arrivals and (self._anyone_silent or directory.rulebook.needs_earned_weights):
            return None
        try:
            records = [self._records[id] for id in ids]
            undecided = {arrival.proposer: self._undecided[arrival.proposer] for arrival in arrivals}
        except KeyError:
            return None
        return store.guess(records, undecided, arrivals)
