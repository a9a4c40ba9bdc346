"""Each limit on provisional authority, with the default settings unless a test names others."""

from datetime import timedelta

import pytest

from ayenay.wire import entries
from ayenay.wire.degraded import ExtendBudget, Freeze
from ayenay.wire.words import Kind
from ayenay_services.quorum.degraded import rules
from tests.support.clockwork import FIVE, Clockwork
from tests.support.deployment import refused

FOUR_OF_FIVE = '[councils.ops]\nthreshold = "4/5"\n'
CONCERNS = {
    "reversible": False,
    "affects_ledger": True,
    "can_wait": True,
    "blocked": False,
    "prevents_future_work": True,
    "safer_alternative": True,
}


def rule(*demands, class_="routine"):
    return "\n".join(['[[rules]]\naction = "special"', f'class = "{class_}"', *demands])


def fate(proposal):
    return f"deferred: {proposal.exception.cause}" if proposal.state == "deferred" else proposal.state


def extend(world, by="ana", decisions=0, time_s=0):
    world.govern(rules.extend(world.directory, by, ExtendBudget("ops", 1, decisions, time_s)))


def test_in_standard_mode_every_class_waits_and_then_expires():
    world = Clockwork()
    waiting = [world.propose(action) for action in ("routine", "consensus", "emergency", "critical")]
    assert set(map(fate, waiting)) == {"pending"}
    world.wait(hours=1)
    assert set(map(fate, waiting)) == {"expired"}


def test_on_entry_each_class_is_looked_at_again_and_only_an_emergency_alerts():
    world = Clockwork()
    waiting = [world.propose(action) for action in ("routine", "consensus", "emergency", "critical")]
    world.degrade()
    assert list(map(fate, waiting)) == ["provisional", "provisional", "provisional", "deferred: critical"]
    assert [(each.alert, each.proposal) for each in world.events(entries.AlertRaised)] == [("emergency", waiting[2].id)]


def test_a_deferred_proposal_outlasts_its_deadline_and_returns_to_a_normal_vote():
    world = Clockwork().degrade()
    proposal = world.propose("critical")
    world.wait(days=3)
    with refused("undecided", "waits for the council"):
        world.claim(proposal)
    world.restore()
    assert fate(proposal) == "pending"
    world.vote(proposal, "birch", "approve")
    assert (proposal.state, proposal.basis) == ("approved", "votes")


@pytest.mark.parametrize(("minutes", "expected"), [(61, "expired"), (59, "deferred: approvals")])
def test_a_deadline_that_passed_while_quorum_was_not_running_gives_no_grant(minutes, expected):
    world = Clockwork()
    proposal = world.propose("routine")
    world.now += timedelta(minutes=minutes)
    world.degrade(timer=False)
    world.wait(minutes=5)
    assert fate(proposal) == expected


@pytest.mark.parametrize("action", ["routine", "emergency"])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("approve", "provisional"),
        ("abstain", "deferred: approvals"),
        ("reject", "deferred: objection"),
        ("request_changes", "deferred: objection"),
        (None, "deferred: approvals"),
    ],
)
def test_it_needs_the_approval_of_every_reachable_member(action, answer, expected):
    world = Clockwork(FOUR_OF_FIVE, FIVE).degrade("elm", "fir")
    proposal = world.propose(action)
    world.vote(proposal, "birch", "approve")
    assert fate(proposal) == "pending"
    if answer:
        world.vote(proposal, "cedar", answer)
    else:
        world.wait(hours=1)
    assert fate(proposal) == expected


def test_an_objection_in_another_proposal_stops_the_same_action_and_arguments_alone():
    world = Clockwork()
    world.vote(earlier := world.propose("emergency", {"n": 1}, by="bot"), "birch", "request_changes")
    world.add(earlier, entries.ProposalWithdrawn(earlier.id, "bot"))
    world.degrade()
    assert fate(world.propose("emergency", {"n": 1.0})) == "deferred: objection"
    assert fate(world.propose("emergency", {"n": 2})) == fate(world.propose("routine", {"n": 1})) == "provisional"


@pytest.mark.parametrize("to_a_twin", [False, True])
def test_an_objection_between_the_grant_and_the_claim_takes_the_grant_back(to_a_twin):
    world = Clockwork().degrade()
    proposal, twin = world.propose("routine", {}), world.propose("routine", {}, by="bot")
    assert fate(proposal) == "provisional"
    world.vote(twin if to_a_twin else proposal, "birch", "reject")
    with refused("undecided", "objection"):
        world.claim(proposal)


@pytest.mark.parametrize("demand", ["humans = 1", 'veto = ["ana"]'])
def test_it_waits_for_the_people_and_veto_holders_that_the_rule_names(demand):
    world = Clockwork(f"[councils.ops]\n{rule(demand, class_='emergency')}").degrade()
    approved, refused_one, ignored = (world.propose("special") for _ in range(3))
    assert fate(approved) == "pending"
    world.vote(approved, "ana", "approve")
    world.vote(refused_one, "ana", "reject")
    assert (fate(approved), fate(refused_one)) == ("provisional", "rejected")
    world.wait(hours=1)
    assert fate(ignored) == "deferred: approvals"


def test_a_missing_veto_holder_defers_it():
    world = Clockwork("[councils.ops]\n" + rule('veto = ["cedar"]')).degrade()
    assert fate(world.propose("special")) == "deferred: approvals"


def test_a_proposer_that_is_itself_missing_gets_a_vote_if_it_and_the_reachable_are_enough():
    world = Clockwork(f"[councils.ops]\n{rule('recuse = true')}").degrade("ash", "cedar")
    plain, recused = world.propose("emergency"), world.propose("special")
    assert (fate(plain), fate(recused)) == ("pending", "deferred: quorum")
    world.vote(plain, "birch", "approve")
    assert (plain.state, plain.basis) == ("approved", "votes")


