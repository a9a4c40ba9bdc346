"""One seed's deployment: a stormy spell, and then calm for as long as it takes everything to finish."""

from functools import partial

from ayenay import Error
from ayenay.client.ballots import Ballot
from ayenay.wire import degraded, entries, quorum, roster
from ayenay.wire.words import Execution
from tests.promises.checker.seen import EventRead, Seen
from tests.promises.simulation import policies, witness
from tests.promises.simulation.clients import Clients
from tests.promises.simulation.database import Database
from tests.promises.simulation.policies import ACTIONS, AGENTS, CREDENTIALS, PEOPLE
from tests.promises.simulation.server import Server
from tests.promises.simulation.watchers import Health, Ratifier
from tests.promises.simulation.world import Call, World
from tests.support.commands import DEPLOYMENT

_TICK_S = 2.5
_STORM_TICKS = 40
_CALM_TICKS = 400
_PROPOSALS = 5


class Scenario:
    def __init__(self, seed):
        self.world = world = World(seed)
        self.database = database = Database()
        self.seen = Seen(lambda: len(database.entries))
        self._pick = pick = world.random
        self._clients = Clients(world, self.seen)
        self._server = server = Server(world, database, {name: pick.choice([0, 200, 500, 900]) for name in AGENTS})
        self._ratifier = Ratifier(server)
        server.health, server.push, server.publish = Health(server, self._clients.away), self._push, self._publish
        world.server, world.witness = server.receive, partial(witness.note_reply, self.seen, world.reached)

        server.record(entries.DeploymentFounded(DEPLOYMENT))
        for member in policies.members(pick):
            server.record(entries.MemberEnrolled(member, "ana" if database.directory.members else None))
        self._mostly_outage = world.chance(0.3)
        self._policy = [policies.settings(pick), *(policies.rule(pick, each, self._mostly_outage) for each in ACTIONS)]
        server.record(entries.PolicyApplied(1, "".join(self._policy), "ana"))
        self._names = list(database.directory.members)
        self._agents = [name for name in self._names if name in AGENTS]

    def storm(self):
        pick, world, span_s = self._pick, self.world, _STORM_TICKS * _TICK_S
        for _ in range(_PROPOSALS):
            proposing = self._clients.propose(pick.choice(["ash", "ash", "bot"]))
            world.after(pick.random() * span_s * 0.7, world.spawn, proposing)
        if self._mostly_outage or world.chance(0.4):
            world.after(1 + pick.random() * 15, world.spawn, self._outages())
        mishaps = {
            self._peek: 8,
            self._appeal: 3,
            self._break_glass: 1.5,
            self._extend: 1,
            lambda: self._clients.route(pick.choice(["ash", "bot"]), pick.sample(self._agents, 2)): 0.6,
            self._settle: 1.5,
            self._freeze: 0.5,
            self._change_policy: 0.5,
            self._revoke: 0.5,
            self._jump: 0.7,
            self._restart: 0.3,
        }
        for mishap in pick.choices(list(mishaps), list(mishaps.values()), k=14):
            world.after(pick.random() * span_s, world.spawn, mishap())
        for number in range(_STORM_TICKS):
            self._tick(number)

    def calm(self):
        self.world.calm = True
        self._clients.away.clear()
        quiet = 0
        for number in range(_CALM_TICKS):
            self._tick(number)
            quiet = 0 if any(row.wake_at or _is_busy(row) for row in self.database.rows.values()) else quiet + 1
            if quiet > 2:
                return

    def _tick(self, number):
        server = self._server
        if server.is_up:
            if number % 2 == 0:
                server.health.probe()
            server.tick()
        self._ratifier.tick()
        if number % 4 == 0:
            for id, row in self.database.rows.items():
                for member in filter(self.database.directory.serves, row.asked):
                    self._clients.reread(member, id, len(row.case.proposal.rounds))
        self.world.run(_TICK_S)

    def _push(self, member, push):
        if self.world.send("push", self._clients.hear, member, push):
            witness.note_message(self.seen, member, push)

    def _publish(self, entry):
        if not self.database.is_sealed(entry):
            self.seen.add(EventRead("bot", entry.seq, entry.event.kind_name(), len(self.database.entries)))

    def _recent(self, fits=bool):
        fitting = [id for id, row in self.database.rows.items() if fits(row.case.proposal)]
        return [self._pick.choice(fitting[-2:])] if fitting else []

    def _outages(self):
        away = self._clients.away
        while not self.world.calm:
            away.update(self._agents[self._pick.choice([1, 1, 1, 2]) :])
            yield self._pick.choice([45, 70] if self._mostly_outage else [20, 45, 70])
            away.clear()
            yield self._pick.choice([15, 30, 100])

    def _peek(self):
        for id in self._recent(lambda proposal: proposal.open_round):
            yield Call(self._pick.choice(self._names), quorum.ShowDecision(id))
            for entry, _ in self.database.entries[-12:]:
                self._publish(entry)

    def _appeal(self):
        for id in self._recent(lambda proposal: proposal.decided_at):
            for member in self._pick.choice([self._agents[:3], *([name] for name in self._names)]):
                yield Call(member, quorum.Appeal(id, f"{member} has doubts."))

    def _break_glass(self):
        person = self._pick.choice(PEOPLE)
        for id in self._recent(lambda proposal: proposal.allows(entries.GlassBroken)):
            if not isinstance(paper := (yield Call(person, quorum.ShowBallot(id, as_approver=True))), Error):
                yield Call(person, Ballot.read(paper).break_glass("It cannot wait.", CREDENTIALS[person]))

    def _extend(self):
        if outage := self.database.directory.degraded("ops"):
            yield Call("oak", degraded.ExtendBudget("ops", outage.episode, 1, self._pick.choice([0, 600])))

    def _settle(self):
        for id in self._recent(lambda proposal: proposal.execution is Execution.UNKNOWN):
            yield Call("ana", quorum.ReportOutcome(id, self._pick.choice(["succeeded", "failed"])))
        for id in self._recent(lambda proposal: proposal.undo):
            yield Call("ana", degraded.ReportUndo(id, "done", settles=True))

    def _freeze(self):
        yield Call("oak", degraded.Freeze(self._pick.choice(["*", *ACTIONS]), 20))

    def _change_policy(self):
        part = self._pick.randrange(len(self._policy))
        self._policy[part] = policies.rule(self._pick, ACTIONS[part - 1]) if part else policies.settings(self._pick)
        yield Call("ana", roster.ApplyPolicy("".join(self._policy)))

    def _revoke(self):
        yield Call("ana", roster.RevokeMember(self._pick.choice(self._names)))

    def _jump(self):
        self.world.jump(self._pick.choice([-30, -5, 10, 30, 3600]))
        yield 0

    def _restart(self):
        self._server.restart("a restart")
        yield 0


def _is_busy(row):
    """An unknown outcome, and an undo that was not done, wait for a person for as long as that takes."""
    proposal = row.case.proposal
    return row.is_open and not (proposal.rounds[-1].closed and proposal.ratification != "pending" and _rests(proposal))


def _rests(proposal):
    return proposal.execution is Execution.UNKNOWN or proposal.undo_needs_a_person
