"""Where two procedures meet. Clockwork has verify replay each entry as it is written."""

import pytest

from ayenay.wire.degraded import ReportFailure
from ayenay.wire.entries import JudgingFailed, ProposalWithdrawn
from ayenay.wire.words import Kind
from tests.support.clockwork import FIVE, Clockwork
from tests.support.deployment import refused

LAZY = 'procedure = "lazy"\nclass = "routine"'


def convene(rule="", council="", action="job"):
    world = Clockwork(members=FIVE)
    world.enrol("oak", Kind.HUMAN)
    world.apply(f'[councils.ops]\nthreshold = "action"\n{council}\n[[rules]]\naction = "{action}"\n{rule}')
    return world


def decide(world, choice, by="bot", action="job"):
    proposal = world.propose(action, {}, by)
    for member in FIVE[:3]:
        world.vote(proposal, member, choice)
    return proposal


def test_a_rejection_and_its_amendment_cannot_both_be_approved():
    world = convene()
    amended, appealed = decide(world, "reject"), decide(world, "reject")
    world.propose("job", by="bot", amends=amended)
    world.appeal(appealed, "bot")

    with refused("wrong_state", "replaced by its amendment"):
        world.appeal(amended, "bot")
    with refused("under_appeal"):
        world.propose("job", by="bot", amends=appealed)


@pytest.mark.parametrize("amending", [False, True])
def test_silence_does_not_approve_what_was_taken_back_over_an_objection(amending):
    world = convene(LAZY)
    world.vote(first := world.propose("job", {}, "bot"), "fir", "reject")
    if not amending:
        world.add(first, ProposalWithdrawn(first.id, "bot"))

    again = world.propose("job", {}, "bot", amends=first if amending else None)

    assert (again.opened.objected_to, again.open_round.purpose) == ((first.id,), "vote")
    assert world.propose("job", {"other": 1}, "bot").open_round.purpose == "lazy"


def test_an_amendment_that_changes_no_argument_is_another_try():
    world = convene(council="retries = 0")
    world.vote(first := world.propose("job", {}, "bot"), "fir", "reject")

    with refused("too_many_tries"):
        world.propose("job", {}, "bot", amends=first)
    assert world.propose("job", {"batch": 1}, "bot", amends=first).opened.objected_to == ()


def test_a_review_date_does_not_stand_in_for_a_ratification():
    world = convene('class = "routine"').degrade(*FIVE[1:])
    proposal = world.propose("job", by="bot")
    world.vote(proposal, "ash", "approve", review_at=world.now)

    world.claim(proposal)
    world.restore()

    assert [round.purpose for round in proposal.rounds] == ["vote", "ratification"]


def test_a_committee_too_small_for_the_rules_humans_hears_nothing():
    world = convene("humans = 2", 'approvers = ["ana", "oak"]')
    proposal = decide(world, "approve")
    for person in ("ana", "oak"):
        world.vote(proposal, person, "approve")

    with refused("cannot_pass", "has 1 beside the proposer and the appellants, and needs 2"):
        world.appeal(proposal, "ana")
    assert proposal.state == "approved"


def test_nobody_sits_on_their_own_appeal_and_a_person_on_trial_may_sit_on_anothers():
    world = convene(council='committee = ["oak", "pine"]')
    world.enrol("pine", Kind.HUMAN, councils=("ops",), shadow=True)
    world.appeal(proposal := decide(world, "approve"), "ana")

    with refused("forbidden", "vote instead"):
        world.appeal(proposal, "oak")
    world.vote(proposal, "pine", "reject")

    assert proposal.state == "rejected"


def test_people_alone_cannot_overturn_the_councils_refusal_to_change_the_policy():
    world = convene(council='committee = ["oak"]', action="ayenay.policy.*")
    world.appeal(proposal := decide(world, "reject", "ana", "ayenay.policy.apply"), "ana")

    world.vote(proposal, "oak", "approve")

    assert (proposal.state, proposal.forum()) == ("rejected", "full_appeal")


def test_an_escalation_with_nobody_to_ask_expires_and_is_no_override():
    world = convene("rounds = 2")
    proposal = world.propose("job", by="ana")

    for _ in range(3):
        world.wait(hours=1)

    assert (proposal.state, proposal.basis) == ("expired", "deadline")


def test_an_export_verifies_while_hidden_rounds_turn_by_the_clock():
    world = convene("rounds = 3\nanonymous = true")
    world.appeal(proposal := decide(world, "approve"), "elm")
    world.wait(minutes=25)
    world.appeal(proposal, "fir")

    world.replay_what_is_unsealed()

    assert proposal.open_round.step == 2


def test_words_from_a_closed_vote_may_be_used_again_at_its_review():
    world = convene()
    proposal = world.propose("job", by="bot")
    for member in FIVE[:3]:
        world.vote(proposal, member, "reject", reason=f"{member} says no", review_at=world.now)

    world.vote(proposal, "elm", "reject", reason="ash says no")

    assert (proposal.open_round.purpose, proposal.open_round.votes["elm"].echoes) == ("revisit", None)


def test_a_failure_to_judge_can_be_reported_again_after_it_has_ended_a_lazy_round():
    world = convene(LAZY)
    proposal = world.propose("job", by="bot")

    for _ in range(2):
        world.send(proposal, "ash", ReportFailure(proposal.id, 1, "the model is down"))

    assert (len(proposal.rounds), len(world.events(JudgingFailed))) == (2, 1)


def test_a_provisional_grant_falls_with_a_revoked_approver_though_its_rule_demands_the_proof():
    world = convene('class = "routine"\nrounds = 2\nproof = true').degrade(*FIVE[2:])
    world.vote(proposal := world.propose("job"), "birch", "approve")
    assert proposal.state == "provisional"

    world.revoke("birch")

    with refused("approver_revoked", "birch"):
        world.claim(proposal)
