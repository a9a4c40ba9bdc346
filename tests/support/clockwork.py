"""Quorum's rules on a clock of the test's own, with no server. Verify replays each entry as it is written."""

import json
import secrets
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from msgspec import Raw
from msgspec.structs import replace

from ayenay import Credentials, Vote
from ayenay.client.ballots import Ballot
from ayenay.core import signing, values
from ayenay.core.directory import Directory
from ayenay.core.procedures import admission
from ayenay.verify.replay import Replay
from ayenay.wire import entries
from ayenay.wire.quorum import Propose, Undo
from ayenay.wire.words import Execution, Kind, Member, Mode, Role
from ayenay_services.platform.batch import Batch
from ayenay_services.platform.redaction import Redactor
from ayenay_services.quorum import views
from ayenay_services.quorum.degraded import rules as degraded
from ayenay_services.quorum.degraded.precedents import Precedents
from ayenay_services.quorum.docket import Arrival, Docket
from ayenay_services.quorum.proposals import rules as proposals
from ayenay_services.quorum.voting import rules as voting
from tests.support.outage import CLASSES

TRIAD = ("ash", "birch", "cedar")
FIVE = (*TRIAD, "elm", "fir")


class Clockwork:
    """Council ops, the admin ana and the outsider bot. A proposal that it gives is the live record."""

    def __init__(self, policy="[councils.ops]", members=TRIAD, people=()):
        self.now, self.directory, self.ledger = datetime(2030, 1, 1, tzinfo=UTC), Directory(), []
        self._precedents, self._replay = Precedents(), Replay("test", owns=lambda id: True)
        self._credentials, self._openings = {}, {}
        with self._docket() as docket:
            docket.batch.append(entries.DeploymentFounded("test"))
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

    def propose(self, action, args=None, by="ash", undo=None, facts=None):
        """With no arguments, it is unlike any other."""
        args = {"n": len(self.ledger)} if args is None else args
        request = Propose(action, Raw(json.dumps(args)), undo=undo and Undo(undo), facts=Raw(json.dumps(facts)))
        content = proposals.read_content(request, Redactor(b"key"))
        digests, texts = signing.attach(*content.texts())
        draft = proposals.Draft(secrets.token_hex(10), "test", by, content, digests)
        arrival = Arrival(
            by, None, draft.id.encode(), values.action_fingerprint(action, values.fingerprint(args)), None
        )
        with self._docket(texts) as docket:
            opened = proposals.open_proposal(draft, self.directory, self.now, 0, {}, {})
            proposal = docket.open(opened, texts, arrival, None).proposal
        self._openings[draft.id] = docket.opened[draft.id]
        if by in proposal.awaited():
            self.vote(proposal, by, "approve")
        return proposal

    def vote(self, proposal, member, choice):
        signed = self._ballot(proposal, member).sign(Vote(choice), self._credentials[member])
        self.command(proposal, lambda: voting.cast(proposal, self.directory, member, signed, voting.Statement(), None))

    def break_glass(self, proposal, by="ana"):
        request = self._ballot(proposal, by, True).break_glass("it cannot wait", self._credentials[by])
        texts = {(reason := signing.attachment_digest(request.reason)): request.reason}
        self.command(proposal, lambda: degraded.break_glass(proposal, self.directory, by, request, reason), texts)

    def claim(self, proposal):
        self.add(proposal, entries.GrantClaimed(proposal.id, proposal.opened.proposer, "key", 30))

    def report(self, proposal, outcome="succeeded"):
        self.add(proposal, entries.OutcomeReported(proposal.id, proposal.opened.proposer, Execution(outcome)))

    def act(self, action, outcome="succeeded", **options):
        self.claim(proposal := self.propose(action, **options))
        self.report(proposal, outcome)
        return proposal

    def add(self, proposal, event):
        """Any other event that a member causes."""
        args = values.decode(self._openings[proposal.id].texts[proposal.opened.args].text)
        self.command(proposal, lambda: admission.check(proposal, event, self.directory, self.now, args.copy) or event)

    def command(self, proposal, rule, texts=None):
        with self._docket(texts) as docket:
            case = docket.case(proposal.id)
            docket.record(case, rule(), texts)

    def events(self, kind):
        return [entry.event for entry in self.ledger if isinstance(entry.event, kind)]

    def _ballot(self, proposal, member, as_approver=False):
        opening, number = self._openings[proposal.id], voting.round_for(proposal, member, as_approver)
        return Ballot.read(views.ballot(self._precedents.cases[proposal.id], number, opening.entry, opening.texts))

    @contextmanager
    def _docket(self, texts=None):
        batch = Batch(len(self.ledger), self.now, self.directory)
        try:
            yield Docket(batch, (), {}, {}, self._precedents)
        finally:
            for entry, body in batch.entries:
                self._replay.feed(entry.seq, body, [texts[each] for each in entry.event.attachments if each])
                self.ledger.append(entry)
