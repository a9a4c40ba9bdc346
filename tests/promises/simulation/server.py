"""Quorum and the roster: requests become batches of the real rules, which commit or are lost in a crash."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ayenay import Error
from ayenay.core.names import INTENT, RATIFIER
from ayenay.core.procedures.rounds import WITH_A_WINDOW
from ayenay.core.procedures.states import UNDECIDED
from ayenay.wire import degraded, quorum, roster
from ayenay.wire.entries import UndoOffered
from ayenay_services.platform.batch import Batch
from ayenay_services.quorum import views
from ayenay_services.quorum.degraded import rules as exceptions
from ayenay_services.quorum.proposals import service as proposing
from ayenay_services.quorum.voting import rules as voting
from ayenay_services.roster import rules as membership
from tests.support.commands import drafted, outcome_of

_COMMIT_S = 0.05
_SERVICES = (INTENT, RATIFIER)


class Command(NamedTuple):
    want: Any
    # Takes the docket. What it gives is called for the reply, once the batch has committed.
    step: Callable
    answer: Callable


class Server:
    def __init__(self, world, database, weights):
        self.world, self.database = world, database
        # Is given a member and a push to it. The health service and the event feed come with the deployment.
        self.push = self.health = self.publish = None
        self._weights = weights
        self._queue, self._texts = [], {}
        self._up_at_s = 0
        self._looked_at = None

    @property
    def is_up(self):
        return self.world.elapsed_s >= self._up_at_s

    def now(self):
        """The ledger's time never runs backwards."""
        entries, clock = self.database.entries, self.world.clock()
        return max(clock, entries[-1][0].at) if entries else clock

    def restart(self, fault):
        self.world.reached[f"fault: {fault}"] += 1
        self._queue, self._looked_at = [], None
        self._up_at_s = self.world.elapsed_s + self.world.random.choice([0.5, 2, 8])
        self.database.reload_directory()

    def record(self, event):
        """A batch of another service than quorum."""
        batch = self._batch()
        if event:
            batch.append(event)
            self.database.append(batch)

    def receive(self, call, answer):
        if not self.is_up:
            return
        try:
            if call.sender not in _SERVICES:
                self.database.directory.member(call.sender)
            self._route(*call, answer)
        except Error as refusal:
            answer(refusal)

    def tick(self):
        """Quorum's timer."""
        clock, rows = self.world.clock(), self.database.rows
        revision = self.database.directory, self.health.unwatched()
        changed, self._looked_at = revision != self._looked_at, revision
        for id, row in rows.items():
            if (row.wake_at and row.wake_at <= clock) or (changed and row.is_open and self._may_hang(row)):
                self._submit(id, partial(_catch_up, id), lambda _: None)

    def _may_hang(self, row):
        proposal = row.case.proposal
        in_an_outage = proposal.open_round and self.database.directory.degraded("ops")
        return in_an_outage or proposal.exception or proposal.opened.rule.window_s or len(proposal.rounds) > 1

    def _route(self, sender, request, answer):
        database = self.database
        match request:
            case quorum.ShowDecision():
                answer(views.decision(database.rows[request.id].case, sender, database.directory, database.texts))
            case quorum.ShowBallot():
                self._hand_out(sender, request, answer)
            case quorum.Propose():
                self._arrive(*drafted(sender, request), answer)
            case quorum.ProposeFor():
                self._arrive(*drafted(request.proposer, request.proposal, request.intent), answer)
            case degraded.Freeze() | degraded.ExtendBudget():
                self._submit(None, partial(self._impose, sender, request), answer)
            case roster.ApplyPolicy():
                answer(self.record(membership.apply_policy(database.directory, sender, request)))
            case roster.RevokeMember():
                answer(self.record(membership.revoke(database.directory, sender, request.name)))
            case _:
                self._submit(request.id, partial(self._command, sender, request), answer)

    def _arrive(self, draft, texts, arrival, answer):
        self._submit(arrival, partial(self._propose, draft, texts, arrival), answer)

    def _propose(self, draft, texts, arrival, docket):
        docket.directory.check_proposer(draft.proposer)
        case = proposing._join(docket, arrival, draft.content)
        self.world.reached["a proposal is found again"] += bool(case)
        case = case or proposing.open_case(docket, draft, texts, arrival, None)
        self._texts |= texts
        return lambda: proposing._reply(case, docket.directory, self._opening(case), self.database.texts)

    def _impose(self, sender, request, docket):
        if isinstance(request, degraded.Freeze):
            docket.impose(exceptions.freeze(docket.directory, docket.batch.now, sender, request))
        elif (event := exceptions.extend(docket.directory, sender, request)) != docket.directory.extensions.get("ops"):
            docket.impose(event)
        return lambda: None

    def _command(self, sender, request, docket):
        if sender not in _SERVICES:
            docket.directory.member(sender)
        case = docket.case(request.id)
        event, texts = outcome_of(sender, request, case, docket, self.database.texts)
        self._texts |= texts or {}
        standing = views.standing(docket.record(case, event, texts))
        return lambda: standing

    def _hand_out(self, member, request, answer):
        case = self.database.rows[request.id].case
        paper = self._paper(case, voting.round_for(case.proposal, member, request.as_approver))

        def deliver(docket):
            fresh = docket.case(request.id)
            docket.record(fresh, voting.deliver(fresh.proposal, member, paper.round))
            return lambda: paper

        if paper.purpose in WITH_A_WINDOW and voting.deliver(case.proposal, member, paper.round):
            self._submit(request.id, deliver, answer)
        else:
            answer(paper)

    def _opening(self, case):
        return self.database.entries[case.proposal.seq][1]

    def _paper(self, case, number):
        earlier = [self.database.rows[id].case for id in case.forerunners()]
        return views.ballot(case, number, self._opening(case), self.database.texts, earlier)

    def _batch(self):
        return Batch(len(self.database.entries), self.now(), self.database.directory)

    def _submit(self, want, step, answer):
        if not self._queue:
            self.world.after(_COMMIT_S, self._commit, self._queue)
        self._queue.append(Command(want, step, answer))

    def _commit(self, commands):
        if commands is not self._queue:
            return None
        self._queue, self._texts, replies = [], {}, []
        self.world.reached["a batch of several commands"] += len(commands) > 1
        wants = [each.want for each in commands]
        docket = self.database.docket(
            self._batch(), wants, self.health.silent(), self.health.unwatched(), self._weights
        )
        for command in commands:
            try:
                replies.append(command.step(docket))
            except Error as refusal:
                replies.append(lambda refusal=refusal: refusal)
        if self.world.strikes("crash"):
            return self.restart("a crash loses a batch")
        if docket.batch.entries:
            self.database.commit(docket, self._texts)
        if self.world.strikes("crash"):
            return self.restart("a crash loses the replies to a commit")
        for command, reply in zip(commands, replies, strict=True):
            command.answer(reply())
        return self._announce(docket)

    def _announce(self, docket):
        for entry, _ in docket.batch.entries:
            self.publish(entry)
            if isinstance(entry.event, UndoOffered):
                self.push(docket.changed[entry.event.id].proposal.opened.proposer, entry.event)
        for id in dict.fromkeys([*docket.opened, *docket.turned]):
            case = docket.changed[id]
            if asked := self.database.rows[id].asked:
                paper = self._paper(case, len(case.proposal.rounds))
                for member in asked:
                    self.push(member, quorum.ShowBallot(id) if paper.purpose in WITH_A_WINDOW else paper)
            if case.proposal.state not in UNDECIDED and (
                verdict := views.verdict(case, docket.directory, self.database.texts)
            ):
                self.push(case.proposal.opened.proposer, verdict)


def _catch_up(id, docket):
    docket.case(id)
    return lambda: None
