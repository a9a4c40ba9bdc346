"""Puts the ledger's parts together: entries are sequenced by the journal, then integrated, then published."""

from ayenay_services.ledger.custody import Custody
from ayenay_services.ledger.feed import Feed
from ayenay_services.ledger.keyring import Keyring
from ayenay_services.ledger.proofs import Proofs
from ayenay_services.ledger.retention import Retention
from ayenay_services.ledger.tree import Tree
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.runtime import Runtime

# It is the source of the other followers' hints. Even when idle, it covers another process's commit within a second.
_POLL_S, _IDLE_POLL_S = 0.2, 0.5


async def wire_up(runtime: Runtime) -> None:
    keyring = Keyring(runtime.read_identity)
    tree, feed = Tree(keyring), Feed(runtime)

    async def integrate_and_publish(db: Connection, entries: list[Stored]) -> None:
        runtime.activity.stir()
        await tree.integrate(db, entries)
        await feed.publish(db, entries)

    tree.follower = await runtime.follower(integrate_and_publish)
    runtime.poll(_POLL_S, tree.follower.advance, _IDLE_POLL_S)
    Proofs(runtime, tree, keyring)
    custody = Custody(runtime, keyring)
    if keep := runtime.settings.keep_attachments:
        Retention(runtime, custody, float(keep))
