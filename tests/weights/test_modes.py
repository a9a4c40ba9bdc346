"""What each consensus mode lets through, and what a policy may say of modes and tallies."""

import pytest

from ayenay.core.directory import Rulebook
from ayenay.wire.words import Kind, Role
from tests.support.clockwork import FIVE
from tests.support.deployment import refused

GATE, ACT_FIRST = 'consensus_mode = "external_gate"\n', 'consensus_mode = "execute_then_vote"\n'
ALL_APPROVE = dict.fromkeys(FIVE, "approve")


def rulebook(keys, action="job"):
    return Rulebook(1, f'[[rules]]\naction = "{action}"\n{keys}')


def test_a_gate_waits_for_a_person_other_than_the_proposer(scales):
    world = scales(GATE, people=("ash",))
    proposal = world.job(by="ash", **dict.fromkeys(FIVE[1:], "approve"))

    assert proposal.state == "pending"
    assert world.cast(proposal, ana="approve").state == "approved"
    with refused("cannot_pass", "1 human other than the proposer"):
        scales(GATE).job(by="ana")


@pytest.mark.parametrize("class_", ["routine", "emergency"])
def test_a_gate_holds_in_degraded_mode(scales, class_):
    world = scales(GATE + f'class = "{class_}"').degrade(*FIVE)
    ignored, approved = world.job(), world.job()
    assert approved.state == "pending"

    assert world.cast(approved, ana="approve").state == "provisional"
    world.wait(hours=1)
    assert ignored.state == "deferred"


def test_a_gate_holds_on_appeal(scales):
    world = scales(GATE)
    world.appeal(proposal := world.job(ana="reject"), "bot")
    world.cast(proposal, **ALL_APPROVE)
    world.wait(hours=1)

    assert (proposal.state, proposal.appeal.result) == ("rejected", "unanswered")


def test_a_gate_closes_again_if_its_person_is_revoked(scales):
    world = scales(GATE)
    world.enrol("oak", Kind.HUMAN, roles=(Role.ADMIN,))
    proposal = world.job(**ALL_APPROVE, oak="approve")
    world.revoke("oak")

    with refused("approver_revoked"):
        world.claim(proposal)


def test_a_gated_action_cannot_run_as_an_undo(scales):
    world = scales(GATE + 'class = "routine"').degrade(*FIVE)

    assert world.propose("routine", by="bot", undo="job").exception.cause == "undo"


def test_the_vote_comes_after_the_outcome_and_undoes_nothing(scales):
    world = scales(ACT_FIRST)
    proposal = world.propose("job", by="ash", undo="routine")
    assert (proposal.state, proposal.basis, proposal.awaited()) == ("approved", "execute_then_vote", set())
    world.claim(proposal)
    with refused("wrong_state", "only once its outcome is reported"):
        world.vote(proposal, "birch", "reject", round=1)
    with refused("wrong_state"):
        world.appeal(proposal, "birch")

    world.report(proposal, "failed")
    ballot = world.ballot(proposal, "birch")
    assert (ballot.purpose, ballot.execution, proposal.awaited()) == ("score", "failed", set(FIVE[1:]))
    world.cast(proposal, birch="reject")
    assert world.decision(proposal, "ana").votes == []
    world.cast(proposal, cedar="reject")

    assert (proposal.advice, proposal.state, proposal.undo, proposal.is_open) == ("rejected", "approved", None, False)


def test_what_is_not_known_to_have_run_is_not_scored_and_a_score_can_be_weighted(scales):
    world = scales(ACT_FIRST + 'tally = "earned"', {"ash": 5})
    unclaimed, unknown = world.job(), world.job()
    world.claim(unknown)
    world.wait(hours=2)
    assert (unclaimed.state, unclaimed.open_round, unknown.open_round) == ("expired", None, None)

    world.report(unknown)

    assert world.cast(unknown, birch="reject", cedar="reject", ash="approve").advice == "approved"


def test_a_stretched_wildcard_waives_no_vote_and_opens_no_gate():
    def terms(keys, command):
        return rulebook(keys + 'when = [{ arg = "c", glob = "ls *" }]').match("job", "bot", {"c": command}).terms

    assert terms(ACT_FIRST, "ls x").acts_first
    for keys in (ACT_FIRST, "read_only = true\n"):
        assert terms(keys, "ls x; rm y") == Rulebook().match("job", "bot", {}).terms
    assert terms(GATE, "ls x; rm y").humans == 1
    assert terms('tally = "earned"\n', "ls x; rm y").threshold == "2/3"


@pytest.mark.parametrize(
    ("keys", "procedure"),
    [
        ("", "none"),
        ('class = "routine"', "none"),
        ('procedure = "active"', "active"),
        ('procedure = "deny"', "deny"),
        ("humans = 1", "active"),
        ('threshold = "1/2"', "active"),
        ('tally = "earned"', "active"),
        (GATE, "active"),
    ],
)
def test_a_read_takes_no_vote_unless_its_rule_asks(keys, procedure):
    assert rulebook(f"read_only = true\n{keys}").match("job", "bot", {}).terms.procedure == procedure


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (GATE + 'procedure = "lazy"\nclass = "routine"', "takes an active vote"),
        (GATE + 'procedure = "none"', "takes an active vote"),
        (GATE + "shadow = true", "without a person"),
        (ACT_FIRST + "humans = 1", "humans cannot apply"),
        (ACT_FIRST + 'veto = ["ash"]', "veto cannot apply"),
        (ACT_FIRST + "rounds = 2", "rounds cannot apply"),
        (ACT_FIRST + "escalate = true", "escalate cannot apply"),
        ('tally = "earned"\nprocedure = "lazy"\nclass = "routine"', "tally cannot apply"),
        ('tally = "confidence"\nprocedure = "none"', "tally cannot apply"),
        ("min_votes = 2", "min_votes is for"),
        ('tally = "earned"\nmin_votes = 0', "min_votes"),
        ('tally = "trust"', "tally"),
    ],
)
def test_keys_that_contradict_each_other_are_refused(keys, message):
    with refused("bad_policy", message):
        rulebook(keys)


@pytest.mark.parametrize("keys", [ACT_FIRST, "read_only = true"])
def test_self_government_is_never_waived(keys):
    with refused("bad_policy", "vote that binds"):
        rulebook(keys, "ayenay.policy.*")
