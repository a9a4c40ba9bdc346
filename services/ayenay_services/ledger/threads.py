"""The texts of a proposal or another record, from its entries."""

from ayenay.core.procedures.record import Part
from ayenay.wire.entries import RecordEvent, decode_entry
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.threads import fold_decoded


def texts_of(thread: list[Stored], id: str) -> tuple[bool, list[Part]]:
    """Whether it is still open, and its attachments."""
    decoded = [decode_entry(entry.body) for entry in thread]
    events = [(entry.seq, entry.event) for entry in decoded if isinstance(entry.event, RecordEvent)]
    if not events:
        proposal = fold_decoded(decoded, thread[0].body if thread else b"", id)
        return proposal.is_open, proposal.parts()
    parts = [Part(event.noun, seq, digest) for seq, event in events for digest in event.attachments if digest]
    return not any(event.ends for _, event in events), parts
