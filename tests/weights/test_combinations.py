"""Weighted tallies with the rest of a rule. Verify replays each entry as it is written."""

import pytest

from ayenay.wire.words import Kind
from tests.support.deployment import refused

STRONG = {"ash": 2000, "birch": 300, "cedar": 300, "elm": 300, "fir": 300}
EARNED, CONFIDENCE = 'tally = "earned"\n', 'tally = "confidence"\n'
ASH_AGAINST_TWO = {"birch": "reject", "cedar": "reject", "ash": "approve"}


def test_a_strong_voter_outweighs_the_others_once_enough_have_voted(scales):
    world = scales(EARNED, STRONG)
    proposal = world.job(ash="approve", birch="reject")
    assert proposal.state == "pending"
    assert world.cast(proposal, cedar="reject").state == "approved"
    assert world.job(ash="reject").state == "rejected"


def test_the_proposer_has_no_vote_and_no_weight(scales):
    world = scales(EARNED, STRONG)
    proposal = world.job(by="ash")

    with refused("not_on_council"):
        world.vote(proposal, "ash", "approve", round=1)
    assert "ash" not in proposal.opened.roster.weights


def test_one_members_ballots_are_one_head(scales):
    world = scales(CONFIDENCE + 'threshold = "1/5"')
    proposal = world.job(ash="approve")
    world.cast(proposal, ash="approve")
    with refused("already_voted"):
        world.cast(proposal, ash=("approve", 0.9))

    assert proposal.state == "pending"


def test_a_missing_voter_counts_against_in_full_at_the_deadline(scales):
    world = scales(CONFIDENCE)
    proposal = world.job(**dict.fromkeys(("ash", "birch", "cedar"), ("approve", 0.9)))
    unanswered = world.job()
    world.wait(hours=1)

    assert (proposal.state, unanswered.state) == ("expired", "expired")
    [weighed] = world.decision(proposal, "bot").weighed
    assert (weighed.approving, weighed.total) == (2_700_000, 4_700_000)


def test_a_roster_below_the_head_count_is_refused(scales):
    with refused("cannot_pass", "the votes of 5 members other than the proposer"):
        scales(CONFIDENCE + "min_votes = 5").job(by="ash")


@pytest.mark.parametrize(("demand", "needed"), [('veto = ["fir"]', "fir"), ("humans = 1", "ana")])
def test_weight_does_not_stand_in_for_a_veto_or_a_person(scales, demand, needed):
    world = scales(EARNED + demand, STRONG)
    proposal = world.job(**ASH_AGAINST_TWO)

    assert proposal.state == "pending"
    assert world.cast(proposal, **{needed: "approve"}).state == "approved"


def test_a_voter_with_no_weight_still_brings_its_family(scales):
    world = scales(EARNED + "families = 1", STRONG)
    world.enrol("oak", councils=("ops",), family="mistral")
    proposal = world.job(**ASH_AGAINST_TWO)

    assert proposal.state == "pending"
    assert world.cast(proposal, oak="approve").state == "approved"


def test_an_override_stands_in_for_weight_and_heads(scales):
    world = scales(EARNED + "escalate = true", STRONG)
    proposal = world.job(ash="reject")

    assert proposal.state == "escalated"
    assert world.cast(proposal, ana="approve").basis == "override"
    world.claim(proposal)


def test_each_round_is_weighed_and_a_nameless_one_shows_no_weights(scales):
    world = scales(CONFIDENCE + "rounds = 2\nanonymous = true")
    doubts = dict.fromkeys(("ash", "birch", "cedar"), ("approve", 0.2))
    proposal = world.job(**doubts, elm=("reject", 0.3), fir=("reject", 0.3))
    assert (len(proposal.rounds), world.decision(proposal, "ana").weighed) == (2, [])

    world.cast(proposal, **doubts, elm=("reject", 0.2), fir=("reject", 0.2))

    assert proposal.state == "approved"
    assert [each.total for each in world.decision(proposal, "ana").weighed] == [1_200_000, 1_000_000]


def test_an_appeal_is_weighed_by_the_frozen_weights_and_a_committee_by_heads(scales):
    world = scales(EARNED, STRONG)
    first, second = world.job(**ASH_AGAINST_TWO), world.job(ash="reject")
    world.weights = {"birch": 9000}
    world.enrol("oak", Kind.HUMAN)

    world.appeal(first, "birch")
    world.appeal(second, "oak")

    assert world.cast(first, **ASH_AGAINST_TWO).appeal.result == "upheld"
    assert world.cast(second, ana="approve").state == "approved"


@pytest.mark.parametrize(
    ("vote", "others", "result"), [("approve", "reject", "ratified"), ("reject", "approve", "rejected")]
)
def test_ratification_takes_the_weight_and_the_heads(scales, vote, others, result):
    world = scales(EARNED + 'class = "routine"', STRONG).degrade(*STRONG)
    proposal = world.act("job", by="bot")
    world.restore()

    assert world.cast(proposal, ash=vote, birch=others).ratification == "pending"
    assert world.cast(proposal, cedar=others).ratification == result


def test_in_degraded_mode_the_vote_decides_while_the_reachable_have_the_weight_and_the_heads(scales):
    rule = EARNED + 'class = "routine"'
    light_away, heavy_away = scales(rule, STRONG).degrade("elm", "fir"), scales(rule, STRONG).degrade("ash", "fir")

    assert light_away.job(**ASH_AGAINST_TWO).basis == "votes"
    assert heavy_away.job(birch="approve", cedar="approve", elm="approve").state == "provisional"


def test_a_grant_falls_with_an_approver_whose_weight_it_needed(scales):
    world = scales(CONFIDENCE)
    slight = world.job(fir=("approve", 0.1), elm=("reject", 0.1), **dict.fromkeys(("ash", "birch"), ("approve", 0.8)))
    world.cast(slight, cedar=("reject", 0.1))
    ample = world.job(fir=("approve", 0.1), ash="approve", birch="approve", cedar="approve")
    assert (slight.state, ample.state) == ("approved", "approved")

    world.revoke("fir")

    world.claim(ample)
    with refused("approver_revoked", "fir"):
        world.claim(slight)
