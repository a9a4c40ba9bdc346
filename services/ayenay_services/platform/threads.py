"""A record's entries, and a proposal as their fold."""

from ayenay.core.procedures.proposal import Proposal
from ayenay.core.signing import entry_digest
from ayenay.wire.entries import Entry, ProposalOpened, decode_entry
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection

_THREAD = "SELECT seq, kind, topic, sealed, body FROM journal.entries WHERE topic = $1"


async def read_thread(db: Connection, id: str) -> list[Stored]:
    return sorted((Stored(*row) for row in await db.fetch(_THREAD, id)), key=lambda entry: entry.seq)


def fold(thread: list[Stored], id: str) -> Proposal:
    return fold_decoded([decode_entry(entry.body) for entry in thread], thread[0].body if thread else b"", id)


def fold_decoded(entries: list[Entry], first_body: bytes, id: str) -> Proposal:
    if not entries or not isinstance(opened := entries[0].event, ProposalOpened):
        raise Error(Code.NOT_FOUND, f"there is no decision {id[:40]!r}")
    proposal = Proposal.open(entries[0], opened, entry_digest(first_body))
    for entry in entries[1:]:
        proposal.apply(entry)
    return proposal
