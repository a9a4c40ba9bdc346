"""The services, in the order in which they start, and their rights beyond answering requests."""

from msgspec import Struct

from ayenay.core.names import INTENT
from ayenay.wire import subjects
from ayenay.wire.consult import PROGRESS_TOPIC, QUESTION_TOPIC
from ayenay.wire.degraded import UNDO_TOPIC
from ayenay.wire.health import PROBE_TOPIC
from ayenay.wire.intent import CALL_TOPIC, NEWS_TOPIC, OFFER_TOPIC, TASK_TOPIC
from ayenay.wire.quorum import BALLOT_TOPIC, VERDICT_TOPIC


class Rights(Struct, frozen=True):
    publish: list[str] = []
    subscribe: list[str] = []
    # It is given the key with which credentials are replaced.
    redacts: bool = False

    def __post_init__(self) -> None:
        # Every service can be discovered.
        self.subscribe.append(subjects.DISCOVERY)


SERVICES = {
    "roster": Rights(redacts=True),
    "quorum": Rights(
        [subjects.to("*", topic) for topic in (BALLOT_TOPIC, f"{VERDICT_TOPIC}.*", UNDO_TOPIC)], redacts=True
    ),
    "ledger": Rights([subjects.EVENTS]),
    "health": Rights([subjects.to("*", PROBE_TOPIC)], [subjects.request("*", f"{PROBE_TOPIC}.*"), subjects.SEEN]),
    "ratifier": Rights(),
    "trigger": Rights(),
    "trust": Rights(),
    "notifier": Rights(),
    "tone": Rights(redacts=True),
    "consult": Rights([subjects.to("*", QUESTION_TOPIC), subjects.to("*", f"{PROGRESS_TOPIC}.*")], redacts=True),
    "intent": Rights(
        [subjects.to("*", topic) for topic in (CALL_TOPIC, TASK_TOPIC, f"{NEWS_TOPIC}.*")],
        [
            subjects.request("*", f"{OFFER_TOPIC}.>"),
            subjects.via_gateway("*", f"{OFFER_TOPIC}.>"),
            subjects.to(INTENT, ">"),
        ],
        redacts=True,
    ),
    "gateway": Rights([subjects.via_gateway("*", ">")], [subjects.to("*", ">")]),
}
