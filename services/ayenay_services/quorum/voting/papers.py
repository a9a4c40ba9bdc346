"""Gathers all that a ballot shows."""

from collections.abc import Sequence

from ayenay.wire.quorum import BallotPaper
from ayenay_services.platform.batch import read_entries, read_texts
from ayenay_services.platform.database import Connection
from ayenay_services.quorum import queries, views
from ayenay_services.quorum.case import Case


async def read_papers(db: Connection, rounds: Sequence[tuple[Case, int]]) -> list[BallotPaper]:
    """The ballot of each case's round. One whose text has been erased has none."""
    cases = [case for case, _ in rounds]
    ids = {id for case in cases for id in case.forerunners()}
    earlier = {each.proposal.id: each for each in await queries.cases(db, ids)} if ids else {}
    entries = await read_entries(db, (case.proposal.seq for case in cases))
    seqs = [seq for case in cases for seq in case.text_seqs()]
    seqs += [seq for each in earlier.values() for seq in each.text_seqs() if seq != each.proposal.seq]
    texts = await read_texts(db, seqs)
    return [
        views.ballot(case, number, entries[case.proposal.seq], texts, [earlier[id] for id in case.forerunners()])
        for case, number in rounds
        if texts.keys() >= set(filter(None, case.proposal.opened.attachments))
    ]
