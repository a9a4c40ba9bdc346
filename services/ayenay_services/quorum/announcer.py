"""After a commit: pushes ballots and verdicts, and adds each event to its proposal's trace."""

import structlog

from ayenay.client import tracing
from ayenay.core.procedures.states import UNDECIDED
from ayenay.wire.degraded import UNDO_TOPIC
from ayenay.wire.entries import ProposalEvent, UndoOffered
from ayenay.wire.errors import Error
from ayenay.wire.quorum import BALLOT_TOPIC, VERDICT_TOPIC
from ayenay.wire.words import Purpose
from ayenay_services.platform.batch import Texts, read_entries, read_texts
from ayenay_services.platform.bus import encode
from ayenay_services.platform.runtime import Runtime
from ayenay_services.quorum import views
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.docket import Docket

log = structlog.get_logger()


class Announcer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._bus = runtime.bus

    def committed(self, docket: Docket) -> None:
        if tracing.enabled():
            _trace(docket)
        self._bus.spawn(self._announce(docket))

    async def _announce(self, docket: Docket) -> None:
        for id, opening in docket.opened.items():
            await self._send_ballots(docket.changed[id], opening.entry, opening.texts)
        for entry, _ in docket.batch.entries:
            if isinstance(entry.event, UndoOffered):
                await self._bus.push(docket.changed[entry.event.id].proposal.opened.proposer, UNDO_TOPIC, b"")
        turned = [case for id, case in docket.turned.items() if id not in docket.opened]
        reopened = [case for case in turned if case.proposal.open_round]
        try:
            texts, entries = await self._read(turned, reopened)
        except Error as error:
            log.warning("pushes were dropped; members will reread", error=str(error))
            return
        for case in reopened:
            await self._send_ballots(case, entries[case.proposal.seq], texts)
        for case in turned:
            if case.proposal.state not in UNDECIDED:
                verdict = views.verdict(case, docket.directory, texts)
                topic = f"{VERDICT_TOPIC}.{case.proposal.id}"
                await self._bus.push(case.proposal.opened.proposer, topic, encode(verdict) if verdict else b"")

    async def _read(self, turned: list[Case], reopened: list[Case]) -> tuple[Texts, dict[int, bytes]]:
        openings = [case.proposal.seq for case in reopened]
        seqs = [*openings, *(seq for case in turned for seq in case.reason_seqs())]
        if not seqs:
            return {}, {}
        async with self._runtime.reads.connection() as db:
            return await read_texts(db, seqs), await read_entries(db, openings) if openings else {}

    async def _send_ballots(self, case: Case, entry: bytes, texts: Texts) -> None:
        if asked := case.asked():
            # Where delivery must be on record, the voter is only told to ask for its ballot.
            asks = case.proposal.rounds[-1].purpose is Purpose.RATIFICATION
            paper = b"" if asks else encode(views.ballot(case, len(case.proposal.rounds), entry, texts))
            for member in asked:
                await self._bus.push(member, BALLOT_TOPIC, paper)


def _trace(docket: Docket) -> None:
    """So one trace holds a decision from proposal to outcome, whatever its members' clients pass on."""
    for entry, _ in docket.batch.entries:
        event = entry.event
        if isinstance(event, ProposalEvent) and (parent := docket.changed[event.id].trace):
            attributes = {"ayenay.proposal": event.id}
            with tracing.span(type(event).__name__, "INTERNAL", parent, attributes, docket.batch.started_ns):
                pass
