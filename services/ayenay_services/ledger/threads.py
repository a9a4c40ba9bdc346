"""A proposal, from its entries."""

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.signing import entry_digest
from ayenay.wire.entries import ProposalOpened, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.batch import Stored


def fold(thread: list[Stored], id: str) -> Proposal:
    entries = [decode_entry(entry.body) for entry in thread]
    if not entries or not isinstance(opened := entries[0].event, ProposalOpened):
        raise Error(Code.NOT_FOUND, f"there is no decision {id[:40]!r}")
    proposal = Proposal.open(entries[0], opened, entry_digest(thread[0].body))
    for entry in entries[1:]:
        proposal.apply(entry)
    return proposal
