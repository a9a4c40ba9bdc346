"""Random rules and random conduct. Clockwork has verify replay each entry as it is written."""

import random
from collections import Counter
from datetime import timedelta

from ayenay import Code, Error
from ayenay.core.procedures.rounds import ADVISORY
from ayenay.wire import entries
from ayenay.wire.words import Basis, Kind, Purpose, State
from tests.support.clockwork import FIVE, Clockwork

SEEDS = 120
STEPS = 70
PEOPLE = ("ana", "oak", "pine")
EVERYONE = (*FIVE, *PEOPLE, "bot", "novice")
PROCEDURES = (
    "",
    "shadow = true",
    'procedure = "lazy"\nwindow = "10m"',
    "rounds = 2",
    "rounds = 3\nmin_rounds = 2\nanonymous = true",
    "rounds = 3\nproof = true",
    'consensus_mode = "execute_then_vote"',
    'consensus_mode = "external_gate"',
    'tally = "confidence"',
    'tally = "earned"\nrounds = 2',
)
DEMANDS = ("", "", "humans = 1", "humans = 2", 'veto = ["fir"]', "recuse = true", "escalate = true")


class Story:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        procedure = pick.choice(PROCEDURES)
        lazy = "lazy" in procedure
        self.world = world = Clockwork(members=FIVE)
        world.enrol("oak", Kind.HUMAN)
        world.enrol("pine", Kind.HUMAN, councils=("ops",), shadow=True)
        world.enrol("novice", councils=("ops",), shadow=True)
        world.apply(f"""
            [councils.ops]
            threshold = "{pick.choice(["1/5", "action", "action", "charter"])}"
            approvers = ["ana", "oak"]
            committee = {pick.choice([["oak"], ["oak", "pine"], list(PEOPLE)])}
            [[rules]]
            action = "job"
            class = "{pick.choice(["routine", "emergency"] + ["critical"] * (not lazy))}"
            {procedure}
            {"" if lazy or "execute" in procedure else pick.choice(DEMANDS)}
        """)
        self.proposer, self.proposals = pick.choice(["ash", "bot"]), []
        self.propose()

    def propose(self, amends=None):
        self.proposals.append(self.world.propose("job", {"n": self.random.randrange(2)}, self.proposer, amends=amends))

    def vote(self, proposal, member, favour, round=None):
        pick, world = self.random, self.world
        choice = "approve" if pick.random() < favour else pick.choice(["reject"] * 4 + ["abstain", "request_changes"])
        world.vote(
            proposal,
            member,
            choice,
            round,
            confidence=pick.choice([None, 0, 0.3, 0.9]),
            reason=pick.choice([None, "Fine.", *[f"{member} has a view"] * 8]),
            replies=dict.fromkeys(world.ballot(proposal, member, round).points, "Noted."),
            review_at=world.now + timedelta(minutes=pick.choice([0, 30])) if pick.random() < 0.05 else None,
        )

    def canvass(self, proposal):
        favour, silent = self.random.choice([0.1, 0.6, 1, 1]), self.random.choice([(), (), FIVE[3:], FIVE[1:]])
        for member in sorted(proposal.awaited() - set(silent)):
            self.vote(proposal, member, favour)

    def keep_silent(self, proposal):
        for member in sorted(proposal.awaited()):
            self.world.deliver(proposal, member)
        self.world.wait(minutes=self.random.choice([5, 10, 10]))
        self.world.end_window(proposal)

    def switch_mode(self):
        world = self.world
        world.restore() if world.directory.degraded("ops") else world.degrade(*FIVE[self.random.choice([1, 2, 4]) :])

    def step(self):
        pick, world = self.random, self.world
        proposal, member = pick.choice(self.proposals[-2:]), pick.choice(EVERYONE)
        moves = {
            lambda: self.canvass(proposal): 6,
            lambda: self.vote(proposal, member, 0.6, pick.randint(1, len(proposal.rounds))): 4,
            lambda: world.appeal(proposal, member): 5,
            lambda: world.wait(minutes=pick.choice([1, 11, 25, 61])): 3,
            lambda: world.claim(proposal): 2,
            lambda: world.report(proposal): 2,
            lambda: self.keep_silent(proposal): 2,
            lambda: world.end_window(proposal): 1,
            lambda: self.propose(pick.choice([None, proposal])): 1.5,
            self.switch_mode: 1,
            lambda: world.add(proposal, entries.JudgingFailed(proposal.id, member, len(proposal.rounds), "down")): 0.5,
            lambda: world.add(proposal, entries.ProposalWithdrawn(proposal.id, self.proposer)): 0.2,
            lambda: world.break_glass(proposal): 0.3,
            lambda: world.directory.serves("elm") and world.revoke("elm"): 0.1,
        }
        [move] = pick.choices(list(moves), list(moves.values()))
        try:
            move()
        except Error as error:
            if error.code == Code.UNVERIFIED:
                raise


def check_secrecy(world, proposal):
    hidden = {number for number, round in enumerate(proposal.rounds, 1) if round in proposal.nameless()}
    for vote in world.decision(proposal, "ana").votes:
        if vote.member != "ana":
            assert proposal.rounds[vote.round - 1].closed
            assert vote.round not in hidden or (vote.member, vote.at, vote.shadow) == (None, None, False)


def check_ending(world, proposal):
    events = [event for event in world.events(entries.ProposalEvent) if event.id == proposal.id]
    kinds = Counter(map(type, events))
    assert kinds[entries.GrantClaimed] <= 1
    assert not (proposal.amended_by and (proposal.claim or proposal.live))
    assert not proposal.under_appeal
    assert not proposal.conclusion or kinds[entries.ReviewOpened] == 1
    for event in events:
        if isinstance(event, entries.AppealDecided) and event.result != "unanswered":
            assert event.tally
    if proposal.state is State.APPROVED and not proposal.opened.rule.advisory:
        round = proposal.rounds[proposal.decided_in - 1]
        assert round.purpose not in ADVISORY
        if proposal.basis is Basis.SILENCE:
            assert round.purpose is Purpose.LAZY and not proposal.opened.objected_to
            assert set(round.tally().values()) <= {"approve", "abstain"}
        else:
            assert round.approving() - {proposal.opened.proposer, "novice"}
            assert all(round.tally().get(holder, "approve") == "approve" for holder in proposal.opened.rule.veto)


def test_whatever_members_do_nothing_throws_leaks_or_runs_twice_and_verify_agrees():
    seen = Counter()
    for seed in range(SEEDS):
        story = Story(seed)
        world = story.world
        try:
            for _ in range(STEPS):
                story.step()
                check_secrecy(world, story.proposals[-1])
            world.replay_what_is_unsealed()
            world.wait(hours=2)
            for proposal in story.proposals:
                check_ending(world, proposal)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        seen.update(type(event) for event in world.events(entries.ProposalEvent))
        seen.update(each.basis for each in story.proposals)
        seen.update(round.purpose for each in story.proposals for round in each.rounds)

    assert [each for each in (*Purpose, *Basis, entries.ProposalAmended) if not seen[each]] == [Basis.POLICY]
