"""When a council enters and leaves degraded mode, on a clock of the test's own and with the default settings."""

from datetime import timedelta

import pytest

from ayenay.wire.entries import ModeChanged
from ayenay.wire.health import ProbeReply
from ayenay_services.health import reports, rules
from ayenay_services.health.rules import LastAudit, Situation
from ayenay_services.health.watch import Finding, Watch, observe
from tests.support.clockwork import TRIAD, Clockwork
from tests.support.deployment import refused

AWAY = Finding("does not answer")
BOTH = {"birch": AWAY, "cedar": AWAY}


def answers(**reply):
    return Finding(None, ProbeReply(**reply))


class Probed(Clockwork):
    def __init__(self, settings="", **options):
        super().__init__(f"[councils.ops.health]\n{settings}", **options)
        self.watch, self.work, self.last_audit = Watch(), {}, LastAudit()

    @property
    def situation(self):
        return Situation("ops", self.directory, self.watch, self.work, self.last_audit, self.now)

    def probe(self, seconds=10, every_s=10, sound=True, **findings):
        """Probe for so long, and give the mode. A member that is not named answers."""
        for _ in range(seconds // every_s):
            self.wait(seconds=every_s)
            observe(self.watch, self.directory, "ops", dict.fromkeys(TRIAD, answers()) | findings, self.now, sound)
            if event := rules.next_mode(self.situation):
                self.govern(event)
        return reports.health(self.situation).mode


@pytest.fixture
def council():
    council = Probed()
    council.probe()
    return council


def test_a_nine_minute_outage_changes_nothing_and_neither_does_a_second_one(council):
    for _ in range(2):
        council.probe(540, **BOTH)
        council.probe()
    assert council.events(ModeChanged) == []


def test_it_is_degraded_once_after_ten_minutes_and_restored_after_thirty_seconds(council):
    assert council.probe(600, **BOTH) == "standard"
    assert council.probe(**BOTH) == "degraded"
    alert = reports.activation(council.situation, council.directory.modes["ops"]).text
    assert "birch does not answer (61 probes in a row, over 10m)" in alert and "next check is in 10s" in alert
    council.probe(3600, **BOTH)
    assert len(council.events(ModeChanged)) == 1
    assert council.probe(30, cedar=AWAY) == "degraded"
    assert council.probe(cedar=AWAY) == "standard"


def test_one_missing_member_is_no_outage_and_the_second_needs_its_own_ten_minutes(council):
    assert council.probe(3600, birch=AWAY) == council.probe(600, **BOTH) == "standard"
    assert council.probe(**BOTH) == "degraded"


def test_a_flapping_voter_neither_degrades_nor_restores(council):
    for _ in range(5):
        assert council.probe(590, **BOTH) == council.probe(cedar=AWAY) == "standard"
    council.probe(610, **BOTH)
    for _ in range(5):
        assert council.probe(30, cedar=AWAY) == council.probe(**BOTH) == "degraded"
    assert council.directory.modes["ops"].missing.keys() == {"cedar"}


def test_ten_minutes_are_not_enough_without_three_failures_and_a_second_prober_adds_none():
    council = Probed('probe_every = "20m"')
    council.probe()
    council.wait(minutes=20)
    assert council.probe(2400, every_s=600, **BOTH) == "standard"
    assert council.probe(600, every_s=600, **BOTH) == "degraded"


def test_a_prober_that_is_cut_off_from_the_members_does_not_outweigh_one_that_reaches_them(council):
    for _ in range(100):
        council.probe(5, every_s=5, **BOTH)
        assert reports.health(council.situation).quorum
        council.probe(5, every_s=5)


@pytest.mark.parametrize("fault", [lambda it: it.probe(sound=False, **BOTH), lambda it: it.wait(hours=1)])
def test_a_time_in_which_the_prober_was_unsound_or_absent_starts_the_count_again_and_changes_no_mode(council, fault):
    council.probe(590, **BOTH)
    fault(council)
    assert rules.next_mode(council.situation) is None
    assert council.probe(590, **BOTH) == "standard"
    assert council.probe(20, **BOTH) == "degraded"
    council.probe(30)
    fault(council)
    assert council.probe(30) == "degraded"


def test_a_council_that_never_had_quorum_is_not_degraded_even_on_request():
    council = Probed()
    assert council.probe(3600, **BOTH) == "standard"
    assert "never had quorum" in reports.health(council.situation).why
    with refused("wrong_state", "never had quorum"):
        rules.declare(council.situation, "ana", None)


def test_members_that_join_and_never_answer_are_no_outage():
    council = Probed(members=["ash"])
    council.probe()
    for name in BOTH:
        council.enrol(name, councils=("ops",))
    assert council.probe(3600, **BOTH) == "standard"


@pytest.mark.parametrize(("settings", "idle_s"), [("", 600), ('idle_for = "2h"', 7200)])
def test_a_signed_vote_puts_it_off(settings, idle_s):
    council = Probed(settings)
    council.probe()
    council.probe(300, **BOTH)
    council.work["birch"] = council.now
    assert council.probe(idle_s - 10, **BOTH) == "standard"
    assert council.probe(**BOTH) == "degraded"


@pytest.mark.parametrize(("settings", "mode"), [("", "standard"), ("matching_revisions = true", "degraded")])
def test_restoration_may_need_matching_revisions(settings, mode):
    council = Probed(settings)
    council.probe()
    council.probe(610, **BOTH)
    assert council.probe(600, birch=answers(revision="old")) == mode
    assert ("revisions match" in reports.health(council.situation).why) == (mode == "degraded")
    assert council.probe() == "standard"


def test_people_always_count_as_reachable():
    council = Probed(people=["birch"])
    council.probe()
    assert not reports.health(council.situation).held_up_by_people
    assert council.probe(3600, **BOTH) == "standard"
    assert reports.health(council.situation).held_up_by_people


def test_a_person_may_skip_the_waiting_but_not_the_loss_of_quorum(council):
    council.probe(birch=AWAY)
    with refused("wrong_state", "has not lost quorum"):
        rules.declare(council.situation, "ana", None)
    council.probe(**BOTH)
    with refused("forbidden"):
        rules.declare(council.situation, "ash", None)
    assert rules.declare(council.situation, "ana", None).missing.keys() == BOTH.keys()
    council.wait(minutes=1)
    with refused("unavailable"):
        rules.declare(council.situation, "ana", None)


def test_every_two_hours_an_audit_records_alignment_drift_and_mode(council):
    council.probe(7190)
    assert rules.audit(council.situation) is None
    council.probe()
    assert rules.audit(council.situation).aligned

    council.last_audit = LastAudit(council.now - timedelta(hours=2), {"ash": "before"})
    council.probe(610, ash=answers(config="after"), **BOTH)
    audit = rules.audit(council.situation)
    assert (audit.aligned, audit.mode, audit.unreachable, [*audit.drift]) == (False, "degraded", (*BOTH,), ["ash"])
