"""The signal filter, summaries and backoff, on a clock of the test's own."""

from datetime import UTC, datetime, timedelta

import pytest

from ayenay.wire.words import MessageKind
from ayenay_services.notifier import rules
from ayenay_services.notifier.rules import Failure, Message, Past, Review, Turn

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def ago(**span):
    return NOW - timedelta(**span)


def rule(text="The import has finished.", kind="announcement", past=None, **traits):
    reason = rules.suppression(Message("a", MessageKind(kind), text, **traits), past or Past(), NOW)
    return reason and reason.rule


def turns(agents, gap_s=10):
    return [Turn(agent.strip() or None, ago(seconds=gap_s * number)) for number, agent in enumerate(agents, 1)]


@pytest.mark.parametrize("text", ["OK", "Got it, thanks!", "Standing by…", "👍🏽", "+1", "You're welcome."])
def test_a_bare_acknowledgement_is_suppressed(text):
    assert rule(text) == "acknowledgement"


@pytest.mark.parametrize("text", ["OK, the disk is full", "No", "OK?", "🔥", "...", "Done", "好的，已部署"])  # noqa: RUF001
def test_anything_more_is_not(text):
    assert rule(text) is None


def test_a_repeat_is_suppressed_for_an_hour():
    assert rule(past=Past(ago(minutes=59))) == rule(kind="needs_a_person", past=Past(NOW)) == "repeat"
    assert rule(past=Past(ago(minutes=60))) is None


@pytest.mark.parametrize("agents", ["bababa", "cbacbacba", "dcbadcbadcba"])
def test_agents_in_rotation_are_cut_after_three_rounds_until_they_pause(agents):
    assert rule(past=Past(turns=turns(agents))) == "loop"
    assert rule(past=Past(turns=turns(agents[:-1]))) is None
    assert rule(past=Past(turns=turns(agents, gap_s=60))) is None


@pytest.mark.parametrize("agents", ["aaaaaaaaaaaa", " a a a", "bab ababa", "bcbdbabcbaca"])
def test_other_traffic_is_no_loop(agents):
    assert rule(past=Past(turns=turns(agents))) is None


def test_a_degraded_council_has_one_announcement_in_four_hours():
    assert rule(degraded=("ops",), past=Past(rationed_at={"ops": ago(minutes=239)})) == "rationed"
    assert rule(degraded=("ops",), past=Past(rationed_at={"ops": ago(hours=4), "db": NOW})) is None
    assert rule(past=Past(rationed_at={"ops": NOW})) is None


@pytest.mark.parametrize("traits", [{"kind": "reply"}, {"kind": "emergency"}, {"kind": "routine", "released": True}])
def test_nothing_silences_a_reply_an_emergency_or_what_a_person_released(traits):
    assert rule("OK", past=Past(NOW, turns("bababa"), {"ops": NOW}), degraded=("ops",), **traits) is None


def test_a_summary_waits_for_its_batch_and_for_a_day_after_the_last():
    ended, still_open = Review("1" * 32, "db.migrate", "ratified by vote", 1, NOW), Review("2" * 32, "x", None, 2, NOW)

    assert rules.summary("ops", [ended], None, NOW).endswith("Ratified by vote: db.migrate (11111111).")
    assert rules.summary("ops", [ended], ago(hours=23), NOW) is None
    assert rules.summary("ops", [ended], ago(hours=24), NOW)
    assert rules.summary("ops", [ended, still_open], None, NOW) is None
    assert rules.summary("ops", [ended, still_open], None, ago(hours=-24)).endswith("Still open: 1.")
    assert rules.summary("ops", [still_open], None, ago(hours=-48)) is None


def test_retries_back_off_and_end_but_a_rate_limit_gets_a_day():
    hour, throttled = timedelta(hours=1), Failure("", throttled=True, retry_after_s=30)

    assert [rules.retry_in_s(Failure(""), count, hour) for count in (1, 2, 3, 19, 20)] == [1, 2, 4, 300, None]
    assert [rules.retry_in_s(throttled, count, hour) for count in (1, 5000)] == [30, 300]
    assert rules.retry_in_s(throttled, 1, 24 * hour) is None
