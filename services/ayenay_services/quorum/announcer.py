"""After a commit: pushes ballots and verdicts, and adds each event to its proposal's trace."""

import structlog

from ayenay.client import tracing
from ayenay.core.names import INTENT
from ayenay.core.procedures.rounds import WITH_A_WINDOW
from ayenay.core.procedures.states import UNDECIDED
from ayenay.wire.degraded import UNDO_TOPIC
from ayenay.wire.entries import ProposalEvent, UndoOffered
from ayenay.wire.errors import Error
from ayenay.wire.quorum import BALLOT_TOPIC, VERDICT_TOPIC, BallotPaper
from ayenay_services.platform.batch import Texts, read_texts
from ayenay_services.platform.bodies import encode
from ayenay_services.platform.runtime import Runtime
from ayenay_services.quorum import gauges, views
from ayenay_services.quorum.case import Case
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.voting.papers import read_papers

log = structlog.get_logger()


class Announcer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._bus = runtime.bus

    def committed(self, docket: Docket) -> None:
        if tracing.enabled():
            _trace(docket)
        self._bus.spawn(self._announce(docket))
        if self._runtime.metrics:
            gauges.count_verdicts(self._runtime.metrics, docket)

    async def _announce(self, docket: Docket) -> None:
        # Most ballots need nothing but what this batch has written.
        plain = dict.fromkeys(id for id in docket.opened if not docket.changed[id].forerunners())
        for id in plain:
            case, opening = docket.changed[id], docket.opened[id]
            await self._send_ballots(case, views.ballot(case, len(case.proposal.rounds), opening.entry, opening.texts))
        for entry, _ in docket.batch.entries:
            if isinstance(entry.event, UndoOffered):
                await self._bus.push(docket.changed[entry.event.id].proposal.opened.proposer, UNDO_TOPIC, b"")
        for case in docket.changed.values():
            if case.proposal.opened.intent:
                await self._bus.push(INTENT, f"{VERDICT_TOPIC}.{case.proposal.opened.intent}", b"")
        news = docket.turned.keys() | docket.opened.keys()
        voting = [case for id in news - plain.keys() if (case := docket.changed[id]).proposal.open_round]
        decided = [
            case
            for id, case in docket.turned.items()
            if id not in docket.opened and case.proposal.state not in UNDECIDED
        ]
        try:
            papers, reasons = await self._read(voting, decided)
        except Error as error:
            log.warning("pushes were dropped; members will reread", error=str(error))
            return
        for paper in papers:
            await self._send_ballots(docket.changed[paper.id], paper)
        for case in decided:
            verdict, topic = views.verdict(case, docket.directory, reasons), f"{VERDICT_TOPIC}.{case.proposal.id}"
            await self._bus.push(case.proposal.opened.proposer, topic, encode(verdict) if verdict else b"")
        self._bus.link.nats.write()

    async def _read(self, voting: list[Case], decided: list[Case]) -> tuple[list[BallotPaper], Texts]:
        seqs = [seq for case in decided for seq in case.reason_seqs()]
        if not (voting or seqs):
            return [], {}
        async with self._runtime.reads.connection() as db:
            papers = await read_papers(db, [(case, len(case.proposal.rounds)) for case in voting]) if voting else []
            return papers, await read_texts(db, seqs) if seqs else {}

    async def _send_ballots(self, case: Case, paper: BallotPaper) -> None:
        # Where delivery must be on record, the voter is only told to ask for its ballot.
        payload = b"" if paper.purpose in WITH_A_WINDOW else encode(paper)
        for member in case.asked():
            await self._bus.push(member, BALLOT_TOPIC, payload)


def _trace(docket: Docket) -> None:
    """So one trace holds a decision from proposal to outcome, whatever its members' clients pass on."""
    for entry, _ in docket.batch.entries:
        event = entry.event
        if isinstance(event, ProposalEvent) and (parent := docket.changed[event.id].trace):
            attributes = {"ayenay.proposal": event.id}
            with tracing.span(type(event).__name__, "INTERNAL", parent, attributes, docket.batch.started_ns):
                pass
