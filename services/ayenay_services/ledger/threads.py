"""The texts of a proposal or another record, from its entries."""

from ayenay.core.procedures.record import Part
from ayenay.wire.entries import RecordEvent, decode_entry
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.threads import fold


def texts_of(thread: list[Stored], id: str) -> tuple[bool, list[Part]]:
    """Whether it is still open, and its attachments."""
    events = [
        (entry.seq, event) for entry in thread if isinstance(event := decode_entry(entry.body).event, RecordEvent)
    ]
    if not events:
        proposal = fold(thread, id)
        return proposal.is_open, proposal.parts()
    parts = [Part(event.noun, seq, digest) for seq, event in events for digest in event.attachments if digest]
    return not any(event.ends for _, event in events), parts
