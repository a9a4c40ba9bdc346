"""Ratification, its window and the undo, with the default settings unless a test names others."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from ayenay.core.procedures.review import at_end_of_window
from ayenay.wire import entries
from ayenay.wire.words import Kind, Role, UndoState
from ayenay_services.ratifier import rules
from tests.support.clockwork import Clockwork
from tests.support.deployment import refused

ON_SILENCE = '[councils.ops]\n[classes.{}]\non_silence = "{}"'


def under_review(action="routine", policy="[councils.ops]", delivered=("birch", "cedar"), **options):
    world = Clockwork(policy).degrade()
    proposal = world.act(action, **options)
    assert (proposal.ratification, proposal.open_round) == ("pending", None)
    world.restore()
    deliver(world, proposal, *delivered)
    return world, proposal


def rejected(**options):
    world, proposal = under_review(**options)
    reject(world, proposal)
    return world, proposal


def deliver(world, proposal, *members):
    for member in members:
        world.add(proposal, entries.BallotDelivered(proposal.id, member, len(proposal.rounds)))


def reject(world, proposal):
    for member in ("birch", "cedar"):
        world.vote(proposal, member, "reject")


def end_window(world, proposal, **span):
    world.wait(**span or {"hours": 24})
    world.command(proposal, lambda: at_end_of_window(proposal, world.directory, world.now))


def ending(proposal):
    return proposal.ratification, proposal.conclusion.basis if proposal.conclusion else sorted(proposal.awaited())


def left_to_people(world):
    return [each.text for each in world.events(entries.AlertRaised) if each.alert == "needs_a_person"]


def test_approval_ratifies_and_names_the_ratifiers_but_never_the_proposer():
    world, proposal = under_review("consensus")
    world.vote(proposal, "birch", "reject")
    world.vote(proposal, "cedar", "approve")
    assert (ending(proposal), proposal.conclusion.ratifiers, proposal.undo) == (("ratified", "votes"), ("cedar",), None)


@pytest.mark.parametrize(("answer", "ratification"), [("approve", "ratified"), ("reject", "rejected")])
def test_a_split_goes_to_a_person_who_settles_it(answer, ratification):
    world, proposal = under_review(undo="routine")
    world.vote(proposal, "birch", "reject")
    world.vote(proposal, "cedar", "request_changes")
    assert ending(proposal) == ("pending", ["ana"]) and "split" in left_to_people(world)[0]
    with refused("wrong_state"):
        end_window(world, proposal)
    world.vote(proposal, "ana", answer)
    assert ending(proposal) == (ratification, "human")
    assert proposal.undo == ("due" if answer == "reject" else None)


@pytest.mark.parametrize(
    ("action", "policy", "ratifies"),
    [
        ("routine", "[councils.ops]", True),
        ("consensus", "[councils.ops]", False),
        ("emergency", "[councils.ops]", False),
        ("routine", ON_SILENCE.format("routine", "escalate"), False),
        ("consensus", ON_SILENCE.format("consensus", "ratify"), True),
    ],
)
def test_after_24_hours_silence_ratifies_where_the_class_says_so(action, policy, ratifies):
    world, proposal = under_review(action, policy)
    with refused("wrong_state"):
        end_window(world, proposal, hours=24, seconds=-1)
    end_window(world, proposal, seconds=1)
    assert ending(proposal) == (("ratified", "silence") if ratifies else ("overdue", ["ana"]))


@pytest.mark.parametrize(("before", "after"), [("ratify", "escalate"), ("escalate", "ratify")])
def test_silence_must_be_allowed_both_when_the_review_opens_and_when_it_ends(before, after):
    world, proposal = under_review(policy=ON_SILENCE.format("routine", before))
    world.apply(ON_SILENCE.format("routine", after))
    end_window(world, proposal)
    assert proposal.ratification == "overdue"


@pytest.mark.parametrize(
    ("delivered", "meanwhile", "why"),
    [
        (["birch"], lambda world, it: None, "never reached cedar"),
        ([], lambda world, it: [world.revoke(name) for name in ("birch", "cedar")], "reached nobody"),
        (["cedar"], lambda world, it: world.vote(it, "birch", "reject"), "birch objected"),
        (["cedar"], lambda world, it: world.vote(it, "birch", "request_changes"), "birch objected"),
        (["cedar"], lambda world, it: world.add(it, entries.JudgingFailed(it.id, "birch", 2, "x")), "birch could not"),
    ],
)
def test_silence_is_no_consent_from_one_who_was_not_asked_objected_or_could_not_judge(delivered, meanwhile, why):
    world, proposal = under_review(delivered=delivered)
    meanwhile(world, proposal)
    end_window(world, proposal)
    assert ending(proposal) == ("overdue", ["ana"]) and why in left_to_people(world)[0]


def test_broken_glass_is_never_ratified_by_silence():
    world = Clockwork()
    world.break_glass(proposal := world.propose("routine"))
    world.claim(proposal)
    world.report(proposal)
    deliver(world, proposal, "birch", "cedar")
    end_window(world, proposal)
    assert proposal.ratification == "overdue"


def test_in_a_second_outage_a_review_is_neither_provisional_nor_ended():
    world, proposal = under_review()
    world.degrade()
    with refused("wrong_state"):
        end_window(world, proposal, days=9)
    assert ending(proposal) == ("pending", ["birch", "cedar"])


def test_a_review_whose_approver_has_gone_is_put_to_the_next():
    world, proposal = under_review("consensus")
    end_window(world, proposal)
    world.enrol("eve", Kind.HUMAN, roles=(Role.ADMIN,))
    world.revoke("ana")
    assert ending(proposal) == ("overdue", ["eve"])


def unsettled(id="a", claim_seq=1, waits_for="council", undo=None, proposer="ash", now=None):
    return rules.Unsettled(id, "ops", proposer, claim_seq, waits_for, undo, 86_400, now, True, None, None)


def test_the_window_runs_only_while_quorum_is_up_and_the_ratifier_is_watching():
    world = Clockwork()
    assert rules.left_s(unsettled(), world.directory, world.now, True) == 86_400
    review = replace(unsettled(), left_s=100, ticked_at=world.now)

    def left_after(seconds, review=review, can_vote=True):
        return rules.left_s(review, world.directory, world.now + timedelta(seconds=seconds), can_vote)

    assert left_after(1) == 99
    assert left_after(1, replace(review, quorum_is_up=False)) == left_after(1, can_vote=False) == 100
    assert left_after(600) == left_after(-1) == 100
    world.degrade()
    assert left_after(1) == 100


def test_each_proposer_undoes_one_at_a_time_newest_first_and_waits_a_little_for_newer_reviews():
    world = Clockwork()
    old, new = (unsettled(id, seq, "undo", "due", now=world.now) for id, seq in (("old", 1), ("new", 2)))
    others = unsettled("other", 0, "undo", "due", "bot", world.now)

    def next_undos(*all, after_s=0):
        return rules.next_undos(all, world.directory, world.now + timedelta(seconds=after_s))

    assert next_undos(old, others, new) == ["new", "other"]
    assert next_undos(old, replace(new, undo="offered")) == next_undos(old, replace(new, undo="claimed")) == []
    assert next_undos(old, unsettled("newer", 3), after_s=9) == []
    assert next_undos(old, unsettled("newer", 3), after_s=10) == next_undos(old, unsettled("older", 0)) == ["old"]


def test_only_what_succeeded_is_undone_however_late_that_is_known():
    world, failed = rejected(undo="routine", outcome="failed")
    assert (ending(failed), failed.undo, failed.is_open) == (("rejected", "votes"), None, False)

    world.claim(running := world.degrade().propose("routine", undo="routine"))
    world.restore()
    reject(world, running)
    world.wait(minutes=5)
    assert (running.execution, running.undo) == ("unknown", None)
    world.report(running)
    assert running.undo == "due"


def test_with_no_undo_declared_or_a_critical_one_a_person_must_see_to_it():
    world, proposal = rejected()
    world.break_glass(forced := world.propose("routine", undo="critical"))
    world.claim(forced)
    world.report(forced)
    reject(world, forced)
    assert proposal.undo == forced.undo == "impossible"
    absent, critical = left_to_people(world)
    assert "declared no undo" in absent and "its undo is critical" in critical


@pytest.mark.parametrize(("claimed", "result"), [(False, "impossible"), (True, "unknown")])
def test_an_undo_that_nobody_takes_or_finishes_goes_to_a_person_and_is_never_offered_again(claimed, result):
    world, proposal = rejected(undo="routine")
    claim = entries.UndoClaimed(proposal.id, "ash", "key")
    with refused("wrong_state"):
        world.add(proposal, claim)
    world.add(proposal, entries.UndoOffered(proposal.id))
    with refused("forbidden"):
        world.add(proposal, replace(claim, member="birch"))
    if claimed:
        world.add(proposal, claim)
    world.wait(hours=1)
    assert (proposal.undo, proposal.is_open, len(left_to_people(world))) == (result, True, 1)
    assert not proposal.allows(entries.UndoOffered) and not proposal.allows(entries.UndoClaimed)

    with refused("forbidden"):
        world.add(proposal, entries.UndoEnded(proposal.id, UndoState.DONE, "ash", settles=True))
    world.add(proposal, entries.UndoEnded(proposal.id, UndoState.DONE, "ana", settles=True))
    assert (proposal.undo, proposal.is_open) == ("done", False)
