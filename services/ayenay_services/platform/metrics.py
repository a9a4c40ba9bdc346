"""Every instrument, for OTLP and Prometheus alike. With metrics off there is no `Metrics`, and nothing is imported.

A label is a service, a council or a word of ayenay's own: never a member, an action or an id. Nothing counts votes
or answers, since a count that moves during a round would tell how that round stands.
"""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.metrics import CallbackOptions, Meter, Observation

_REQUEST_BOUNDS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_DECISION_BOUNDS_S = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 14_400, 86_400)


class Gauge(Enum):
    """Each is read from the servers, so every replica gives the same value: take the `max`, and never the `sum`."""

    SERVER_UP = "ayenay.server.up", "", "1 if this replica of a service reaches the server"
    FOLLOWER_LAG = "ayenay.follower.lag", "s", "Age of the oldest entry that a service has yet to take in"
    DEGRADED = "ayenay.council.degraded", "", "1 if the council is in degraded mode"
    QUORUM = "ayenay.council.quorum", "", "1 if enough members are reachable to reach the threshold"
    UNDECIDED = "ayenay.proposals.undecided", "", "Proposals that wait for a verdict"
    OLDEST = "ayenay.proposals.oldest", "s", "Age of the oldest proposal that waits for a verdict"
    UNKNOWN = "ayenay.outcomes.unknown", "", "Claimed actions whose lease lapsed with no outcome"
    UNSETTLED = "ayenay.decisions.unsettled", "", "Decisions that went ahead without their votes, and are not settled"
    OVERDUE = "ayenay.ratifications.overdue", "", "Ratifications that the council did not give in time"
    UNREVIEWED = "ayenay.messages.unreviewed", "", "Messages that are held for want of a review"
    LETTERS = "ayenay.outbox.letters", "", "Letters that wait, or are dead"
    OUTBOX_LAG = "ayenay.outbox.lag", "s", "Age of the oldest letter that waits"


Reading = tuple[Gauge, float, Mapping[str, str]]


class Metrics:
    """`scrape` gives Prometheus's text, if that is one of the ways out."""

    def __init__(self, meter: "Meter", scrape: Callable[[], bytes] | None) -> None:
        self.scrape = scrape
        self.requests = meter.create_histogram(
            "ayenay.request.duration",
            "s",
            "Time that a service took over a request",
            explicit_bucket_boundaries_advisory=_REQUEST_BOUNDS_S,
        )
        self.decisions = meter.create_histogram(
            "ayenay.decision.duration",
            "s",
            "Time from a proposal to its verdict",
            explicit_bucket_boundaries_advisory=_DECISION_BOUNDS_S,
        )
        self.verdicts = meter.create_counter("ayenay.verdicts", "", "Verdicts, and grants that had none")
        self.reviews = meter.create_counter("ayenay.reviews", "", "The gate's verdicts on messages")
        # By what read them. Exporters collect in threads of their own, so a list is replaced and never changed.
        self.readings: dict[object, list[Reading]] = {}
        for gauge in Gauge:
            name, unit, description = gauge.value
            meter.create_observable_gauge(name, [partial(self._observe, gauge)], unit, description)

    def _observe(self, wanted: Gauge, _: "CallbackOptions") -> Iterable["Observation"]:
        from opentelemetry.metrics import Observation

        readings = [reading for each in list(self.readings.values()) for reading in each]
        return [Observation(value, labels) for gauge, value, labels in readings if gauge is wanted]
