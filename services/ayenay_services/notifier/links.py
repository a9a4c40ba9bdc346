"""The console's page for each notice."""

from ayenay.wire.entries import AlertRaised, IntentEscalated, NodesAsked, decode_entry
from ayenay_services.notifier import rules
from ayenay_services.platform.batch import read_entries
from ayenay_services.platform.database import Connection

RATIFICATIONS = "/ratifications"


async def page_for(db: Connection, seq: int, raised: AlertRaised) -> str:
    """An alert that names no proposal directly follows the entry that caused it. The inbox has everything else."""
    if raised.proposal:
        return f"/decisions/{raised.proposal}"
    if raised.alert in rules.MODE_ALERTS:
        return "/councils"
    match decode_entry((await read_entries(db, [seq - 1]))[seq - 1]).event:
        case IntentEscalated(id=id):
            return f"/intents/{id}"
        case NodesAsked(id=id):
            return f"/consultations/{id}"
    return "/"
