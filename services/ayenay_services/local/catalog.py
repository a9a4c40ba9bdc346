"""The services, in the order in which they start, and what each may say on the bus unasked."""

from ayenay.wire import subjects
from ayenay.wire.quorum import BALLOT_TOPIC, VERDICT_TOPIC

SERVICES: dict[str, list[str]] = {
    "roster": [],
    "quorum": [subjects.to("*", BALLOT_TOPIC), subjects.to("*", f"{VERDICT_TOPIC}.*")],
    "ledger": [subjects.EVENTS],
}
