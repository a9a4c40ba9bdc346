"""Members as they propose, vote, act and undo. Some crash, dawdle or try what they may not."""

import json
import secrets
from datetime import timedelta

from msgspec import Raw

from ayenay import Error, Vote
from ayenay.client.ballots import Ballot
from ayenay.core.names import INTENT
from ayenay.wire import degraded, quorum
from ayenay.wire.entries import UndoOffered
from ayenay.wire.words import Purpose, State
from tests.promises.checker.seen import Ran
from tests.promises.simulation.policies import ACTIONS, CREDENTIALS, PEOPLE
from tests.promises.simulation.world import Call

_GRANTED = (State.APPROVED, State.PROVISIONAL)
_LEASE_S = 6


class Clients:
    def __init__(self, world, seen):
        self._world, self._pick, self._seen = world, world.random, seen
        # Those that are down or cut off.
        self.away = set()
        self._taken, self._moods, self._verdicts = set(), {}, {}

    def hear(self, member, push):
        if member in self.away:
            return
        match push:
            case quorum.Verdict():
                self._verdicts[push.id] = push
            case UndoOffered():
                self._world.spawn(self._undo(member, push.id))
            case _:
                self._world.spawn(self._judge(member, push))

    def reread(self, member, id, round):
        """Its inbox holds this ballot."""
        if (member, id, round) not in self._taken:
            self.hear(member, quorum.ShowBallot(id))

    def propose(self, member, action=None, args=None, amends=None):
        pick, chance = self._pick, self._world.chance
        args = args or {"n": pick.randrange(6)}
        request = quorum.Propose(
            action or pick.choice(ACTIONS),
            Raw(json.dumps(args)),
            key=secrets.token_hex(4) if chance(0.6) else None,
            undo=pick.choice([None, quorum.Undo("purge"), *[quorum.Undo("revert")] * 6]),
            facts=Raw(json.dumps(pick.choice([{"reversible": False}, {"reversible": True}, *[None] * 6]))),
            amends=amends,
        )
        # A second copy of the same agent.
        if chance(0.12):
            self._world.spawn(self._see_through(member, request, args))
        yield from self._see_through(member, request, args)

    def route(self, submitter, performers):
        """As the intent service does: it proposes, and gives the grant to the next performer if one is slow."""
        intent, args = secrets.token_hex(10), {"n": self._pick.randrange(6)}
        proposal = quorum.Propose(self._pick.choice(ACTIONS), Raw(json.dumps(args)), key=intent)
        decision = yield Call(INTENT, quorum.ProposeFor(submitter, intent, proposal))
        if (
            not isinstance(decision, Error)
            and (yield from self._verdict(submitter, decision.id, decision.state)) in _GRANTED
        ):
            for performer in performers:
                yield Call(INTENT, quorum.Route(decision.id, performer))
                self._world.spawn(self._act(performer, decision.id, args))
                yield 4

    def _see_through(self, member, request, args):
        pick, chance = self._pick, self._world.chance
        decision = yield Call(member, request)
        if isinstance(decision, Error) or self._crashes():
            return
        id = decision.id
        if decision.ballot:
            yield Call(member, Ballot.read(decision.ballot).sign(Vote("approve"), CREDENTIALS[member]))
        if chance(0.08):
            yield pick.random() * 5
            yield Call(member, pick.choice([quorum.Withdraw(id), self._claim(id, args)]))
        state = yield from self._verdict(member, id, decision.state)
        if state is State.REJECTED and chance(0.3):
            yield Call(member, quorum.Appeal(id, "It is safe."))
            yield 12
            state = yield from self._verdict(member, id, State.PENDING)
        if state in _GRANTED and chance(0.95):
            yield from self._act(member, id, args)
        elif not self._world.calm and chance(0.4):
            again = pick.choice([args, args, None])
            yield from self.propose(member, request.action, again, pick.choice([id, None]))

    def _verdict(self, member, id, state):
        for pause_s in (2, 4, 6, 12, 12, 12, 12, 24, 24):
            if state not in (State.PENDING, State.ESCALATED, State.DEFERRED):
                break
            yield pause_s
            news = self._verdicts.pop(id, None) or (yield Call(member, quorum.ShowDecision(id)))
            state = getattr(news, "state", state)
        return state

    def _act(self, member, id, args):
        pick, chance = self._pick, self._world.chance
        yield pick.choice([0, 0, 0, 0, 4, 12, 22])
        if chance(0.06):
            args = args | {"force": True}
        claim = self._claim(id, args)
        if isinstance((yield Call(member, claim)), Error):
            if chance(0.5) and not self._world.calm:
                yield 8
                yield from self._act(member, id, args)
            return
        self._seen.add(Ran(member, id, args))
        if chance(0.2):
            yield _LEASE_S / 2
            yield Call(member, quorum.RenewLease(id, claim.key))
        if not self._crashes():
            yield pick.choice([0, 0, 1, 3, 2 * _LEASE_S])
            yield Call(member, quorum.ReportOutcome(id, "succeeded" if chance(0.9) else "failed"))

    def _undo(self, member, id):
        if not isinstance((yield Call(member, degraded.ClaimUndo(id, secrets.token_hex(4)))), Error):
            self._seen.add(Ran(member, id, {}, undo=True))
            if self._world.chance(0.7):
                yield Call(member, degraded.ReportUndo(id, self._pick.choice(["done", "failed"])))

    def _judge(self, member, paper):
        pick, chance = self._pick, self._world.chance
        if isinstance(paper, quorum.ShowBallot) and isinstance(paper := (yield Call(member, paper)), Error):
            return
        if (task := (member, paper.id, paper.round)) in self._taken:
            return
        self._taken.add(task)
        favour, silence = self._mood(paper)
        if chance(silence):
            return
        yield pick.random() * (8 if member in PEOPLE else pick.choice([0.1, 0.1, 2, 2, 2, 2, 6, 6, 50]))
        if member not in PEOPLE and chance(0.04):
            yield Call(member, degraded.ReportFailure(paper.id, paper.round, "the model is down"))
            if chance(0.6):
                return
        ballot = Ballot.read(paper)
        for _ in range(1 + chance(0.03)):
            reply = yield Call(member, ballot.sign(self._vote(member, ballot, favour), CREDENTIALS[member]))
            if isinstance(reply, Error) and reply.passing:
                self._taken.discard(task)

    def _mood(self, paper):
        """How likely a voter in this round is to approve, and to say nothing. A settlement has no deadline."""
        if (round := (paper.id, paper.round)) not in self._moods:
            silences = {Purpose.SETTLEMENT: [0], Purpose.LAZY: [0.5, 1, 1], Purpose.RATIFICATION: [0, 0, 0.5, 1]}
            favours = [0, 0, 0.6, 1] if paper.purpose is Purpose.RATIFICATION else [0.1, 0.6, 0.6, 1, 1, 1]
            silence = self._pick.choice(silences.get(paper.purpose, [0, 0, 0, 0, 0, 0.6]))
            self._moods[round] = self._pick.choice(favours), silence
        return self._moods[round]

    def _vote(self, member, ballot, favour):
        pick, chance = self._pick, self._world.chance
        reasons = [None, "Fine.", *[f"{member} has a view"] * 10] if ballot.rule.rounds > 1 else [None, None, "Fine."]
        return Vote(
            "approve" if chance(favour) else pick.choice([*["reject"] * 5, "abstain", "request_changes"]),
            reason=pick.choice(reasons),
            confidence=pick.choice([None, 0, 0.3, 0.9]),
            replies=dict.fromkeys(ballot.points, "Noted.") if ballot.rule.proof and chance(0.9) else None,
            review_at=self._world.clock() + timedelta(seconds=pick.choice([0, 30])) if chance(0.02) else None,
        )

    def _claim(self, id, args):
        return quorum.Claim(id, Raw(json.dumps(args)), secrets.token_hex(4), _LEASE_S)

    def _crashes(self):
        crashes = not self._world.calm and self._world.chance(0.04)
        self._world.reached["fault: a client crashes"] += crashes
        return crashes
