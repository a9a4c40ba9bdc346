"""The gate's metrics."""

from itertools import product

from ayenay.core.directory import Directory
from ayenay.wire.entries import MessageJudged
from ayenay_services.platform.database import Connection
from ayenay_services.platform.metrics import Gauge, Metrics, Reading
from ayenay_services.tone.store import Tray


async def read(metrics: Metrics, db: Connection, _: Directory) -> list[Reading]:
    # A counter that first appears at 1 shows no increase.
    for passed, degraded in product((True, False), repeat=2):
        metrics.reviews.add(0, _labels(passed, degraded))
    return [
        (Gauge.UNREVIEWED, await db.fetchval("SELECT count(*) FROM tone.messages WHERE unreviewed IS NOT NULL"), {})
    ]


def count_reviews(metrics: Metrics, tray: Tray) -> None:
    for entry, _ in tray.batch.entries:
        if isinstance(entry.event, MessageJudged):
            metrics.reviews.add(1, _labels(entry.event.passed, entry.event.fault is not None))


def _labels(passed: bool, degraded: bool) -> dict[str, str]:
    """A review is degraded if the model should have given it, and did not."""
    return {"result": "passed" if passed else "held", "degraded": "true" if degraded else "false"}
