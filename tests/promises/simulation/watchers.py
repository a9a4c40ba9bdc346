"""The health service and the ratifier, on their real rules."""

from ayenay.core.names import RATIFIER
from ayenay.wire.degraded import EndWindow, OfferUndo
from ayenay_services.health import rules as modes
from ayenay_services.health.watch import Finding, Watch, observe
from ayenay_services.ratifier import rules as windows
from tests.promises.simulation.world import Call

_THERE, _AWAY = Finding(said_ok=True), Finding("does not answer")


class Health:
    def __init__(self, server, away):
        self._server, self._world, self._database = server, server.world, server.database
        self._away = away
        self._watch = Watch()

    def silent(self):
        return {"ops": sorted(self._watch.faults())}

    def unwatched(self):
        return () if self._watch.is_fresh(self._world.clock()) else ("ops",)

    def quorum_is_up(self):
        return self._watch.quorum_since is not None and not self.unwatched()

    def probe(self):
        directory = self._database.directory
        findings = {name: _AWAY if name in self._away else _THERE for name in directory.council("ops").members}
        observe(self._watch, directory, "ops", findings, self._world.clock(), True)
        work, now = self._database.work, self._server.now()
        self._server.record(
            modes.next_mode(modes.Situation("ops", directory, self._watch, work, modes.LastAudit(), now))
        )


class Ratifier:
    def __init__(self, server):
        self._server = server
        self._windows = {}

    def tick(self):
        server = self._server
        directory, now = server.database.directory, server.world.clock()
        unsettled = [self._unsettled(row) for row in server.database.rows.values() if row.waits_for]
        self._windows = {
            each.id: (windows.left_s(each, directory, now, server.is_up), now)
            for each in unsettled
            if each.waits_for in ("council", "silence")
        }
        ended = [EndWindow(id) for id, (left_s, _) in self._windows.items() if left_s <= 0]
        for request in [*ended, *map(OfferUndo, windows.next_undos(unsettled, directory, now))]:
            server.world.send("request", server.receive, Call(RATIFIER, request), lambda _: None)

    def _unsettled(self, row):
        proposal = row.case.proposal
        return windows.Unsettled(
            proposal.id,
            "ops",
            proposal.opened.proposer,
            proposal.claim_seq or proposal.seq,
            row.waits_for,
            proposal.undo,
            proposal.review.window_s if proposal.review else proposal.opened.rule.window_s,
            proposal.concluded_at,
            self._server.health.quorum_is_up(),
            *self._windows.get(proposal.id, (None, None)),
        )
