"""The outbox, as metrics."""

from ayenay.core.directory import Directory
from ayenay_services.platform.database import Connection
from ayenay_services.platform.metrics import Gauge, Reading

_OUTBOX = """
SELECT count(*) FILTER (WHERE state = 'waiting'), count(*) FILTER (WHERE state = 'dead'),
       greatest(extract(epoch FROM now() - min(queued_at) FILTER (WHERE state = 'waiting')), 0)::float8
FROM notifier.outbox WHERE state IN ('waiting', 'dead')
"""


async def read(db: Connection, _: Directory) -> list[Reading]:
    [(waiting, dead, lag_s)] = await db.fetch(_OUTBOX)
    return [
        (Gauge.LETTERS, waiting, {"state": "waiting"}),
        (Gauge.LETTERS, dead, {"state": "dead"}),
        (Gauge.OUTBOX_LAG, lag_s, {}),
    ]
