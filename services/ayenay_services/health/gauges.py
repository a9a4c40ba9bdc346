"""Each council's mode, as metrics."""

from ayenay.core.directory import Directory
from ayenay_services.platform.database import Connection
from ayenay_services.platform.metrics import Gauge, Reading


async def read(db: Connection, directory: Directory) -> list[Reading]:
    """A council with no members has no quorum to lose."""
    up = {council for (council,) in await db.fetch("SELECT council FROM health.reach WHERE quorum_is_up")}
    readings: list[Reading] = []
    for council in directory.rulebook.policy.councils:
        readings.append((Gauge.DEGRADED, int(bool(directory.degraded(council))), {"council": council}))
        if directory.council(council).members:
            readings.append((Gauge.QUORUM, int(council in up), {"council": council}))
    return readings
