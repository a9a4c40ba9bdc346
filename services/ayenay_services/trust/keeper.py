"""Keeps the books: takes evidence in from the ledger, a batch at a time."""

import asyncio

from ayenay.wire.entries import Entry, ProposalOpened, ResultsJudged, decode_entry
from ayenay_services.platform.batch import Stored
from ayenay_services.platform.database import Connection
from ayenay_services.platform.threads import fold
from ayenay_services.trust import credit, store
from ayenay_services.trust.rules import Books

# Postgres ends a transaction that is idle for a few times as long.
_SIGN_OF_LIFE_S = 1


async def take_in(db: Connection, stored: list[Stored]) -> None:
    entries = [decode_entry(each.body) for each in stored]
    events = [entry.event for entry in entries]
    ids = set(filter(None, map(credit.proposal_of, events)))
    pairs = {(each.action, name) for each in events if isinstance(each, ResultsJudged) for name in each.performers}
    books, threads = await store.load(db, ids, pairs), await store.threads(db, ids)
    work = asyncio.create_task(asyncio.to_thread(_enter, books, entries, threads))
    while not (await asyncio.wait([work], timeout=_SIGN_OF_LIFE_S))[0]:
        await db.execute("SELECT")
    work.result()
    await store.save(db, books)


def _enter(books: Books, entries: list[Entry], threads: store.Threads) -> None:
    """Each proposal is taken as it stood at its evidence, so it makes no difference how far behind we are."""
    for entry in entries:
        id = credit.proposal_of(entry.event) or ""
        thread = [each for each in threads[id] if each.seq <= entry.seq]
        if thread and thread[0].kind == ProposalOpened.kind_name():
            proposal = fold(thread, id)
            books.apply(entry, proposal.opened.action, credit.find(entry.event, proposal))
        else:
            books.apply(entry)
