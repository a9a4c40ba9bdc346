"""Quorum's rules on a clock of the test's own, with no server. Verify replays each entry as it is written."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from msgspec import Raw
from msgspec.structs import replace

from ayenay import Credentials, Vote
from ayenay.client.ballots import Ballot
from ayenay.core import values
from ayenay.core.directory import Directory
from ayenay.core.names import RATIFIER
from ayenay.core.procedures import admission
from ayenay.verify.replay import Replay
from ayenay.wire import entries
from ayenay.wire.degraded import EndWindow
from ayenay.wire.quorum import Appeal, Propose, Undo
from ayenay.wire.words import Execution, Kind, Member, Mode, Role
from ayenay_services.platform.batch import Batch
from ayenay_services.quorum import views
from ayenay_services.quorum.degraded.precedents import Precedents
from ayenay_services.quorum.docket import Docket
from ayenay_services.quorum.proposals.service import open_case
from ayenay_services.quorum.voting import rules as voting
from tests.support.commands import DEPLOYMENT, drafted, outcome_of
from tests.support.outage import CLASSES

TRIAD = ("ash", "birch", "cedar")
FIVE = (*TRIAD, "elm", "fir")


class Clockwork:
    """Council ops, the admin ana and the outsider bot. A proposal that it gives is the live record."""

    def __init__(self, policy="[councils.ops]", members=TRIAD, people=()):
        self.now, self.directory, self.ledger = datetime(2030, 1, 1, tzinfo=UTC), Directory(), []
        self._precedents, self._replay = Precedents(), Replay(DEPLOYMENT, owns=lambda id: True)
        self._credentials, self._openings, self._texts = {}, {}, {}
        with self._docket() as docket:
            docket.batch.append(entries.DeploymentFounded(DEPLOYMENT))
        self.enrol("ana", Kind.HUMAN, roles=(Role.ADMIN,))
        self.enrol("bot")
        for name in members:
            self.enrol(name, Kind.HUMAN if name in people else Kind.AGENT, councils=("ops",))
        self.apply(policy)

    def enrol(self, name, kind=Kind.AGENT, **traits):
        self._credentials[name] = Credentials.generate()
        member = Member(name, kind, self._credentials[name].keys, **traits)
        self.govern(entries.MemberEnrolled(member, "ana" if self.directory.members else None))

    def revoke(self, name):
        self.govern(entries.MemberRevoked(replace(self.directory.members[name], revoked=True), "ana"))

    def apply(self, policy):
        self.govern(entries.PolicyApplied(self.directory.rulebook.version + 1, f"{policy}\n{CLASSES}", "ana"))

    def degrade(self, *missing, timer=True):
        episode = self.directory.modes["ops"].episode + 1 if self.directory.modes else 1
        away = dict.fromkeys(missing or TRIAD[1:], "does not answer")
        self.govern(entries.ModeChanged("ops", Mode.DEGRADED, episode, self.now, away), timer)
        return self

    def restore(self, timer=True):
        self.govern(entries.ModeChanged("ops", Mode.STANDARD, self.directory.modes["ops"].episode, self.now, {}), timer)

    def govern(self, event, timer=True):
        """Without `timer`, nothing looks at the open proposals until a member does."""
        with self._docket() as docket:
            docket.batch.append(event)
        self.directory = self.directory.after(event)
        if timer:
            self.wait()

    def wait(self, **span):
        self.now += timedelta(**span)
        with self._docket() as docket:
            for id in self._openings:
                docket.case(id)

    def propose(self, action, args=None, by="ash", undo=None, facts=None, amends=None):
        """With no arguments, it is unlike any other."""
        args = {"n": len(self.ledger)} if args is None else args
        amends, facts = amends and amends.id, Raw(json.dumps(facts))
        request = Propose(action, Raw(json.dumps(args)), undo=undo and Undo(undo), facts=facts, amends=amends)
        draft, texts, arrival = drafted(by, request)
        with self._docket(texts) as docket:
            proposal = open_case(docket, draft, texts, arrival, None).proposal
        self._openings[draft.id] = docket.opened[draft.id]
        if by in proposal.awaited():
            self.vote(proposal, by, "approve")
        return proposal

    def vote(self, proposal, member, choice, round=None, **said):
        signed = self.ballot(proposal, member, round).sign(Vote(choice, **said), self._credentials[member])
        self.send(proposal, member, signed)

    def deliver(self, proposal, member):
        self.command(proposal, lambda: voting.deliver(proposal, member, len(proposal.rounds)))

    def end_window(self, proposal):
        self.send(proposal, RATIFIER, EndWindow(proposal.id))

    def appeal(self, proposal, by):
        self.send(proposal, by, Appeal(proposal.id, f"{by} has doubts"))

    def break_glass(self, proposal, by="ana"):
        ballot = self.ballot(proposal, by, voting.round_for(proposal, by, True))
        self.send(proposal, by, ballot.break_glass("it cannot wait", self._credentials[by]))

    def claim(self, proposal):
        self.add(proposal, entries.GrantClaimed(proposal.id, proposal.opened.proposer, "key", 30))

    def report(self, proposal, outcome="succeeded"):
        self.add(proposal, entries.OutcomeReported(proposal.id, proposal.opened.proposer, Execution(outcome)))

    def act(self, action, outcome="succeeded", **options):
        self.claim(proposal := self.propose(action, **options))
        self.report(proposal, outcome)
        return proposal

    def add(self, proposal, event, texts=None):
        """Any other event that a member causes."""
        args = values.decode(self._openings[proposal.id].texts[proposal.opened.args].text)
        self.command(
            proposal, lambda: admission.check(proposal, event, self.directory, self.now, args.copy) or event, texts
        )

    def send(self, proposal, member, request):
        with self._docket() as docket:
            case = docket.case(proposal.id)
            event, texts = outcome_of(member, request, case, docket, self._texts)
            self._texts |= texts or {}
            docket.record(case, event, texts)

    def command(self, proposal, rule, texts=None):
        with self._docket(texts) as docket:
            case = docket.case(proposal.id)
            docket.record(case, rule(), texts)

    def events(self, kind):
        return [entry.event for entry in self.ledger if isinstance(entry.event, kind)]

    def ballot(self, proposal, member, round=None):
        case, number = self._precedents.cases[proposal.id], round or voting.round_for(proposal, member, False)
        earlier = [self._precedents.cases[id] for id in case.forerunners()]
        return Ballot.read(views.ballot(case, number, self._openings[proposal.id].entry, self._texts, earlier))

    def decision(self, proposal, viewer):
        return views.decision(self._precedents.cases[proposal.id], viewer, self.directory, self._texts)

    def replay_what_is_unsealed(self):
        """Verify an export made just now."""
        proposals = (case.proposal for case in self._precedents.cases.values())
        since = {each.id: each.sealed_since for each in proposals if each.open_round}
        replay = Replay(DEPLOYMENT, owns=lambda id: True)
        for entry in self.ledger:
            if not (entry.event.sealed and entry.seq > since.get(entry.event.id, entry.seq)):
                self._feed(replay, entry)

    def _feed(self, replay, entry):
        texts = [self._texts[each] for each in entry.event.attachments if each]
        replay.feed(entry.seq, entries.encode_entry(entry), texts)

    @contextmanager
    def _docket(self, texts=None):
        batch = Batch(len(self.ledger), self.now, self.directory)
        self._texts |= texts or {}
        try:
            yield Docket(batch, (), {}, {}, self._precedents)
        finally:
            for entry, _ in batch.entries:
                self._feed(self._replay, entry)
                self.ledger.append(entry)