def test_an_outsider_needs_the_one_member_that_is_left():
    world = Clockwork().degrade()
    proposal = world.propose("routine", by="bot")
    assert fate(proposal) == "pending"
    world.vote(proposal, "ash", "approve")
    assert fate(proposal) == "provisional"


@pytest.mark.parametrize("action", ["routine", "emergency"])
def test_an_undo_that_is_critical_or_denied_defers_it(action):
    world = Clockwork("[councils.ops]\n" + rule('procedure = "deny"')).degrade()
    fates = [fate(world.propose(action, undo=undo)) for undo in ("critical", "special", "consensus")]
    assert fates == ["deferred: undo", "deferred: undo", "provisional"]


@pytest.mark.parametrize(("fact", "concern"), CONCERNS.items())
def test_each_fact_can_defer_it(fact, concern):
    world = Clockwork().degrade()
    proposal = world.propose("routine", facts={fact: concern})
    assert (fate(proposal), proposal.self_review.concerns) == ("deferred: self_review", (fact,))
    assert fate(world.propose("routine", facts={fact: not concern})) == "provisional"
    with refused("malformed", fact):
        world.propose("routine", facts={fact: "no"})


def test_absent_facts_do_not_defer_and_good_ones_release_nothing():
    world = Clockwork().degrade()
    proposal = world.propose("routine", facts={"reversible": None, "ticket": "INC-42"})
    assert (fate(proposal), proposal.self_review.answers) == ("provisional", dict.fromkeys(CONCERNS))
    good = {fact: not concern for fact, concern in CONCERNS.items()}
    assert fate(world.propose("critical", facts=good)) == "deferred: critical"


def test_each_proposer_has_twenty_decisions_an_episode_and_an_emergency_skips_that_and_the_self_review():
    world = Clockwork().degrade("ash", "birch", "cedar")
    assert fate(urgent := world.propose("emergency", facts=CONCERNS)) == "provisional" and not urgent.self_review
    assert [fate(world.act("routine")) for _ in range(20)] == ["provisional"] * 20
    assert fate(world.propose("routine")) == "deferred: budget"
    assert fate(world.propose("emergency")) == fate(world.propose("routine", by="bot")) == "provisional"
    world.restore()
    assert fate(world.degrade().propose("routine")) == "provisional"


def test_the_budget_ends_after_24_hours_unless_a_person_extends_it():
    world = Clockwork().degrade()
    world.wait(hours=24, seconds=-1)
    assert fate(world.propose("routine")) == "provisional"
    world.wait(seconds=1)
    late, critical = world.propose("routine"), world.propose("critical")
    extend(world, decisions=5)
    assert (fate(late), fate(world.propose("emergency"))) == ("deferred: budget", "provisional")
    with refused("forbidden"):
        extend(world, "ash", time_s=60)
    extend(world, time_s=60)
    assert (fate(late), fate(critical)) == ("provisional", "deferred: critical")


def test_an_extension_releases_only_as_many_as_it_adds_and_ends_with_its_episode():
    world = Clockwork("[councils.ops.budget]\ndecisions = 0").degrade()
    waiting = [world.propose("routine") for _ in range(3)]
    extend(world, decisions=2)
    assert list(map(fate, waiting)) == ["provisional", "provisional", "deferred: budget"]
    world.restore()
    assert fate(world.degrade().propose("routine")) == "deferred: budget"
    with refused("wrong_state"):
        extend(world, decisions=9)


def test_the_claim_checks_the_mode_again_though_no_timer_has_fired():
    world = Clockwork().degrade()
    proposal = world.propose("emergency")
    world.restore(timer=False)
    assert fate(proposal) == "provisional"
    with refused("undecided"):
        world.claim(proposal)
    assert (fate(proposal), proposal.ratification) == ("pending", None)


def test_only_an_approver_other_than_the_proposer_breaks_the_glass_and_only_for_what_still_waits():
    world = Clockwork().degrade()
    world.enrol("eve", Kind.HUMAN)
    proposal = world.propose("critical")
    for outsider in ("ash", "birch", "eve"):
        with refused("forbidden"):
            world.break_glass(proposal, outsider)
    with refused("forbidden"):
        world.break_glass(world.propose("critical", by="ana"))
    world.break_glass(proposal)
    assert (proposal.state, proposal.basis) == ("provisional", "break_glass")

    world.restore()
    rejected = world.propose("critical")
    for member in ("birch", "cedar"):
        world.vote(rejected, member, "reject")
    with refused("wrong_state"):
        world.break_glass(rejected)
    world.claim(proposal)
    assert proposal.ratification == "pending" and proposal.awaited() == {"birch", "cedar"}


def test_a_freeze_stops_new_proposals_and_unspent_grants_until_it_ends_or_is_lifted():
    world = Clockwork().degrade()
    urgent, routine, forced = (world.propose(action) for action in ("emergency", "routine", "critical"))

    def freeze(pattern, seconds, by="ana"):
        world.govern(rules.freeze(world.directory, world.now, by, Freeze(pattern, seconds)))

    with refused("forbidden"):
        freeze("*", 60, "ash")
    freeze("*", 60)
    freeze("emer*", 3600)
    world.break_glass(forced)
    for attempt in (lambda: world.propose("routine"), lambda: world.claim(routine), lambda: world.claim(forced)):
        with refused("frozen"):
            attempt()
    world.wait(seconds=60)
    world.claim(routine)
    with refused("frozen"):
        world.claim(urgent)
    with refused("not_found"):
        freeze("emergency", 0)
    freeze("emer*", 0)
    world.claim(urgent)
