"""After a commit: pushes ballots and verdicts, and adds each event to its proposal's trace."""

import structlog

from ayenay.client import tracing
from ayenay.core.procedures.proposal import UNDECIDED
from ayenay.wire.entries import ProposalEvent, ProposalWithdrawn, VerdictReached
from ayenay.wire.errors import Error
from ayenay.wire.quorum import BALLOT_TOPIC, VERDICT_TOPIC
from ayenay_services.platform.bus import encode
from ayenay_services.platform.journal import Texts, read_entries, read_texts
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
        first_seq = docket.batch.entries[0][0].seq
        older = [case for id, case in docket.changed.items() if id not in docket.opened]
        reopened = [case for case in older if case.proposal.open_round and case.proposal.rounds[-1].seq >= first_seq]
        ended = {
            entry.event.id
            for entry, _ in docket.batch.entries
            if isinstance(entry.event, VerdictReached | ProposalWithdrawn)
        }
        decided = [case for case in older if case.proposal.id in ended and case.proposal.state not in UNDECIDED]
        if not (reopened or decided):
            return
        try:
            async with self._runtime.reads.connection() as db:
                texts = await read_texts(db, (seq for case in reopened + decided for seq in case.text_seqs()))
                entries = await read_entries(db, (case.proposal.seq for case in reopened)) if reopened else {}
        except Error as error:
            log.warning("pushes were dropped; members will reread", error=str(error))
            return
        for case in reopened:
            await self._send_ballots(case, entries[case.proposal.seq], texts)
        for case in decided:
            proposer = case.proposal.opened.proposer
            verdict = encode(views.decision(case, proposer, docket.directory, texts))
            await self._bus.push(proposer, f"{VERDICT_TOPIC}.{case.proposal.id}", verdict)

    async def _send_ballots(self, case: Case, entry: bytes, texts: Texts) -> None:
        if asked := case.asked():
            paper = encode(views.ballot(case, len(case.proposal.rounds), entry, texts))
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
