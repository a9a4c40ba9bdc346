"""Writes to a deployment's ledger as a service would, and moves the ledger's clock."""

from datetime import timedelta

from ayenay.wire.entries import AlertRaised
from ayenay_services.platform.database import Database
from ayenay_services.platform.directories import Directories
from ayenay_services.platform.identity import Identity, database_role
from ayenay_services.platform.journal import Journal

_RUN_WINDOWS_DOWN = """
INSERT INTO ratifier.windows SELECT id, window_s - $1, now() FROM quorum.unsettled WHERE window_s IS NOT NULL
ON CONFLICT (id) DO UPDATE SET left_s = windows.left_s - $1
"""


class EntriesAlone:
    def to_load(self, wants, directory):
        return []

    def state(self, batch, loaded):
        return batch

    def to_save(self, state):
        return []


async def open_journal(deployment, store=None):
    password = Identity.read(deployment.home.secrets, "quorum").database_password
    database = await Database(deployment.endpoints.postgres, database_role("quorum"), password, 1).open()
    deployment.exits.callback(database.close)
    return Journal(database, Directories(), store or EntriesAlone())


async def skip(deployment, **span):
    """Let time pass for deadlines, leases and windows, so that no test has to beat a short one.

    The ledger's time never runs backwards, so one entry from the future moves it, and it then stands still until the
    next skip. The probes stay behind, and no council changes its mode any more.
    """
    passed = timedelta(**span)

    def step(batch):
        batch.now += passed
        batch.append(AlertRaised("needs_a_person", "", "The clock was moved."))
        return batch.now

    now = await (await open_journal(deployment)).submit(None, step)
    # These two go by the database's own clock.
    await deployment.sql("UPDATE quorum.proposals SET due_at = now() WHERE due_at <= $1", now)
    await deployment.sql(_RUN_WINDOWS_DOWN, passed.total_seconds())
