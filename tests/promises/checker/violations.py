"""The promises, and a breach of one."""

from enum import StrEnum
from typing import NamedTuple


class Promise(StrEnum):
    KEPT = "nothing acknowledged is lost"
    ONE_VERDICT = "one verdict for a proposal"
    ONE_CLAIM = "one claim for a grant"
    AUTHORITY = "no approval without its votes or its stated authority"
    CRITICAL = "no critical action without its votes or a person"
    BUDGET = "the provisional budget is kept"
    SEALED = "nothing sealed is seen early"
    FINISHES = "everything finishes"


class Violation(NamedTuple):
    promise: Promise
    # None where it concerns the ledger as a whole.
    proposal: str | None
    what: str

    def __str__(self):
        return f"{self.promise}: {self.proposal or 'the ledger'}: {self.what}"
