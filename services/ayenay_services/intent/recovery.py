"""After a restore: ends the intents whose next proposal may have been made, and run, in the history that was lost."""

from functools import partial

from ayenay.wire.entries import IntentEnded
from ayenay.wire.intent import Phase
from ayenay.wire.words import Execution
from ayenay_services.intent.store import INTENTS, Board, IntentStore, Want, proposal_of
from ayenay_services.intent.work import Work
from ayenay_services.platform.database import Connection, Database
from ayenay_services.platform.directories import Directories
from ayenay_services.platform.journal import Journal

_OPEN = "SELECT record FROM intent.intents WHERE due_at IS NOT NULL ORDER BY seq"
_WHY = "the database was restored, and it may have run since the backup; find out before you submit it again"


async def end_unproposed_effects(database: Database) -> None:
    """Any other effect follows the fate of its open proposal, and a read may run twice. Safe to repeat."""
    journal = Journal(database, Directories(), IntentStore())
    async with database.connection() as db:
        works = [INTENTS.decode(record) for (record,) in await db.fetch(_OPEN)]
        ids = [work.id for work in works if not work.submitted.read_only and await _would_propose(db, work)]
    for id in ids:
        await journal.submit(Want(id), partial(_end, id=id))


async def _would_propose(db: Connection, work: Work) -> bool:
    if not work.attempts or ((ruling := work.attempt.ruling) and ruling.ruling == "retry"):
        return True
    return (await proposal_of(db, work)).execution is Execution.FAILED


def _end(board: Board, id: str) -> None:
    board.record(board.work(id), IntentEnded(id, Phase.FAILED, _WHY))
